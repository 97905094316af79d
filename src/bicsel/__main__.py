"""`python -m bicsel`."""

import sys

from bicsel.cli import main

if __name__ == "__main__":
    sys.exit(main())
