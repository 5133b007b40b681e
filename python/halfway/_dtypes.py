"""Our types as dtypes, and the native module's columns as arrays."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from halfway._native import DTYPES

Array: TypeAlias = NDArray[Any]

_HOMES = {type_name: (module, name) for type_name, module, name in DTYPES}
# `long double` has the format that the platform gives it.
if _wide := {63: "f80", 112: "f128"}.get(np.finfo(np.longdouble).nmant):
    _HOMES[_wide] = ("numpy", np.dtype(np.longdouble).name)
_TYPES = {name: type_name for type_name, (_, name) in _HOMES.items()}


def dtype_name(type_name: str) -> str | None:
    """`float16` for `f16`; None for a type that no array library has."""
    return _HOMES[type_name][1] if type_name in _HOMES else None


def type_of(dtype: str) -> str | None:
    """The inverse of `dtype_name`."""
    return _TYPES.get(dtype)


def is_numpys(type_name: str) -> bool:
    """Whether NumPy alone has the type."""
    return type_name in _HOMES and _HOMES[type_name][0] == "numpy"


def numpy_dtype(type_name: str) -> np.dtype[Any] | None:
    """A type's dtype, if the module that has it is installed."""
    try:
        module, name = _HOMES[type_name]
        importlib.import_module(module)
        return np.dtype(name)
    except (KeyError, ImportError, TypeError):
        return None


def word_dtype(size: int) -> np.dtype[Any]:
    """What holds a bit pattern of so many bytes."""
    return np.dtype(f"u{size}" if size <= 8 else f"V{size}")


def patterns(words: Any) -> list[str]:
    """One word or several, as the command line writes bit patterns."""
    return [f"0x{word.tobytes()[::-1].hex().upper()}" for word in np.atleast_1d(words)]


class Column(NamedTuple):
    """The values of one argument or result."""

    name: str
    type_name: str
    words: Array
    """Bit patterns, one a row. An argument that is an array has a second axis."""

    @classmethod
    def of(cls, field: tuple[str, str, int, int | None, bytearray]) -> Column:
        """That of a field of the native module."""
        name, type_name, size, length, data = field
        words = np.frombuffer(data, word_dtype(size))
        return cls(name, type_name, words if length is None else words.reshape(length, len(words) // length).T)

    def values(self, bits: bool = False) -> Array:
        """The column in its dtype. It is bit patterns if those are asked for, or if there is no dtype."""
        dtype = None if bits else numpy_dtype(self.type_name)
        return self.words if dtype is None else self.words.view(dtype)


def structured(columns: Sequence[Column], bits: bool) -> Array:
    """One array with a field for each column. An argument that has the name of a later column gets an underscore."""
    # The columns after `want` are remarks on a case, which stay numbers.
    wants = [at for at, column in enumerate(columns) if column.name == "want"]
    last_value = max(wants, default=len(columns))
    fields: dict[str, Array] = {}
    for at, column in reversed(list(enumerate(columns))):
        name = column.name
        while name in fields:
            name += "_"
        fields[name] = column.values(bits and at <= last_value)
    layout = [(name, values.dtype, values.shape[1:]) for name, values in reversed(fields.items())]
    table = np.empty(len(columns[0].words), layout)
    for name, values in fields.items():
        table[name] = values
    return table
