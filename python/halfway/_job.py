"""Running a command: it works on its own threads, and this one serves its events."""

from __future__ import annotations

import logging
import os
import sys
import time
import warnings
from collections.abc import Callable, Generator, Mapping
from typing import Any

from halfway import _native
from halfway._dtypes import Column
from halfway._errors import BY_KIND, DeviceError, Error, HalfwayWarning, Interrupted, OptionError, RequestError
from halfway._progress import Progress
from halfway._request import Request

# How long code under test that hangs may delay an interruption, in seconds.
_PATIENCE = 1.7

_log = logging.getLogger("halfway")

Inputs = Callable[[list[Column]], list[tuple[str, bytes]]]


class Job:
    """One run of a command."""

    def __init__(self, command: str, options: Mapping[str, Any], inputs: Inputs | None = None) -> None:
        """`inputs` gives the values of the arguments, for a command that asks for them."""
        request = Request(options)
        self._functions = request.functions
        self._progress = Progress(request.progress)
        self._inputs = inputs
        self._temporary: str | None = options.get("temporary")
        self._has_ended = False
        self.notices: list[str] = []
        self.data = b""
        """The outcome as JSON, or the document that was written."""
        self.text = ""
        """The outcome in words."""
        try:
            self._job = _native.Job(command, request.options)
        except TypeError as error:
            raise OptionError(str(error)) from None
        except ValueError as error:
            raise RequestError(str(error)) from None
        except LookupError as error:
            raise DeviceError(str(error)) from None

    def finish(self) -> list[list[Column]]:
        """Runs it to its end, and gives all its batches of rows."""
        return list(self.batches())

    def batches(self) -> Generator[list[Column], None, None]:
        """Runs it, as far as its batches are fetched. After Ctrl-C, `data` has the outcome so far, if there is one."""
        try:
            while not self._has_ended:
                event = self._job.next()
                if event is not None and (batch := self._serve(*event)) is not None:
                    yield batch
        except KeyboardInterrupt:
            raise Interrupted from None
        finally:
            self._progress.clear()
            self._wind_up()

    def _serve(self, kind: str, *details: Any) -> list[Column] | None:
        if kind == "rows":
            return [Column.of(field) for field in details[0]]
        if kind == "question":
            self._answer(details[0])
        elif kind == "progress":
            self._progress.show(*details)
        elif kind == "notice":
            self._notice(details[0])
        elif kind == "warning":
            self._progress.clear()
            warnings.warn(details[0], HalfwayWarning, stacklevel=_callers_level())
        elif kind == "done":
            self._has_ended = True
            self.data, self.text = details
        else:
            self._has_ended = True
            raise self._failure(*details)
        return None

    def _answer(self, question: _native.Question) -> None:
        if question.function is not None:
            self._functions[question.function].answer(question, self._notice)
        elif self._inputs is not None:
            question.answer(self._inputs([Column.of(field) for field in question.take_fields()[:-1]]))

    def _notice(self, text: str) -> None:
        # The user knows a temporary corpus only as `cases`.
        if self._temporary is not None and text.startswith(self._temporary):
            return
        self._progress.clear()
        self.notices.append(text)
        _log.warning("note: %s", text)

    def _failure(self, kind: str, message: str) -> Error:
        # Several batches may fail at once. The command reports the first in the order of the inputs.
        failures = [failure for function in self._functions for failure in function.failures]
        if kind == "Device" and failures:
            return next((failure for failure in failures if str(failure) in message), failures[0])
        return BY_KIND.get(kind, Error)(message)

    def _wind_up(self) -> None:
        """Stops the work, and waits for it to close its corpus."""
        self._job.stop()
        deadline = time.monotonic() + _PATIENCE
        while not self._has_ended and time.monotonic() < deadline:
            kind, *details = self._job.next() or ("nothing",)
            self._has_ended = kind in ("done", "failed")
            if kind == "done":
                self.data, self.text = details


def _callers_level() -> int:
    """The `stacklevel` of the first frame outside this package."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back is not None and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        level, frame = level + 1, frame.f_back
    return level
