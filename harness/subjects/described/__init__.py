"""Subjects that a `subject.toml` describes."""
