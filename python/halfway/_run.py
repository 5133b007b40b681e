"""From a command's options to its typed result."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any, TypeVar

from halfway._cases import Cases, CorpusFile, TemporaryCorpus
from halfway._errors import Error, Interrupted, OptionError
from halfway._job import Job
from halfway._record import Result
from halfway.results import Search

R = TypeVar("R", bound=Result)
S = TypeVar("S", bound=Search)


def run(kind: type[R], command: str, options: Mapping[str, Any]) -> R:
    """Runs a command whose outcome is JSON."""
    job = Job(command, options)
    try:
        job.finish()
    except Interrupted as interruption:
        interruption.result = kind(json.loads(job.data), job.text, job.notices) if job.data else None
        raise
    return kind(json.loads(job.data), job.text, job.notices)


def search(kind: type[S], command: str, options: Mapping[str, Any]) -> S:
    """Runs a search. However it ends, what it found is at hand as `cases`."""
    output = options.get("output")
    if not isinstance(output, str | os.PathLike | None):
        raise OptionError("`output` is the path of a corpus")
    file = TemporaryCorpus() if output is None else CorpusFile(output)
    before = file.version()
    try:
        result = run(kind, command, {**options, "temporary": os.fspath(file) if output is None else None})
    except Error as error:
        # A file that the search has not touched holds another's cases.
        error.cases = Cases(file.sealed()) if file.version() not in (before, ()) else None
        raise
    except Interrupted as interruption:
        if isinstance(interruption.result, Search):
            interruption.result.cases = Cases(file.sealed())
        raise
    result.cases = Cases(file.sealed())
    return result


def document(command: str, options: Mapping[str, Any]) -> Any:
    """Runs a command that writes a document. Without `output`, it gives that: as text, unless it is a .npy file."""
    job = Job(command, options)
    job.finish()
    if options.get("output") is not None:
        return None
    return job.data if options.get("form") == "npy" else job.data.decode()
