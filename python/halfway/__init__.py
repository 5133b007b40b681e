"""Finds, explains and bounds the inputs on which floating-point code gives the wrong bits.

    >>> import halfway, numpy
    >>> halfway.sweep(numpy.sqrt, signature="f16(f16 x)", spec="sqrt(x)").answer
    'none-exists'

Each command of the `halfway` program is a function here, or in `halfway.corpus`. Its keywords are the options, which
`halfway.options` lists, and its result has the keys of `--json` as attributes.
"""

from halfway import corpus, options, results, testing
from halfway._arrays import evaluate, matmul, vectors
from halfway._cases import Cases
from halfway._commands import (
    check,
    devices,
    explain,
    export,
    hard,
    hunt,
    identify,
    kernels,
    prove,
    report,
    start_suite,
    suite,
    sweep,
)
from halfway._errors import (
    CallableError,
    CorpusError,
    DeviceError,
    Error,
    FileError,
    HalfwayWarning,
    InputError,
    InternalError,
    Interrupted,
    KernelError,
    OptionError,
    RequestError,
    SearchError,
    UndecidedError,
    UndefinedError,
)
from halfway._native import VERSION
from halfway.corpus import open as open  # Left out of `__all__`, so that `import *` keeps the built-in one.
from halfway.options import Source

__version__ = VERSION

__all__ = [
    "CallableError",
    "Cases",
    "CorpusError",
    "DeviceError",
    "Error",
    "FileError",
    "HalfwayWarning",
    "InputError",
    "InternalError",
    "Interrupted",
    "KernelError",
    "OptionError",
    "RequestError",
    "SearchError",
    "Source",
    "UndecidedError",
    "UndefinedError",
    "check",
    "corpus",
    "devices",
    "evaluate",
    "explain",
    "export",
    "hard",
    "hunt",
    "identify",
    "kernels",
    "matmul",
    "options",
    "prove",
    "report",
    "results",
    "start_suite",
    "suite",
    "sweep",
    "testing",
    "vectors",
]
