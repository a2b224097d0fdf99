"""``python -m vramtrack`` is the same as the command."""

import os
import signal
import sys

from vramtrack._command import find_command


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["kernel"]:
        arguments[1:1] = ["--python", sys.executable]
    # Python ignores these signals, and the program of `run` would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        command = find_command()
        os.execv(command, [str(command), *arguments])
    except OSError as error:
        print(f"vramtrack: {error}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
