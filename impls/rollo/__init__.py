"""ROLLO as a built-in subject: its parameter sets, slots and generated headers."""
