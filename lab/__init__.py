"""Campaigns and the command line."""
