"""The negacyclic number-theoretic transform, in C."""
