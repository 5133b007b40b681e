"""What the commands return. The attributes are the keys of `--json`, which the manual explains.

A bit pattern is text such as "0x3C00", which `explain` and `ranges` take. `cases` has the same values as arrays.
"""

from __future__ import annotations

import html
import os
from typing import Any, Literal

from halfway._cases import Cases
from halfway._job import Job
from halfway._record import Record, Result


class Case(Record):
    """An input, the kernel's result, and the right one."""

    inputs: list[str]
    got: str
    want: str
    exceptions: dict[str, Any] | None
    got_flags: str | None
    want_flags: str | None


class Breakdown(Record):
    """Counts of disagreements, in three sets of buckets. The third is `breakdown["class"]`."""

    ulp: dict[str, int]
    sign: dict[str, int]


class Lift(Record):
    """How much of some machine code was read."""

    operations: int
    unread: list[str]
    native_calls: int


class _Grounded(Result):
    evidence: Literal["measured", "emulated", "documented", "hypothesis"]
    assumptions: list[str]


class _Compared(_Grounded):
    kernel: str
    on: str
    against: str
    against_kernel: str | None
    spec: str | None
    round: str | None
    overflow: str | None
    nan_bits: bool
    exceptions: Any
    tolerance: dict[str, float] | None
    lift: Lift | None


class _Counted(Result):
    complete: bool
    inputs: int
    evaluated: int
    disagreements: int
    nonfinite: int
    undecided: int
    undefined: int
    max_ulp: float | None
    worst: Case | None
    examples: list[Case]
    stored: int
    seconds: float


class _Findings(_Compared, _Counted):
    answer: Literal["found", "none-exists", "none-found"]
    first_undecided: list[str] | None
    first_undefined: list[str] | None
    breakdown: Breakdown
    domain: list[str]


class Search(Result):
    """The result of a search. In a notebook it shows its report, with the plot of the errors."""

    cases: Cases
    seconds: float
    interrupted: bool
    shard: str | None

    def __fspath__(self) -> str:
        """Its corpus, so that it serves wherever a command takes one."""
        return os.fspath(self.cases)

    def _repr_html_(self) -> str:
        job = Job("report", {"corpus": os.fspath(self), "progress": False})
        job.finish()
        frame = f'<iframe sandbox srcdoc="{html.escape(job.data.decode())}" style="width:100%;height:48em;border:0">'
        return f"{super()._repr_html_()}{self.cases._repr_html_()}{frame}</iframe>"


class Sweep(Search, _Findings):
    """What `sweep` found. With `count_only`, `max_ulp`, `worst`, `examples` and `stored` are None."""

    engine: str
    reductions: list[str]


class FirstFailure(Record):
    """The first failing candidate of a hunt."""

    candidate: int
    generator: str


class Cause(Record):
    """A group of a hunt's findings."""

    cause: str
    findings: int
    example: Case | None


class Generator(Record):
    """What one generator of a hunt made and found."""

    name: str
    candidates: int
    findings: int


class Hunt(Search, _Findings):
    """What `hunt` found."""

    seed: int
    candidates: int
    first_failure: FirstFailure | None
    causes: list[Cause]
    generators: list[Generator]


class HardCase(Record):
    """An input, and how hard it is to round. With two variables it has `inputs` in place of `input`."""

    input: str
    inputs: list[str] | None
    bits: int | None
    near: Literal["number", "midpoint"]


class Flood(Record):
    """Successive inputs whose hard cases are counted and not listed."""

    first: str
    last: str
    count: int
    cause: str


class Hard(Search, _Grounded):
    """What `hard` found."""

    spec: str
    format: str
    bits: int
    domain: list[str]
    method: str
    engine: str
    inputs: int
    complete: bool
    count: int
    hardest: HardCase | None
    exact_count: int
    exact: list[HardCase]
    overflow: int
    not_finite: int
    undecided_count: int
    undecided: list[dict[str, str]]
    undecided_second: dict[str, str] | None
    floods: list[Flood] | None
    flood_count: int | None
    binades: list[HardCase] | None
    precision: dict[str, int] | None
    progressions: dict[str, float] | None

    def __init__(self, data: dict[str, Any], text: str, notices: list[str]) -> None:
        # The cases are arrays here, and `to_dict` leaves them out.
        del data["cases"]
        super().__init__(data, text, notices)


class Bounds(Record):
    """Bounds on the largest error."""

    upper: float | None
    lower: float
    upper_ulp: float | None
    lower_ulp: float | None
    worst: Case | None
    method: str
    misrounded: int | None
    exceptions: list[Case] | None
    misrounded_at: Case | None


