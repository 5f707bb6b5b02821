"""Valgrind memcheck as a tracker of secrets."""
