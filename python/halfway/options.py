"""The keyword options, in the groups that commands share.

Each is named as on the command line, with `_` for `-`, and has the same default. None stands for the default too.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np


@dataclass(frozen=True)
class Source:
    """A kernel's source text, with its language."""

    text: str
    language: Literal["c", "cpp", "cu", "fpcore", "ptx", "rs"]
    function: str | None = None
    """The function to test; by default the one that a file would give."""


Path: TypeAlias = str | os.PathLike[str]
Kernel: TypeAlias = Path | Source | Callable[..., Any]
"""A built-in name, `FILE[:FUNCTION]`, `lib:PATH:SYMBOL`, source text, or a function on arrays."""
Device: TypeAlias = str | Callable[..., Any]
"""A name from `halfway.devices()`, or a function on arrays."""
Time: TypeAlias = float | str
"""Seconds, or text such as "500ms" or "2h"."""
Number: TypeAlias = float | np.generic
Range: TypeAlias = str | Number | tuple[Number, Number]
"""As on the command line: "1..=2", "0x3C00". Or one number, or a pair, whose upper end is left out."""
Ranges: TypeAlias = Mapping[str, Range | list[Range]] | Sequence[str] | str
"""The ranges of each argument: {"a": (1, 2)}, or ["a=1..2"]."""
Rounding: TypeAlias = Literal["rn", "rz", "ru", "rd", "rna", "ro"]
Overflow: TypeAlias = Literal["saturate", "ieee"]
Engine: TypeAlias = Literal["auto", "scalar", "cpu", "gpu"]


class ProgressOptions(TypedDict, total=False):
    """Where long work stands."""

    progress: bool | Callable[[float, str], object] | None
    """False hides the bar. A function is given the share that is done, and a line of text."""


class HeaderOptions(ProgressOptions, total=False):
    """What the preprocessor is told."""

    include_folders: Path | Sequence[Path] | None
    """`-I`"""
    defines: Mapping[str, object] | Sequence[str] | str | None
    """`-D`: {"N": 4}, or ["N=4"]."""


class SubjectOptions(HeaderOptions, total=False):
    """The code under test, and the device that runs it."""

    on: Device | None
    signature: str | None
    """The types, as "f16(f16 a, f16 b)". A function on arrays needs it."""
    arrays: str | None
    """What a function is given: "numpy", "torch", "torch:cuda", "jax", "cupy", or "bits" for unsigned integers."""
    result: str | None
    """One of several outputs."""
    cflags: str | None
    assume_correct: Sequence[str] | str | None
    device_timeout: Time | None


class EvaluateOptions(SubjectOptions, total=False):
    """A subject, and its spec."""

    spec: str | None
    """What the kernel should compute, over the reals."""
    round: Rounding | None
    overflow: Overflow | None


class KernelOptions(EvaluateOptions, total=False):
    """A subject, and what it is compared with."""

    against: Device | None
    """The reference: "exact", which is the rounded spec, or a device."""
    against_kernel: Kernel | None
    nan_bits: bool | None


class ToleranceOptions(TypedDict, total=False):
    """The error that a result may have. With none, it must have the reference's bits."""

    max_ulp: float | None
    max_abs: float | None
    max_rel: float | None


class SearchOptions(ProgressOptions, total=False):
    """The domain of a search, how it runs, and where its findings go."""

    ranges: Ranges | None
    output: Path | None
    """The corpus, which is also the checkpoint. Without it the cases last as long as the result."""
    force: bool | None
    resume: bool | None
    checkpoint_every: Time | None
    keep: int | Literal["all"] | None
    """How many cases are stored besides the worst: a million by default. Counts stay exact."""
    shard: str | tuple[int, int] | None
    """Part I of N, counted from 0."""
    threads: int | None


class ComparisonOptions(KernelOptions, ToleranceOptions, SearchOptions, total=False):
    """What `sweep` and `hunt` share."""

    flags: Literal["compare", "ignore"] | None
    errno: bool | None


class SweepOptions(ComparisonOptions, total=False):
    """Those of `sweep`."""

    count_only: bool | None
    no_reduce: bool | None
    engine: Engine | None


class HuntOptions(ComparisonOptions, total=False):
    """Those of `hunt`."""

    budget: Time | None
    candidates: float | None
    maximize: bool | None
    seed: int | None
    generators: Sequence[str] | str | None


class AssertionOptions(SubjectOptions, SearchOptions, total=False):
    """Those of the assertions in `halfway.testing`."""

    round: Rounding | None
    overflow: Overflow | None
    flags: Literal["compare", "ignore"] | None
    budget: Time | None
    candidates: float | None
    seed: int | None


class HardOptions(SearchOptions, total=False):
    """Those of `hard`."""

    format: str | None
    method: str | None
    engine: Engine | None
    round: Rounding | None
    exact: bool | None
    skip_floods: bool | None
    progression: str | Number | None
    progressions: int | None


class ProveOptions(KernelOptions, ToleranceOptions, total=False):
    """Those of `prove`. A tolerance is the claim."""

    ranges: Ranges | None
    where: Sequence[str] | str | None
    measure: Literal["ulp", "abs", "rel", "terms"] | None
    max_terms: float | None
    approx_ulp: Mapping[str, float] | None
    certificate: Path | None
    budget: Time | None
    tolerance: float | None
    no_exhaustion: bool | None
    max_exceptions: int | None
    threads: int | None


class FileOptions(TypedDict, total=False):
    """How a file of vectors is read, and where the outcome is also written."""

    format: str | None
    values: Literal["bits", "numbers"] | None
    junit: Path | None


class CheckOptions(KernelOptions, ToleranceOptions, FileOptions, total=False):
    """Those of `check`."""

    observed: bool | None
    flags: Literal["auto", "compare", "ignore"] | None


class IdentifyOptions(HeaderOptions, FileOptions, total=False):
    """Those of `identify`."""

    nan_bits: bool | None
    inputs: Path | None


class SuiteOptions(ProgressOptions, total=False):
    """Those of `suite`."""

    only: Sequence[str] | str | None
    baseline: Path | None
    update_baseline: bool | None
    markdown: Path | None
    junit: Path | None
    threads: int | None


class DocumentOptions(TypedDict, total=False):
    """How vectors are written."""

    output: Path | None
    inputs_only: bool | None
    function: str | None
    """The function that a test calls."""


class ExportOptions(DocumentOptions, total=False):
    """Those of `export`."""

    limit: int | None


class VectorsOptions(DocumentOptions, total=False):
    """Those of `vectors`."""

    to: str | None
    round: Rounding | None
    overflow: Overflow | None
    count: int | None


class FilterOptions(TypedDict, total=False):
    """Which cases of a corpus are read."""

    ranges: Ranges | None
    min_ulp: float | None
    max_ulp: float | None
    cause: str | None
    """Text that a case's cause must contain."""
    limit: int | None
