"""Analyses that ask what a build costs."""
