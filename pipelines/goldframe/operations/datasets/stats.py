"""Summarises a dataset, or hands a run to the leaderboard."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

from goldframe.loading.sources import read
from goldframe.model.options import Reading, Sources
from goldframe.model.outcome import Block, Grid, Line, Outcome
from goldframe.model.projection import Projection
from goldframe.model.tables import Tables
from goldframe.operations.datasets import leaderboard
from goldframe.operations.datasets.confusion import CONFUSION_COLUMNS, confusion_matrices
from goldframe.operations.datasets.pass_k import PASS_K_COLUMNS, estimate_pass_k
from goldframe.sql.database import Database
from goldframe.sql.files import sql_beside
from goldframe.sql.selection import metadata_keys

_sql = sql_beside(__file__)

_PARTS = frozenset({"expected", "cases.metadata", "cases.extra"})
_BINS = 10
_BARS = " ▁▂▃▄▅▆▇█"
_SHOWN_ROWS = 50


@dataclass(frozen=True)
class ScoreRange:
    """The least, mean and greatest of ``count`` expected scores."""

    min: float
    avg: float
    max: float
    count: int


@dataclass(frozen=True)
class SliceStats:
    """The expected scores of the cases that share a tag or a value. None stands for the cases without one."""

    value: str | None
    items: int
    dimensions: dict[str, ScoreRange]


@dataclass(frozen=True)
class Stats(Outcome):
    """The statistics of a dataset: its expected scores by dimension, its metadata keys, and its slices."""

    name: str
    type: str
    items: int
    items_with_expected: int
    avg_contexts: float | None
    avg_tool_calls: float | None
    dimensions: dict[str, ScoreRange]
    histograms: dict[str, list[int]]
    metadata_keys: dict[str, int]
    by: str | None
    slices: Sequence[SliceStats]

    def describe(self) -> Iterator[Block]:
        yield Line(f"{self.name}  |  {self.type}", "title")
        yield Line(f"Items: {self.items}")
        yield Line(f"Items with expected scores: {self.items_with_expected}")
        if self.avg_contexts is not None:
            yield Line(f"Avg contexts per item: {self.avg_contexts:.1f}")
        if self.avg_tool_calls is not None:
            yield Line(f"Avg tool calls per run: {self.avg_tool_calls:.1f}")
        figures = ("Min", "Avg", "Max", "Count")
        rows: list[Sequence[object]] = [
            (name, f"{s.min:.2f}", f"{s.avg:.2f}", f"{s.max:.2f}", s.count, _bars(self.histograms[name]))
            for name, s in self.dimensions.items()
        ]
        yield from _bounded(Grid(("Dimension", *figures, "Histogram"), rows, "Expected Score Statistics", figures))
        yield from _bounded(Grid(("Key", "Count"), list(self.metadata_keys.items()), "Metadata Keys", ("Count",)))
        rows = [
            (each.value or "(none)", each.items, *(_mean(each.dimensions.get(name)) for name in self.dimensions))
            for each in self.slices
        ]
        columns = ("Items", *self.dimensions)
        yield from _bounded(Grid((str(self.by), *columns), rows, f"Mean expected score (count) by {self.by}", columns))


def stats(
    source: Sources,
    *,
    by: str | None = None,
    pass_k: int | None = None,
    confusion: bool = False,
    **reading: Unpack[Reading],
) -> Stats | leaderboard.Leaderboard:
    """Summarises a dataset's expected scores and metadata, or ranks the models of a run.

    Args:
        source: A file, folder, glob or snapshot, or data in memory, as for ``load``.
        by: A metadata key, or ``tags``, by which to slice the figures.
        pass_k: Also estimate the chance that any, and that all, of this many attempts pass.
        confusion: Also count outputs against references, with precision, recall and F1.
        **reading: How the source is read, as for ``load``.

    Returns:
        ``Stats`` for a dataset. ``Leaderboard`` for results or traces, and with ``pass_k`` or ``confusion``.

    Raises:
        SourceError: The source cannot be read, or lacks what ``pass_k`` or ``confusion`` needs.
        UsageError: No case has the key ``by``, or ``pass_k`` attempts.
    """
    optional = (({"cases.tags"}, by), (PASS_K_COLUMNS, pass_k), (CONFUSION_COLUMNS, confusion))
    parts = _PARTS.union(leaderboard.COLUMNS, *(columns for columns, is_asked in optional if is_asked))
    tables = read(source, Projection(parts, ids_only=True), reading)
    if pass_k is None and not confusion:
        is_dataset = all(header.holds == "cases" for header in tables.headers)
        return _of_dataset(tables, by) if is_dataset else leaderboard.leaderboard(tables, by)
    with Database(tables.parts) as database:
        estimates = [] if pass_k is None else estimate_pass_k(database, pass_k)
        matrices = confusion_matrices(database) if confusion else []
    return replace(leaderboard.leaderboard(tables, by), pass_k=estimates, confusion=matrices)


def _of_dataset(tables: Tables, by: str | None) -> Stats:
    first = tables.headers[0]
    with Database(tables.parts) as database:
        keys = metadata_keys(database, by)
        (totals,) = database.rows(_sql("dataset_totals"), type=tables.type)
        spreads = database.run(
            _sql("expected_spread"), low=first.scale_min, high=first.scale_max, bins=_BINS
        ).fetchall()
        with_expected = max((count for *_, count, _ in spreads), default=0)
        if with_expected < totals["items"]:  # Otherwise one dimension covers them all, which spares a slow count.
            ((with_expected,),) = database.run(_sql("expected_cases")).fetchall()
        slices = database.run(_sql("expected_slices"), by=by).fetchall() if by else []
    return Stats(
        tables.name,
        tables.type,
        **totals,
        items_with_expected=with_expected,
        dimensions={name: ScoreRange(*figures) for name, *figures, _ in spreads},
        histograms={name: [bins.get(index, 0) for index in range(_BINS)] for name, *_, bins in spreads},
        metadata_keys=keys,
        by=by,
        slices=[SliceStats(value, items, _spreads(dimensions)) for value, items, dimensions in slices],
    )


def _spreads(dimensions: dict[str, Any] | None) -> dict[str, ScoreRange]:
    return {name: ScoreRange(**figures) for name, figures in sorted((dimensions or {}).items())}


def _mean(spread: ScoreRange | None) -> str:
    return "" if spread is None else f"{spread.avg:.2f} ({spread.count})"


def _bars(counts: list[int]) -> str:
    return "".join(_BARS[math.ceil(count / max(counts) * (len(_BARS) - 1))] for count in counts).replace(" ", "·")


def _bounded(grid: Grid) -> Iterator[Block]:
    if grid.rows:
        yield replace(grid, rows=grid.rows[:_SHOWN_ROWS])
    if len(grid.rows) > _SHOWN_ROWS:
        yield Line(f"{len(grid.rows) - _SHOWN_ROWS} more rows are in --json.", "dim")
