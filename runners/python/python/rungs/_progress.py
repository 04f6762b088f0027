"""Progress messages on stderr."""

import sys


class ProgressLine:
    """A line of stderr that each update replaces.

    Args:
        is_enabled: Whether to print anything. None selects a terminal or a notebook.
    """

    def __init__(self, is_enabled: bool | None) -> None:
        if is_enabled is None:
            is_enabled = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self._is_enabled = is_enabled
        self._width = 0

    def update_line(self, text: str) -> None:
        if self._is_enabled:
            print(f"\r{text:{self._width}}", end="", file=sys.stderr, flush=True)
            self._width = len(text)

    def finish_line(self) -> None:
        """Keeps the current text, and starts a new line."""
        if self._width:
            print(file=sys.stderr, flush=True)
            self._width = 0
