"""Reads a history's scores out of the five tables, as one matrix of cases by runs for each dimension."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import polars as pl
from numpy.typing import NDArray

from goldframe.errors import SourceError, UsageError, suggest
from goldframe.operations.history.runs import DatedRun
from goldframe.sql.database import Database
from goldframe.sql.files import sql_beside

_sql = sql_beside(__file__)

# A row for each case and a column for each run, with NaN where there is no score.
Matrix = NDArray[np.float64]

_MAX_CELLS = 50_000_000


@dataclass(frozen=True)
class AttemptScores:
    """The scores of one dimension. ``cells`` gives the place of each in a flattened matrix of this ``shape``."""

    cells: NDArray[np.int64]
    scores: NDArray[np.float64]
    shape: tuple[int, int]

    def mean(self, values: NDArray[np.float64] | NDArray[np.bool_]) -> Matrix:
        """Averages one value for each attempt over the attempts of each case and run."""
        size = self.shape[0] * self.shape[1]
        with np.errstate(invalid="ignore"):
            means = np.bincount(self.cells, values, size) / np.bincount(self.cells, minlength=size)
        return means.reshape(self.shape)


@dataclass(frozen=True)
class Slice:
    """The cases, by number, that have a tag or one value of a metadata key. The whole suite has no ``key``."""

    key: str | None
    name: str
    members: Sequence[int]


def first_results(database: Database) -> dict[str, datetime]:
    """When each source's first result began, where it says."""
    rows = database.run(_sql("first_results")).fetchall()
    return {source: datetime.fromtimestamp(seconds, UTC) for source, seconds in rows}


class HistoryQueries:
    """Numbers the runs and cases once, in temporary tables that the other queries read."""

    def __init__(self, database: Database, runs: Sequence[DatedRun]) -> None:
        self._database = database
        numbered = pl.DataFrame({"source": [run.header.source for run in runs], "model": [run.model for run in runs]})
        database.register("numbered", numbered.with_row_index("run"))
        database.run("create temp table runs as from numbered")
        self.cases = database.frame(_sql("cases"))
        database.register("followed", self.cases.with_row_index("number"))
        names = [name for (name,) in database.run(_sql("dimensions")).fetchall()]
        self.dimensions: list[str] = sorted(names, key=lambda name: name == "overall")
        self._shape = (self.cases.height, len(runs))
        if self.dimensions and self.cases.height * len(runs) > _MAX_CELLS:
            raise SourceError(
                f"{len(runs):,} runs with {self.cases.height:,} different cases are too many to follow: the limit is "
                f"{_MAX_CELLS:,} for runs times cases. Give fewer runs."
            )

    def attempts(self, dimension: str) -> AttemptScores:
        rows = self._database.frame(_sql("attempts"), dimension=dimension)
        cells = rows["number"].cast(pl.Int64) * self._shape[1] + rows["run"]
        return AttemptScores(cells.to_numpy(), rows["score"].to_numpy(), self._shape)

    def crashes(self) -> NDArray[np.bool_]:
        """Marks the cases and runs in which an attempt failed."""
        rows = self._database.frame(_sql("crashes"))
        has_crashed = np.zeros(self._shape, bool)
        has_crashed[rows["number"].to_numpy(), rows["run"].to_numpy()] = True
        return has_crashed

    def totals(self) -> list[tuple[int, int, int, float | None, float | None]]:
        """For each run: its results, how many failed or are unscored, their cost and their median latency."""
        return self._database.run(_sql("totals")).fetchall()

    def slices(self, key: str) -> list[Slice]:
        found = [Slice(key, *row) for row in self._database.run(_sql("slices"), key=key).fetchall()]
        if not found and key != "tags":
            rows = self._database.run("select distinct unnest(json_keys(metadata)) from followed order by 1").fetchall()
            raise UsageError(f"No case has the metadata key '{key}'. {suggest(key, [name for (name,) in rows])}")
        return found
