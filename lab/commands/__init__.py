"""One module for each command. `lab/cli.py` imports only the one that runs."""
