"""Welch statistics, and timing tests built on them."""
