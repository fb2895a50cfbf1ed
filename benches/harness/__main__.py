"""The entry point. The work is in `command`, from where other processes can import it."""

import sys

from .command import main

if __name__ == "__main__":
    sys.exit(main())
