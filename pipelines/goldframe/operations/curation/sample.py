"""Takes a repeatable sample of a dataset."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Unpack

import polars as pl

from goldframe.errors import UsageError
from goldframe.io.text import counted
from goldframe.model.options import Destination, Reading, Sources
from goldframe.model.outcome import Block, Line, Outcome
from goldframe.model.tables import Tables
from goldframe.operations.curation.columns import mask_of, per_case
from goldframe.operations.curation.paths import file_for
from goldframe.operations.curation.sampling import draws, values_of
from goldframe.operations.curation.subsets import Subset, columns_for, read_population
from goldframe.writing.cases import write_cases


@dataclass(frozen=True)
class Sample(Outcome):
    """What ``sample`` chose.

    Attributes:
        path: The file that was written, if any.
        items: The number of cases chosen.
        of: The number of cases in the source.
    """

    path: str | None
    items: int
    of: int
    _subset: Subset = field(repr=False, compare=False)

    @property
    def tables(self) -> Tables:
        """The cases chosen, in the source's order."""
        return self._subset.tables

    def to_json(self) -> Any:
        return {"path": self.path, "items": self.items, "of": self.of}

    def describe(self) -> Iterator[Block]:
        end = f": {self.path}" if self.path else "."
        yield Line(f"Sampled {self.items} of {counted(self.of, 'case')}{end}", "good")


def sample(
    source: Sources,
    output: Destination | None = None,
    *,
    n: int,
    by: str | None = None,
    seed: int = 0,
    to: str | None = None,
    allow_loss: bool = False,
    force: bool = False,
    **reading: Unpack[Reading],
) -> Sample:
    """Chooses ``n`` cases by a hash of their ids, so that the same seed gives the same sample in any order.

    Args:
        source: Paths, frames, tables or outcomes.
        output: The file to write the sample to. Without it, nothing is written.
        n: How many cases to take. A smaller source is taken whole.
        by: A metadata key, or ``tags``. Each of its values gets one case, and the rest are shared in proportion.
        seed: Another seed gives another sample.
        to: The output's format, if it is not the source's own or the one that its extension names.
        allow_loss: Write even if the format cannot hold everything.
        force: Replace an output that was edited, or that goldframe did not write.
        **reading: How to read the source, as in ``load``.

    Returns:
        The chosen cases as ``tables``, and their number.

    Raises:
        SourceError: The source cannot be read.
        OutputError: The output would lose something, or may not be replaced.
    """
    if n < 1:
        raise UsageError(f"-n is {n}, and must be at least 1.")
    population = read_population(source, ["case_id", *columns_for(by)], output, to, reading)
    tables = population.tables
    cases = per_case(tables, ["case_id"], lambda batch: draws(batch["case_id"], "sample", seed).to_frame())
    if by is None:
        chosen = cases.bottom_k(min(n, cases.height), by=["draw", "row"])
    else:
        cases = cases.with_columns(stratum=values_of(tables, by).hash()).sort("draw", "row")
        # Seats go to the strata as in Webster's method, after a first seat for each, the largest first.
        seat, size = pl.int_range(pl.len()).over("stratum"), pl.len().over("stratum")
        chosen = cases.bottom_k(min(n, cases.height), by=[seat > 0, (seat + 0.5) / size, "draw", "row"])
    subset = Subset(population, mask_of(tables, chosen["row"]))
    path = None if output is None else file_for(tables, output, to)
    if path is not None:
        write_cases(subset.to_write(path, to), path, to=to, force=force, allow_loss=allow_loss)
    return Sample(path, chosen.height, cases.height, subset)
