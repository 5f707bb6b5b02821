"""angr, in a child process: every path of a small function, for all public inputs too."""
