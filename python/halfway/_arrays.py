"""The commands that take and give arrays."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from halfway import _libraries
from halfway._dtypes import Array, Column, structured, type_of
from halfway._errors import InputError, OptionError
from halfway._job import Job
from halfway._run import document
from halfway.options import EvaluateOptions, Kernel, VectorsOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _column(name: str, array: Any) -> Column:
    """Any library's array, or Python's numbers, in the type that they have."""
    try:
        dtype, words = _libraries.read(array)
    except (TypeError, ValueError) as error:
        raise InputError(f"`{name}` is no array of numbers: {error}") from None
    if (type_name := type_of(dtype)) is None:
        raise InputError(f"`{name}` has the dtype {dtype}; give floats or integers")
    return Column(name, type_name, words)


def _patterns(argument: Column, array: Any) -> Column:
    """An argument's bit patterns, from integers."""
    given = _column(argument.name, array).values()
    if given.dtype.kind not in "ui" or argument.words.dtype.kind != "u":
        raise InputError(f"with `bits`, `{argument.name}` must be integers of at most 64 bits, not {given.dtype}")
    words = given.astype(argument.words.dtype)
    if given.dtype.itemsize > words.dtype.itemsize and not np.array_equal(words, given):
        raise InputError(f"`{argument.name}` holds an integer that is no bit pattern of {argument.type_name}")
    return argument._replace(words=words)


def evaluate(kernel: Kernel, *values: Any, bits: bool = False, **options: Unpack[EvaluateOptions]) -> Array:
    """Runs a kernel on arrays, one for each argument, on any device. `on="exact"` gives the rounded spec.

        >>> evaluate("mad", [1, 2], 3, 0.5, on="sm_90")
        array([3.5, 6.5], dtype=float32)

    The arrays broadcast. An argument that is itself an array takes the last axis. Numbers of another type are rounded
    to the argument's, with a notice if that changes any. With `bits`, the arrays and the result are bit patterns.
    `halfway.options.EvaluateOptions` has the rest.
    """
    shape: tuple[int, ...] = ()

    def inputs(arguments: list[Column]) -> list[tuple[str, bytes]]:
        nonlocal shape
        if len(values) != len(arguments):
            names = ", ".join(argument.name for argument in arguments)
            raise InputError(f"the kernel takes {len(arguments)} arrays, not {len(values)}; give one for each: {names}")
        pairs = list(zip(arguments, values, strict=True))
        given = [_patterns(own, array) if bits else _column(own.name, array) for own, array in pairs]
        lengths = [argument.words.shape[1:] for argument in arguments]
        for column, length in zip(given, lengths, strict=True):
            if length and column.words.shape[-1:] != length:
                raise InputError(f"the last axis of `{column.name}` must have {length[0]} elements")
        shapes = [one.words.shape[: one.words.ndim - len(length)] for one, length in zip(given, lengths, strict=True)]
        try:
            shape = np.broadcast_shapes(*shapes)
        except ValueError:
            raise InputError(f"the shapes {', '.join(map(str, shapes))} do not broadcast") from None
        spread = [np.broadcast_to(one.words, shape + length) for one, length in zip(given, lengths, strict=True)]
        # The native module takes an array's first elements, then its second ones, and so on.
        spread = [np.moveaxis(words, -1, 0) if words.ndim > len(shape) else words for words in spread]
        return [(column.type_name, words.tobytes()) for column, words in zip(given, spread, strict=True)]

    [[result]] = Job("evaluate", {**options, "kernel": kernel}, inputs).finish()
    return result.values(bits).reshape(shape)


def matmul(
    a: Any,
    b: Any,
    c: Any = None,
    *,
    on: str = "sm_90",
    instruction: Literal["mma", "wgmma"] | None = None,
    promote_every: int | None = None,
) -> Array:
    """`a @ b + c`, with the bits that the matrix units of the chip `on` give. It needs no GPU.

    The dtypes of `a` and `b` choose the unit; float32 means tf32. That of `c` is the accumulator's and the result's.
    Without `c`, it is zeros of float32, or of float64 for doubles.

    The order of blocks: each element starts as its `c`, and the unit adds the products to it in the order of the inner
    index, one instruction after another. That is what `acc = tl.dot(a, b, acc)` does in a loop over K, with no split.

    `instruction` is by default what compilers choose for large tiles: "wgmma" on sm_90 and sm_100, and "mma" elsewhere
    and for doubles.
    With `promote_every`, each run of so many products is summed from zero in the unit, and then added to the
    accumulator by an ordinary addition. That is Triton's `max_num_imprecise_acc`.
    """
    left, right = _column("a", a), _column("b", b)
    if left.words.ndim != 2 or right.words.ndim != 2 or left.words.shape[1] != right.words.shape[0]:
        raise InputError(f"the shapes {left.words.shape} and {right.words.shape} are not those of a matrix product")
    (rows, depth), columns = left.words.shape, right.words.shape[1]
    if c is None:
        c = np.float64(0) if left.type_name == "f64" else np.float32(0)
    addend = _column("c", c)
    try:
        addend = addend._replace(words=np.broadcast_to(addend.words, (rows, columns)))
    except ValueError:
        raise InputError(f"`c` has the shape {addend.words.shape}, and the product {(rows, columns)}") from None
    matrices = {column.name: (column.type_name, column.words.tobytes()) for column in (left, right, addend)}
    options = {"on": on, "instruction": instruction, "promote_every": promote_every}
    [[result]] = Job("matmul", {**matrices, **options, "depth": depth, "columns": columns}).finish()
    return result.values().reshape(rows, columns)


def vectors(
    formula: str, format: str, *, form: str | None = None, bits: bool = False, **options: Unpack[VectorsOptions]
) -> Any:
    """Makes test vectors for an operation or a function, the most telling first.

        >>> vectors("fma", "f16", count=100).dtype.names
        ('a', 'b', 'c', 'want', 'flags')

    The result is a structured array; with `bits`, of bit patterns. `flags` are TestFloat's. With a `form`, the vectors
    are a document instead, as for `export`. `halfway.options.VectorsOptions` has the rest.
    """
    request = {**options, "formula": formula, "format": format, "form": form}
    if form is not None:
        return document("vectors", request)
    if any(options.get(name) for name in ("output", "inputs_only", "function")):
        raise OptionError('`output`, `inputs_only` and `function` are for a document; add one such as form="csv"')
    [columns] = Job("vectors", request).finish()
    return structured(columns, bits)
