"""Array libraries. Values go to them and come back as bit patterns, so that no cast can change one."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from halfway._dtypes import Array, Column, dtype_name, numpy_dtype, type_of, word_dtype
from halfway._errors import DeviceError, RequestError

NAMES = ("numpy", "bits", "torch", "jax", "cupy")


class LacksType(TypeError):
    """A library has no dtype for an argument."""


def _numpy(column: Column) -> Array:
    # A copy, since the function may overwrite its arguments.
    words = column.words.copy()
    if (name := dtype_name(column.type_name)) is None:
        return words
    if (dtype := numpy_dtype(column.type_name)) is None:
        raise LacksType(f'NumPy has no {name}; install ml_dtypes, or pass arrays="bits" to be given bit patterns')
    return words.view(dtype)


def _torch(column: Column, device: str) -> Any:
    torch = importlib.import_module("torch")
    name = dtype_name(column.type_name) or column.words.dtype.name
    if not hasattr(torch, name):
        raise LacksType(f'PyTorch has no {name}; pass arrays="bits" to be given bit patterns')
    signed = column.words.copy().view(f"i{column.words.itemsize}")
    return torch.from_numpy(signed).to(device).view(getattr(torch, name))


def _jax(column: Column) -> Any:
    values = _numpy(column)
    array = importlib.import_module("jax").device_put(values)
    if array.dtype != values.dtype:
        raise LacksType(f"JAX narrows {values.dtype} to {array.dtype}; set its option jax_enable_x64")
    return array


def _cupy(column: Column) -> Any:
    values = _numpy(column)
    return importlib.import_module("cupy").asarray(values.view(column.words.dtype)).view(values.dtype)


def converter(library: str) -> Callable[[Column], Any]:
    """What makes an argument for a function on the arrays of `library`, as the option `arrays` names it."""
    name, _, device = library.partition(":")
    if name not in NAMES or (device and name != "torch"):
        raise RequestError(f"`arrays`: {library!r} is not one of {', '.join(NAMES)}, or torch:DEVICE")
    if name != "bits":
        try:
            importlib.import_module(name)
        except ImportError as error:
            raise DeviceError(f"`arrays`: {error}; install it") from error
    converters: dict[str, Callable[[Column], Any]] = {
        "numpy": _numpy,
        "bits": lambda column: column.words.copy(),
        "torch": lambda column: _torch(column, device or "cpu"),
        "jax": _jax,
        "cupy": _cupy,
    }
    return converters[name]


def owner(function: object) -> str | None:
    """The library that a function is part of."""
    modules = [getattr(function, "__module__", None), *(kind.__module__ for kind in type(function).__mro__)]
    packages = {module.partition(".")[0] for module in modules if isinstance(module, str)}
    return next((name for name in ("torch", "jax", "cupy") if name in packages), None)


def imported() -> list[str]:
    """The libraries besides NumPy that this program uses."""
    found: list[str] = [name for name in ("torch", "cupy", "jax") if name in sys.modules]
    if "torch" in found and sys.modules["torch"].cuda.is_available():
        found.insert(1, "torch:cuda")
    return found


def read(array: Any) -> tuple[str, Array]:
    """The name of the dtype of any library's array, and its bit patterns."""
    torch = sys.modules.get("torch")
    if torch and isinstance(array, torch.Tensor):
        size = array.element_size()
        if not array.is_complex():
            words = array.detach().resolve_neg().view(getattr(torch, f"int{8 * size}")).cpu().numpy()
            return str(array.dtype).removeprefix("torch."), words.view(word_dtype(size))
        array = array.detach().cpu()
    cupy = sys.modules.get("cupy")
    values = np.asarray(array.get() if cupy and isinstance(array, cupy.ndarray) else array)
    if type_of(values.dtype.name) is None:
        return values.dtype.name, values
    native = values.astype(values.dtype.newbyteorder("="), copy=False)
    return native.dtype.name, native.view(word_dtype(native.itemsize))
