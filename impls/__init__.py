"""The built-in subjects: C sources, and the registry that selects among them."""
