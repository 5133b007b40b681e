"""What a command raises. A message may name an option as the command line does: `--max-ulp` is `max_ulp`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from halfway._cases import Cases
    from halfway._record import Result


class Error(Exception):
    """Why a command gave no result. It prints as the cause and a remedy."""

    cases: Cases | None = None
    """What a search had found until it failed."""


class RequestError(Error, ValueError):
    """The options do not fit together, or ask for what the command cannot do."""


class OptionError(RequestError, TypeError):
    """An option is unknown, missing or of the wrong type."""


class KernelError(Error):
    """A kernel or a spec cannot be read, or a device's model cannot run it."""


class DeviceError(Error):
    """A device is unknown or cannot be opened, or its code crashed, hung or gave a bad reply."""


class CallableError(DeviceError):
    """The function under test raised `__cause__`, or returned the wrong shape or dtype."""

    input: tuple[Any, ...] | None = None
    """One value for each argument, on which it fails alone; None if bisecting the batch found none."""


class InputError(Error, ValueError):
    """A range, a value, an array or a row of vectors is malformed."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class CorpusError(Error):
    """A corpus is damaged, is of another search, or lacks what the command needs."""


class UndecidedError(Error):
    """The oracle could not settle a result that was asked for."""


class UndefinedError(Error):
    """C gives the kernel no value on an input that was asked for."""


class SearchError(Error):
    """A search could not start or go on."""


class InternalError(Error):
    """A bug in halfway."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C. It is no `Error`, so that `except Exception` lets it through."""

    result: Result | None = None
    """What a search or a proof had so far."""


class HalfwayWarning(UserWarning):
    """The result may not be the one that was meant."""


BY_KIND: dict[str, type[Error]] = {
    "Request": RequestError,
    "Kernel": KernelError,
    "Device": DeviceError,
    "Input": InputError,
    "File": FileError,
    "Corpus": CorpusError,
    "Undecided": UndecidedError,
    "Undefined": UndefinedError,
    "Search": SearchError,
    "Internal": InternalError,
}
