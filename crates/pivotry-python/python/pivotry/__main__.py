"""The `pivotry` command, which is the Rust program's own code."""

import signal
import sys

from . import _native


def main() -> None:
    # The program handles Ctrl-C itself, and would pass it on to Python's handler.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.main(["pivotry", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
