"""The study of inversion algorithms."""
