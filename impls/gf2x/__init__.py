"""Inversion in GF(2)[x] / (x^P - 1)."""
