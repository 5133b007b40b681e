"""The cases of a corpus, as arrays."""

from __future__ import annotations

import html
import json
import numbers
import os
import pathlib
import shutil
import tempfile
import weakref
from collections.abc import Generator, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from halfway._dtypes import Array, structured
from halfway._errors import CorpusError, RequestError
from halfway._job import Job

_SHOWN_ROWS = 10


class CorpusFile:
    """A corpus at a path that the user chose."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = os.path.abspath(path)
        self._version: tuple[int, ...] | None = None

    def sealed(self) -> CorpusFile:
        """Notes what the file holds now, so that another search's cases are never taken for these."""
        self._version = self.version()
        return self

    def version(self) -> tuple[int, ...]:
        """What changes whenever the file does. It is empty if there is no file."""
        try:
            status = os.stat(self._path)
        except OSError:
            return ()
        return status.st_ino, status.st_size, status.st_mtime_ns

    def __fspath__(self) -> str:
        if self._version not in (None, self.version()):
            raise CorpusError(f"{self._path} has changed since this search wrote it; read it with halfway.open")
        return self._path


class TemporaryCorpus(CorpusFile):
    """A corpus that lasts as long as this object."""

    def __init__(self, contents: bytes | None = None) -> None:
        folder = pathlib.Path(tempfile.mkdtemp(prefix="halfway-"))
        super().__init__(folder / "cases.hwc")
        weakref.finalize(self, _remove, folder, os.getpid())
        if contents is not None:
            pathlib.Path(self).write_bytes(contents)

    def __reduce__(self) -> tuple[Any, ...]:
        return TemporaryCorpus, (pathlib.Path(self).read_bytes(),)


def _remove(folder: pathlib.Path, owner: int) -> None:
    # A forked process shares its parent's files.
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


class Cases:
    """The cases of a corpus, in bit-pattern order. They are read when they are needed.

    They index and iterate as the structured array of `to_numpy` does. Its columns:

    - one for each argument, by its name
    - `got` and `want`: the kernel's result, and the right one
    - `ulp`: the error. It is inf where a side is not finite, and NaN where the oracle cannot settle it
    - for hard cases, `want`, `bits` (inf for a value on the boundary) and `midpoint`
    - `flags`, if the corpus stores the right result's
    """

    def __init__(self, file: CorpusFile, filters: Mapping[str, Any] | None = None) -> None:
        self._file = file
        self._filters = {name: value for name, value in (filters or {}).items() if value is not None}

    def to_numpy(self, *, bits: bool = False, ulp: bool = True) -> Array:
        """All of them as one structured array.

        With `bits`, values are unsigned integers that hold their bit patterns. So are those of a format whose dtype
        is not installed. Without `ulp`, no time goes into working the errors out.
        """
        return np.concatenate(list(self._read(1 << 16, bits, ulp)))

    def batches(self, size: int = 1 << 16, *, bits: bool = False, ulp: bool = True) -> Iterator[Array]:
        """Arrays as `to_numpy` gives them, each of at most `size` rows. Only a few are in memory at a time."""
        return (batch for batch in self._read(size, bits, ulp) if len(batch))

    def _read(self, size: int, bits: bool, ulp: bool) -> Generator[Array, None, None]:
        job = Job("open", {**self._filters, "corpus": os.fspath(self._file), "size": size, "ulp": ulp})
        for batch in job.batches():
            yield structured(batch, bits)

    @cached_property
    def _all(self) -> Array:
        table = self.to_numpy()
        table.flags.writeable = False
        return table

    @cached_property
    def _totals(self) -> tuple[int, int]:
        job = Job("info", {"corpus": os.fspath(self._file)})
        job.finish()
        info = json.loads(job.data)
        return info["stored"], info.get("disagreements", info.get("found"))

    @property
    def found(self) -> int:
        """How many cases the search found. It may have kept fewer: see the option `keep`."""
        return self._totals[1]

    @property
    def dtype(self) -> np.dtype[Any]:
        """The columns."""
        return self._first(0).dtype

    def _first(self, count: int) -> Array:
        limit = self._filters.get("limit", count)
        # A limit that is no count is passed on, to be refused.
        fewer = not isinstance(limit, numbers.Integral) or int(limit) < count
        return Cases(self._file, {**self._filters, "limit": limit if fewer else count}).to_numpy()

    def _filtered(self, filters: Mapping[str, Any]) -> Cases:
        if self._filters:
            raise RequestError("these cases are filtered already; open the corpus with all the filters at once")
        return Cases(self._file, filters)

    @property
    def cases(self) -> Cases:
        """Itself, so that an open corpus serves where a result does."""
        return self

    def __fspath__(self) -> str:
        """The corpus, for the commands that take one."""
        if self._filters:
            raise RequestError("a command takes a whole corpus; open it with no filter, or give its path")
        return os.fspath(self._file)

    def __len__(self) -> int:
        return sum(map(len, self.batches(ulp=False))) if self._filters else self._totals[0]

    def __getitem__(self, key: Any) -> Any:
        return self._all[key]

    def __iter__(self) -> Iterator[Any]:
        return (row for batch in self.batches() for row in batch)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._all, dtype) if copy else np.asarray(self._all, dtype)

    def __repr__(self) -> str:
        return f"<{len(self):,} of {self.found:,} cases: {', '.join(self.dtype.names or ())}>"

    def _repr_html_(self) -> str:
        first = self._first(_SHOWN_ROWS)
        names = first.dtype.names or ()
        heading = "".join(f"<th>{html.escape(name)}</th>" for name in names)
        rows = ["".join(f"<td>{html.escape(str(row[name]))}</td>" for name in names) for row in first]
        body = "".join(f"<tr>{row}</tr>" for row in [heading, *rows])
        return (
            f"<table>{body}</table><p>{len(first)} shown, of {len(self):,} that are kept and {self.found:,} found</p>"
        )
