"""`python -m softdeep.cli`."""

import sys

from softdeep.cli import main

if __name__ == "__main__":
    sys.exit(main())
