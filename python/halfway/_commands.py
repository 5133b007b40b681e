"""The commands that work on kernels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from halfway import _libraries, results
from halfway._dtypes import type_of
from halfway._job import Job
from halfway._request import spelled
from halfway._run import document, run, search
from halfway.options import (
    CheckOptions,
    ExportOptions,
    HardOptions,
    HuntOptions,
    IdentifyOptions,
    Kernel,
    KernelOptions,
    Path,
    ProveOptions,
    SuiteOptions,
    SweepOptions,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack


def sweep(kernel: Kernel, **options: Unpack[SweepOptions]) -> results.Sweep:
    """Compares a kernel with its reference on every input of a domain.

        >>> sweep("reference", ranges={"a": "0xF8A6"}).disagreements
        85456

    The kernel is a built-in name, a path, source text, or a function on arrays with its `signature` and `spec`.
    `on` is the device, and `against` another one to compare with in place of the spec. `max_ulp` sets a tolerance,
    and `output` keeps the cases in a corpus. `halfway.options.SweepOptions` has the rest.
    """
    return search(results.Sweep, "sweep", {**options, "kernel": kernel})


def hunt(kernel: Kernel, **options: Unpack[HuntOptions]) -> results.Hunt:
    """Searches a domain that is too large to sweep, with inputs constructed to be hard.

    It ends after `budget` (ten seconds by default) or after `candidates` inputs, which with `seed` repeats a run.
    `maximize` spends the time on the largest error. Finding nothing proves nothing. The kernel and the other options
    are those of `sweep`; `halfway.options.HuntOptions` lists them.
    """
    return search(results.Hunt, "hunt", {**options, "kernel": kernel})


def hard(formula: str, bits: int, **options: Unpack[HardOptions]) -> results.Hard:
    """Finds every input at which the `bits` bits after the round bit of a formula's value are all the same.

    `format` is "f64" by default, and `ranges` confines the argument. `halfway.options.HardOptions` has the rest.
    """
    return search(results.Hard, "hard", {**options, "formula": formula, "bits": bits})


def prove(kernel: Kernel, **options: Unpack[ProveOptions]) -> results.Proof:
    """Proves a bound on a kernel's error, and finds an input that comes close to it.

    With `max_ulp`, `max_abs` or `max_rel`, the `verdict` says whether that claim is proved, refuted or unknown.
    A Python function has no steps to analyse. `halfway.options.ProveOptions` has the rest.
    """
    return run(results.Proof, "prove", {**options, "kernel": kernel})


def explain(kernel: Kernel, *values: Any, **options: Unpack[KernelOptions]) -> results.Explanation:
    """Shows each step of a kernel on one input, and the step at which it parts from its reference.

        >>> explain("reference", "0xF8A6", "0x3B09", "0xB944").cause
        'rounded twice'

    A value is a number, or text as on the command line; so a bit pattern is text. Values may come in lists and arrays,
    such as `result.worst.inputs`. `halfway.options.KernelOptions` has the options.
    """
    return run(results.Explanation, "explain", {**options, "kernel": kernel, "input": _flattened(values)})


def _flattened(values: Sequence[Any]) -> list[str | tuple[str, bytes]]:
    flat: list[str | tuple[str, bytes]] = []
    for value in values:
        if isinstance(value, list | tuple):
            flat += _flattened(value)
        elif hasattr(value, "dtype") and not isinstance(value, np.str_):
            # A NaN keeps its bits this way.
            dtype, words = _libraries.read(value)
            flat.append((type_of(dtype) or dtype, words.tobytes()))
        else:
            flat.append(spelled(value))
    return flat


def check(kernel: Kernel, file: Path, **options: Unpack[CheckOptions]) -> results.Check:
    """Replays a corpus, a search's result or a file of vectors on a kernel.

    A wrong result is counted in `disagreements`, and raises nothing. `halfway.options.CheckOptions` has the options.
    """
    return run(results.Check, "check", {**options, "kernel": kernel, "file": file})


def identify(kernel: Kernel, file: Path | None = None, **options: Unpack[IdentifyOptions]) -> results.Identification:
    """Ranks the devices that reproduce the results in a file, and names inputs that tell the leaders apart.

    With no file, the inputs tell all models apart. `halfway.options.IdentifyOptions` has the options.
    """
    return run(results.Identification, "identify", {**options, "kernel": kernel, "file": file})


def suite(file: Path, **options: Unpack[SuiteOptions]) -> results.Suite:
    """Tests the functions of a TOML file, each with its claim. `halfway.options.SuiteOptions` has the options."""
    return run(results.Suite, "suite", {**options, "file": file})


def start_suite(file: Path, library: Path) -> int:
    """Writes a first suite of the C library's functions that `library` exports, and gives their number."""
    job = Job("start_suite", {"file": file, "library": library})
    job.finish()
    return int(job.data)


def export(corpus: Path, form: str, **options: Unpack[ExportOptions]) -> Any:
    """Writes a corpus or a search's result as vectors for other tools, or as a test that is ready to run.

    `form` is the command line's `--as`: "testfloat", "csv", "c", "pytest" and so on. The document goes to `output`,
    or else is returned: as text, or as bytes for "npy". `halfway.options.ExportOptions` has the rest.
    """
    return document("export", {**options, "corpus": corpus, "form": form})


def report(corpus: Path, output: Path | None = None) -> Any:
    """Writes one HTML page about a corpus or a search's result to `output`, or else returns it."""
    return document("report", {"corpus": corpus, "output": output})


def devices() -> results.Devices:
    """Lists the devices, their options, and the evidence for each model."""
    return run(results.Devices, "devices", {})


def kernels(name: str | None = None) -> results.Kernels:
    """Lists the built-in kernels with their sources, or only the one of this name."""
    return run(results.Kernels, "kernels", {"name": name})
