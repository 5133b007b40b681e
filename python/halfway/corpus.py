"""The commands that work on corpora. A corpus is a path or a search's result. None of them runs a real device."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from halfway import results
from halfway._cases import Cases, CorpusFile
from halfway._errors import OptionError
from halfway._run import run
from halfway.options import FilterOptions, Path

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["diff", "info", "list", "merge", "minimize", "open", "verify"]


def open(corpus: Path, **filters: Unpack[FilterOptions]) -> Cases:
    """The cases of a corpus, as arrays.

        for batch in halfway.open("found.hwc", min_ulp=1).batches():
            print(batch["ulp"].max())

    `halfway.options.FilterOptions` has the filters.
    """
    if not isinstance(corpus, str | os.PathLike):
        raise OptionError(f"a corpus is a path or a search's result, not a {type(corpus).__name__}")
    source = corpus.cases if isinstance(corpus, results.Search) else corpus
    cases = source._filtered(filters) if isinstance(source, Cases) else Cases(CorpusFile(source), filters)
    # A bad file or filter shows now.
    _ = cases.dtype
    return cases


list = open


def info(corpus: Path) -> results.Info:
    """Says what a corpus holds: the search, its counts, and how far it came."""
    return run(results.Info, "info", {"corpus": corpus})


def verify(corpus: Path, *, salvage: Path | None = None, force: bool = False) -> results.Verification:
    """Checks every byte of a corpus. `salvage` is a new one for what is intact, which `force` may overwrite."""
    return run(results.Verification, "verify", {"corpus": corpus, "salvage": salvage, "force": force})


def merge(corpora: Sequence[Path], output: Path, *, force: bool = False) -> results.Info:
    """Joins the shards of one search. The result names any that are `missing` or `unfinished`."""
    return run(results.Info, "merge", {"corpora": corpora, "output": output, "force": force})


def diff(first: Path, second: Path, *, limit: int = 20) -> results.Diff:
    """Counts the cases that two corpora do not share, and lists the first `limit` of them."""
    return run(results.Diff, "diff", {"first": first, "second": second, "limit": limit})


def minimize(
    corpora: Path | Sequence[Path], *, output: Path | None = None, function: str | None = None, force: bool = False
) -> results.Minimized:
    """Picks the fewest vectors that expose every cause and every faulty model in the corpora."""
    options = {"corpora": corpora, "output": output, "function": function, "force": force}
    return run(results.Minimized, "minimize", options)