class Scaling(Bounds):
    """A bound that holds, by scaling, far beyond the domain on which it was proved."""

    base: list[str]
    conditions: list[str]
    covers_domain: bool
    broken_at: Case | None


class Proof(Bounds, _Compared):
    """What `prove` found."""

    verdict: Literal["proved", "refuted", "unknown"]
    result: str | None
    domain: list[str]
    where: list[str]
    measure: str
    claim: float | None
    reason: str | None
    without_subnormals: Bounds | None
    subdomains: int
    scaling: Scaling | None
    seconds: float


class ExactValue(Record):
    """An exact value among the numbers of a format."""

    value: str
    below: str | None
    above: str | None
    midpoint: str | None
    bits: str | None


class Step(Record):
    """One operation of a kernel, on one input."""

    line: int | None
    header: str | None
    source: str | None
    operation: str
    remark: str | None
    type: str
    operands: list[str]
    result: str
    flags: int
    exact: ExactValue | None
    at_fault: bool
    terms: list[dict[str, str]] | None


class Explanation(_Compared):
    """What `explain` found."""

    inputs: list[str]
    got: str
    want: str | None
    agree: bool | None
    explanation: str
    cause: str | None
    line: int | None
    header: str | None
    exact: ExactValue | None
    ulp_error: float | None
    steps: list[Step] | None
    reference_steps: list[Step] | None


class Check(_Compared, _Counted):
    """What `check` found. It has passed if `disagreements` is 0 and it is `complete`."""

    file: str
    skipped: int
    flags_compared: int
    flag_disagreements: int
    example_lines: list[int]


class Fit(Record):
    """How well a device reproduces recorded results."""

    device: str
    matches: int
    disagreements: int
    flag_matches: int | None
    nan_bit_matches: int
    evidence: str


class Probe(Record):
    """An input that tells devices apart, and what each group of them gives."""

    inputs: list[str]
    results: list[dict[str, Any]]


class Identification(_Grounded):
    """What `identify` found."""

    kernel: str
    file: str
    inputs: int
    nan_bits: bool
    reproduced: bool
    leaders: list[str]
    devices: list[Fit]
    distinguishing: list[Probe]


class SuiteRow(Record):
    """One function of a suite."""

    name: str
    on: str
    method: str
    claim: dict[str, float]
    status: Literal["passed", "failed", "regressed", "error", "undecided"]
    reason: str | None
    max_ulp: float | None
    upper_ulp: float | None
    baseline_ulp: float | None
    worst: Case | None
    inputs: int | None
    nonfinite: int
    seconds: float


class Suite(Result):
    """What `suite` found."""

    file: str
    passed: bool
    interrupted: bool
    functions: list[SuiteRow]
    seconds: float


class DeviceEntry(Record):
    """A device of the catalogue."""

    name: str
    description: str
    real: bool
    evidence: str
    options: list[dict[str, str]]


class Devices(_Grounded):
    """The catalogue of devices."""

    devices: list[DeviceEntry]


class KernelEntry(Record):
    """A built-in kernel."""

    name: str
    description: str
    signature: str
    spec: str | None
    source: str


class Kernels(_Grounded):
    """The built-in kernels."""

    kernels: list[KernelEntry]


class Info(_Findings):
    """What a corpus holds. One of hard cases has `found` in place of the counts of disagreements."""

    method: str
    version: str
    command: list[str]
    source: str | None
    signature: str
    settings: dict[str, str]
    remarks: dict[str, str]
    counters: dict[str, int]
    found: int | None
    floods: list[Flood] | None
    flood_count: int | None
    binades: list[HardCase] | None
    precision: dict[str, int] | None
    closed: bool
    shards: list[dict[str, Any]]
    missing: list[str]
    unfinished: list[str]
    keep: int | None
    columns: list[str]
    bytes: int
    blocks: int
    format_version: int


class Verification(_Grounded):
    """What `corpus.verify` found."""

    intact: bool
    complete: bool
    closed: bool
    intact_blocks: int
    intact_cases: int
    damage: list[dict[str, Any]]
    salvaged: int | None


class Change(Record):
    """A case that two corpora do not share."""

    first: Case | None
    second: Case | None


class Diff(_Grounded):
    """What `corpus.diff` found."""

    identical: bool
    same: int
    changed: int
    only_first: int
    only_second: int
    differences: list[str]
    caveats: list[str]
    examples: list[Change]


class Minimized(_Grounded):
    """What `corpus.minimize` chose."""

    cases: int
    stored: int
    smallest: bool
    vectors: list[dict[str, Any]]
    faults: list[dict[str, Any]]
