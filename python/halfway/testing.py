"""Assertions for tests. A failure names the worst input, and explains it."""

from __future__ import annotations

import math
import warnings
from typing import TYPE_CHECKING, Any

from halfway import _commands, corpus, results
from halfway._dtypes import patterns
from halfway._errors import Error, HalfwayWarning
from halfway.options import AssertionOptions, Kernel, KernelOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["assert_correctly_rounded", "assert_max_ulp"]

# Every input of a domain up to this size is tried.
_CANDIDATES = 1 << 18


def assert_correctly_rounded(
    function: Kernel, spec: str, *, exhaustive: bool = False, **options: Unpack[AssertionOptions]
) -> results.Sweep | results.Hunt:
    """Fails unless `function` gives the value of `spec`, rounded once. Any NaN equals any NaN.

        assert_correctly_rounded(numpy.sqrt, "sqrt(x)", signature="f32(f32 x)")

    It tries 262,144 inputs that are constructed to be hard, the same on every run, or every input of a domain that has
    no more. `candidates` changes that number, and `exhaustive` sweeps a domain of any size. Only when every input was
    tried is the `answer` of the result "none-exists".
    The function is any kernel, and `halfway.options.AssertionOptions` has the options.
    """
    __tracebackhide__ = True
    return _assert(function, "is not correctly rounded", exhaustive, {**options, "spec": spec})


def assert_max_ulp(
    function: Kernel, spec: str, max_ulp: float, *, exhaustive: bool = False, **options: Unpack[AssertionOptions]
) -> results.Sweep | results.Hunt:
    """Fails if `function` is ever more than `max_ulp` ulps from the exact value of `spec`.

        assert_max_ulp(numpy.exp, "exp(x)", 1.0, signature="f16(f16 x)")

    An infinity or a NaN passes only where it is the right result. The inputs are chosen as for
    `assert_correctly_rounded`.
    """
    __tracebackhide__ = True
    claim = f"is off by more than {max_ulp} ulp"
    return _assert(function, claim, exhaustive, {**options, "spec": spec, "max_ulp": max_ulp})


def _assert(function: Kernel, claim: str, exhaustive: bool, options: dict[str, Any]) -> results.Sweep | results.Hunt:
    __tracebackhide__ = True
    if not exhaustive and options.get("budget") is None and options.get("candidates") is None:
        options["candidates"] = _CANDIDATES
    result = _commands.sweep(function, **options) if exhaustive else _commands.hunt(function, **options)
    if result.disagreements:
        heading = f"`{result.kernel}` {claim} on {result.disagreements:,} of the {result.inputs:,} inputs tried"
        raise AssertionError(f"{heading}.\n{_worst(function, result, options)}")
    if result.undefined:
        raise AssertionError(f"`{result.kernel}` has no defined result on {' '.join(result.first_undefined or [])}")
    if result.undecided:
        first = " ".join(result.first_undecided or [])
        doubt = f"the oracle cannot settle `{result.spec}` on {result.undecided:,} inputs, the first {first}"
        if exhaustive or result.undecided == result.inputs:
            raise AssertionError(doubt)
        warnings.warn(doubt, HalfwayWarning, stacklevel=3)
    return result


def _worst(function: Kernel, result: results.Sweep | results.Hunt, options: dict[str, Any]) -> str:
    """The worst input and its explanation. A wrong infinity or NaN is worse than any finite error."""
    known = result.worst or next(iter(result.examples), None)
    nonfinite = _first_nonfinite(result)
    if nonfinite is not None:
        values = nonfinite
        heading = f"On {result.nonfinite:,} of them a side is infinite or NaN. The first: {' '.join(values)}"
    elif known is not None:
        values = known.inputs
        size = f", at {result.max_ulp} ulp" if known is result.worst else ""
        heading = f"The worst{size}: {' '.join(values)} gives {known.got}, not {known.want}"
    else:
        return "No case was kept."
    same = {name: value for name, value in options.items() if name in KernelOptions.__annotations__}
    try:
        return f"{heading}\n\n{_commands.explain(function, values, **same)}"
    except Error as error:
        return f"{heading}\n\nIt cannot be explained: {error}"


def _first_nonfinite(result: results.Sweep | results.Hunt) -> list[str] | None:
    if not result.nonfinite:
        return None
    for row in corpus.open(result, min_ulp=math.inf, limit=1).to_numpy(bits=True, ulp=False):
        names = row.dtype.names
        return [pattern for name in names[: names.index("got")] for pattern in patterns(row[name])]
    return None
