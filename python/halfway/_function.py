"""Calling the function under test, and finding the input at fault when it fails."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from halfway import _libraries
from halfway._dtypes import Array, Column, dtype_name, is_numpys, patterns
from halfway._errors import CallableError
from halfway._native import Question


class _BadReturn(Exception):
    """The function has returned something else than one result for each input."""


class Function:
    """A function on arrays, as a device."""

    def __init__(self, function: Callable[..., Any], arrays: str | None) -> None:
        self._function = function
        self._library = arrays or _libraries.owner(function) or "numpy"
        self._convert = _libraries.converter(self._library)
        self._may_change_library = arrays is None
        self.name: str = getattr(function, "__name__", type(function).__name__)
        self.failures: list[CallableError] = []

    def device(self) -> str:
        """Its name in results and corpora. The module is part of it if the function can be imported from there."""
        module = getattr(self._function, "__module__", None) or type(self._function).__module__
        place = f"{module}:" if getattr(sys.modules.get(module), self.name, None) is self._function else ""
        options = [] if self._library == "numpy" else self._library.split(":")
        return f"{'+'.join(['python', *options])}:{place}{self.name}"

    def answer(self, question: Question, notice: Callable[[str], None]) -> None:
        """Calls the function on a batch, and replies with its results or with why there are none."""
        *arguments, result = map(Column.of, question.take_fields())
        try:
            words = self._choose_library(arguments, result, notice) if self._may_change_library else None
            words = self._call(arguments, result) if words is None else words
        except Exception as error:  # noqa: BLE001
            failure, row = self._blame(error, arguments, result)
            self.failures.append(failure)
            question.refuse(str(failure), row)
        else:
            question.answer([(result.type_name, words.tobytes())])

    def _choose_library(self, arguments: list[Column], result: Column, notice: Callable[[str], None]) -> Array | None:
        """The first batch's results, from the first library whose arrays the function takes."""
        self._may_change_library = False
        try:
            return self._call(arguments, result)
        except (TypeError, AttributeError):
            usual = self._library, self._convert
            for library in _libraries.imported():
                self._library, self._convert = library, _libraries.converter(library)
                try:
                    words = self._call(arguments, result)
                except _BadReturn:
                    raise
                except Exception:  # noqa: BLE001, S112
                    continue
                notice(f"`{self.name}` does not take {usual[0]} arrays, so it is called with arrays={library!r}")
                return words
            self._library, self._convert = usual
            raise

    def _call(self, arguments: Sequence[Column], result: Column) -> Array:
        # Overflows and invalid operations are among the inputs on purpose.
        with np.errstate(all="ignore"):
            returned = self._function(*map(self._convert, arguments))
        if not hasattr(returned, "shape") and not isinstance(returned, list):
            raise _BadReturn(f"returned a {type(returned).__name__}, not an array")
        dtype, words = _libraries.read(returned)
        if words.shape != (rows := len(arguments[0].words),):
            raise _BadReturn(f"returned the shape {words.shape}, not {(rows,)}")
        unsigned = result.words.dtype.name
        wanted = unsigned if self._library == "bits" else dtype_name(result.type_name) or unsigned
        # Code that lacks a small format holds it in an integer.
        if dtype != wanted and (dtype != unsigned or is_numpys(result.type_name)):
            raise _BadReturn(f"returned the dtype {dtype}, where the signature's {result.type_name} needs {wanted}")
        return words

    def _blame(self, error: Exception, arguments: list[Column], result: Column) -> tuple[CallableError, int | None]:
        """The error of a batch that has failed, and the row that fails alone if bisecting finds one."""
        if isinstance(error, _libraries.LacksType):
            return CallableError(f"`{self.name}` cannot be called: {error}"), None
        rows, has_passed = range(len(arguments[0].words)), False
        while len(rows) > 1:
            for half in (rows[: len(rows) // 2], rows[len(rows) // 2 :]):
                part = [column._replace(words=column.words[half.start : half.stop]) for column in arguments]
                try:
                    self._call(part, result)
                except Exception as narrower:  # noqa: BLE001
                    rows, error = half, narrower
                    break
                has_passed = True
            else:
                break
        is_own = isinstance(error, _BadReturn)
        cause = str(error) if is_own else f"raised {type(error).__name__}: {error}"
        if len(rows) > 1:
            failure = CallableError(
                f"on a batch of {len(rows)} inputs, though on neither half of it, `{self.name}` {cause}"
            )
        else:
            also = "" if has_passed else ", the first of its batch"
            failure = CallableError(f"on the input {_shown(arguments, rows[0])}{also}, `{self.name}` {cause}")
            failure.input = tuple(column.values()[rows[0]] for column in arguments)
        failure.__cause__ = None if is_own else error
        return failure, rows[0] if len(rows) == 1 else None


def _shown(arguments: Sequence[Column], row: int) -> str:
    """An input as bit patterns, which `explain` takes, and as numbers."""
    bits = " ".join(pattern for column in arguments for pattern in patterns(column.words[row]))
    numbers = ", ".join(f"{column.name} = {column.values()[row]}" for column in arguments)
    return f"{bits} ({numbers})"
