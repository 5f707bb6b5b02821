"""Deterministic checks of the compiled code, for every secret."""
