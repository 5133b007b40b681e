"""The `halfway` command."""

import signal
import sys

from halfway import _native


def main() -> int:
    """Runs the command line, and gives its exit status."""
    # Python's own handler would only take note of Ctrl-C, until the command had ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main([sys.executable, "-m", "halfway"], sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
