"""Showing where long work stands, on a terminal or in a notebook."""

from __future__ import annotations

import html
import importlib
import shutil
import sys
import time
from collections.abc import Callable
from typing import Any

# Work that ends sooner than this, in seconds, shows nothing.
_FIRST_DRAWING = 0.3
_BAR_WIDTH = 20


def _is_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class Progress:
    """The progress of one command, shown as the option `progress` asks."""

    def __init__(self, option: bool | Callable[[float, str], object]) -> None:
        self._option = option
        self._started = time.monotonic()
        self._cell: Any = None
        self._has_line = False

    def show(self, fraction: float, text: str) -> None:
        """Shows the share of the work that is done, and a line about it."""
        if callable(self._option):
            self._option(fraction, text)
        elif not self._option or time.monotonic() - self._started < _FIRST_DRAWING:
            return
        elif _is_notebook():
            bar = {"text/html": f'<progress value="{fraction}"></progress> {html.escape(text)}', "text/plain": text}
            if self._cell is None:
                self._cell = importlib.import_module("IPython.display").display(bar, raw=True, display_id=True)
            else:
                self._cell.update(bar, raw=True)
        elif sys.stderr is not None and sys.stderr.isatty():
            line = f"[{'=' * int(fraction * _BAR_WIDTH):{_BAR_WIDTH}}] {text}"
            self._draw(line[: shutil.get_terminal_size().columns - 1])

    def clear(self) -> None:
        """Takes away what has been shown."""
        if self._cell is not None:
            self._cell.update({"text/html": "", "text/plain": ""}, raw=True)
        if self._has_line:
            self._draw("")

    def _draw(self, line: str) -> None:
        self._has_line = bool(line)
        sys.stderr.write(f"\r{line}\x1b[K")
        sys.stderr.flush()
