"""The `rungs` command, as the wheel installs it."""

import os
import signal
import sys

from rungs._native import command_line


def main() -> int:
    # Python's SIGINT handler only sets a flag, which is not checked until the native call returns.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # `rungs extend ID` serves a Gymnasium environment with this interpreter.
    os.environ.setdefault("RUNGS_PYTHON", sys.executable)
    return command_line(sys.argv)
