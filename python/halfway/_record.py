"""JSON objects as typed attributes."""

from __future__ import annotations

import copy
import functools
import html
import typing
from typing import Any


@functools.cache
def _hints(kind: type) -> dict[str, Any]:
    return typing.get_type_hints(kind)


def _typed(value: Any, hint: Any) -> Any:
    """`value`, with each object in it as the `Record` that `hint` names."""
    if isinstance(value, list):
        return [_typed(item, hint) for item in value]
    kind = _record_in(hint) if isinstance(value, dict) else None
    return value if kind is None else kind(value)


@functools.cache
def _record_in(hint: Any) -> type[Record] | None:
    if arguments := typing.get_args(hint):
        return next(filter(None, map(_record_in, arguments)), None)
    return hint if isinstance(hint, type) and issubclass(hint, Record) else None


class Record:
    """An object of a result. Its attributes are its JSON keys, and one that the JSON leaves out is None."""

    def __init__(self, data: dict[str, Any]) -> None:
        self._data = data
        hints = _hints(type(self))  # type: ignore[arg-type]
        vars(self).update(dict.fromkeys(hints))
        vars(self).update({key: _typed(value, hints.get(key)) for key, value in data.items()})

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return copy.deepcopy(self._data)

    def __getitem__(self, key: str) -> Any:
        return vars(self)[key]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and self._data == other._data

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{key}={self[key]!r}' for key in self._data)})"


class Result(Record):
    """What a command found. It prints as the command line's text."""

    notices: list[str]
    """What the command had to say on the way. Each also goes to the logger `halfway`."""

    def __init__(self, data: dict[str, Any], text: str, notices: list[str]) -> None:
        super().__init__(data)
        self._text = text
        self.notices = notices

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self._text)}</pre>"
