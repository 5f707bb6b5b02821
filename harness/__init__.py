"""From a subject to a binary and a measurement."""
