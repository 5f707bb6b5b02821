"""`python -m ctlab.lab` is the `ctlab` command."""

import sys

from ctlab.lab.cli import main

sys.exit(main())
