"""Analyses that ask whether a build leaks its secrets."""
