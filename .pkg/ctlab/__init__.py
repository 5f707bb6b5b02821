"""ctlab: a constant-time analysis and benchmarking laboratory."""

__version__ = "0.1.0"
