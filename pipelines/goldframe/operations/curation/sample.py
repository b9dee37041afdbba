"""``dataset sample``."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Unpack

import polars as pl

from goldframe.errors import UsageError
from goldframe.io.text import counted
from goldframe.loading.sources import read
from goldframe.model.options import Destination, Reading, Sources
from goldframe.model.outcome import Block, Line, Outcome
from goldframe.model.projection import EVERYTHING
from goldframe.operations.curation.places import file_for
from goldframe.operations.curation.sampling import draws, values_of
from goldframe.writing.cases import write_cases


@dataclass(frozen=True)
class Sample(Outcome):
    path: str
    items: int
    of: int

    def describe(self) -> Iterator[Block]:
        yield Line(f"Sampled {self.items} of {counted(self.of, 'case')}: {self.path}", "good")


def sample(
    source: Sources,
    output: Destination,
    *,
    n: int,
    by: str | None = None,
    seed: int = 0,
    to: str | None = None,
    allow_loss: bool = False,
    force: bool = False,
    **reading: Unpack[Reading],
) -> Sample:
    """Writes ``n`` cases, chosen by a hash of their ids: with ``by``, one of each stratum, then in proportion."""
    if n < 1:
        raise UsageError(f"-n is {n}, and must be at least 1.")
    tables = read(source, EVERYTHING, reading)
    # Salted, or a sample would be the very cases that a split with the same seed puts first.
    draw = draws("sample:" + tables.cases["case_id"], seed)
    cases = tables.cases.select("source", "case_id", draw, stratum=values_of(tables, by)).sort("draw", "source")
    # Seats go to the strata as in Webster's method, after a first seat for each, the largest first.
    seat, size = pl.int_range(pl.len()).over("stratum"), pl.len().over("stratum")
    chosen = cases.sort(seat > 0, (seat + 0.5) / size, "draw", maintain_order=True).head(n)
    written = write_cases(tables.keep(chosen), file_for(tables, output, to), to=to, force=force, allow_loss=allow_loss)
    return Sample(written.path, written.count, cases.height)
