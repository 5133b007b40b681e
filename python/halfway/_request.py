"""From the options as Python gives them to the plain forms that the native module reads."""

from __future__ import annotations

import numbers
import os
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from halfway._dtypes import type_of
from halfway._errors import OptionError, RequestError
from halfway._function import Function
from halfway.options import Source

_CUDA_WORD = re.compile(r"\b__(half|nv_|hip_|device__|global__|host__|forceinline__)")
_LISTS = ("include_folders", "assume_correct", "generators", "where", "only", "corpora")


class Request:
    """A command's options, and the Python functions among them."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.options = {name: value for name, value in options.items() if value is not None}
        self.progress: bool | Callable[[float, str], object] = self.options.pop("progress", True)
        self.functions: list[Function] = []
        self._arrays = self.options.pop("arrays", None)
        if not isinstance(self._arrays, str | None):
            raise OptionError('`arrays` is the name of a library, such as "torch"')
        if callable(self.options.get("kernel")) and "signature" not in self.options:
            raise OptionError('a function needs its types; pass them as signature="f16(f16 a, f16 b)"')
        self._read_side("kernel", "on")
        self._read_side("against_kernel", "against")
        if self._arrays is not None and not self.functions:
            raise RequestError("`arrays` is for a Python function, and none was given")
        forms: dict[str, Callable[[Any], object]] = {
            **dict.fromkeys(_LISTS, _listed),
            "ranges": _ranges,
            "defines": _defines,
            "shard": lambda shard: "/".join(map(str, shard)) if isinstance(shard, tuple) else shard,
            "approx_ulp": lambda errors: list(errors.items()) if isinstance(errors, Mapping) else errors,
            "progression": spelled,
        }
        self.options.update({name: form(self.options[name]) for name, form in forms.items() if name in self.options})

    def _read_side(self, kernel_option: str, device_option: str) -> None:
        kernel, device = self.options.get(kernel_option), self.options.get(device_option)
        if callable(kernel) and device is not None:
            raise RequestError(f"a function runs as it is, so `{kernel_option}` takes none with `{device_option}`")
        if callable(kernel) or callable(device):
            function = Function(kernel if callable(kernel) else device, self._arrays)  # type: ignore[arg-type]
            self.options[device_option] = (function.device(), len(self.functions))
            self.functions.append(function)
            kernel = function.device() if callable(kernel) else kernel
        if kernel is not None:
            self.options[kernel_option] = _kernel(kernel)


def _kernel(kernel: object) -> object:
    if isinstance(kernel, str) and kernel.lstrip().startswith(("(FPCore", ";")):
        kernel = Source(kernel, "fpcore")
    elif isinstance(kernel, str) and ("\n" in kernel or kernel.rstrip().endswith(("}", ";"))):
        kernel = Source(kernel, "cu" if _CUDA_WORD.search(kernel) else "c")
    if isinstance(kernel, Source):
        return (f"source.{kernel.language}", kernel.text, kernel.function)
    return os.fspath(kernel) if isinstance(kernel, os.PathLike) else kernel


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | os.PathLike) else value


def _defines(defines: object) -> object:
    if not isinstance(defines, Mapping):
        return _listed(defines)
    plain = {name: int(value) if isinstance(value, bool) else value for name, value in defines.items()}
    return [name if value is None else f"{name}={value}" for name, value in plain.items()]


def spelled(value: object) -> str:
    """A number exactly, as the command line reads it. Text stays as it is."""
    if isinstance(value, str):
        return value
    if isinstance(value, numbers.Integral | np.bool_):
        return str(int(value))
    if isinstance(value, float) or (isinstance(value, np.generic) and type_of(value.dtype.name)):
        number = float(value)
        if not isinstance(value, np.longdouble) or not np.isfinite(value) or number == value:
            return "-nan" if np.isnan(number) and np.signbit(number) else number.hex()
        numerator, denominator = value.as_integer_ratio()
        return f"{numerator:#x}p-{denominator.bit_length() - 1}"
    raise OptionError(f"{value!r} is neither a number nor text")


def _ranges(ranges: object) -> object:
    if not isinstance(ranges, Mapping):
        return _listed(ranges)
    written = []
    for name, chosen in ranges.items():
        # [1, 2] could mean two values, or all that lie between them.
        if isinstance(chosen, list) and (not chosen or not all(isinstance(one, str | tuple) for one in chosen)):
            raise OptionError(f'`ranges`: write that of `{name}` as a pair (1, 2), or list values as text ["1", "2"]')
        for one in chosen if isinstance(chosen, list) else [chosen]:
            if isinstance(one, tuple) and len(one) != 2:
                raise OptionError(f"`ranges`: that of `{name}` has {len(one)} ends")
            written.append(f"{name}={'..'.join(map(spelled, one)) if isinstance(one, tuple) else spelled(one)}")
    return written
