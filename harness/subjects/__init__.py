"""The forms that a subject can take, and the inputs of its operations."""
