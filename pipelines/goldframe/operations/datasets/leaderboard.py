"""Summarises a report or traces: how each model scored, and what it cost."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from goldframe.io.text import counted
from goldframe.model.outcome import Block, Grid, Line, Outcome
from goldframe.model.tables import Tables
from goldframe.operations.datasets.confusion import Confusion, describe_confusions
from goldframe.operations.datasets.pass_k import PassK, describe_pass_k
from goldframe.sql.database import Database
from goldframe.sql.files import sql_beside
from goldframe.sql.selection import metadata_keys

_sql = sql_beside(__file__)

COLUMNS = frozenset({"results.overall", "results.cost_usd", "results.latency_ms", "scores.score"})

_SHOWN_ROWS = 60
_SHOWN_DIMENSIONS = 20
_DIMENSIONS_PER_GRID = 4


@dataclass(frozen=True)
class Mean:
    """A model's mean over the ``n`` cases that have a score. ``left_out`` counts the model's other cases."""

    n: int
    left_out: int
    mean: float | None = None
    stderr: float | None = None
    min: float | None = None
    max: float | None = None


@dataclass(frozen=True)
class Standing:
    """How one model of one source did. ``results``, ``failed``, ``unscored`` and ``costed`` count attempts."""

    source: str
    model: str
    slice: str | None
    cases: int
    results: int
    failed: int
    unscored: int
    cost_usd: float | None
    costed: int
    latency_p50_ms: float | None
    latency_p95_ms: float | None
    dimensions: dict[str, Mean]


@dataclass(frozen=True)
class Leaderboard(Outcome):
    """The statistics of a run. ``models`` are ranked by any ``overall``, and ``dimensions`` pools them."""

    name: str
    type: str
    items: int
    items_with_expected: int
    dimensions: dict[str, dict[str, float]]
    metadata_keys: dict[str, int]
    models: Sequence[Standing]
    by: str | None
    slices: Sequence[Standing]
    pass_k: Sequence[PassK] = ()
    confusion: Sequence[Confusion] = ()

    def describe(self) -> Iterator[Block]:
        yield Line(f"{self.name}  |  {self.type}", "title")
        yield Line(f"Items: {self.items}")
        if not self.models:
            yield Line("There are no results.", "warning")
            return
        yield from self._score_grids(self.models, "Mean ± standard error (cases)", [])
        columns = ("Results", "Failed", "Unscored", "Cost", "Median latency", "95th percentile")
        rows = [(self._label(standing), *_usage(standing)) for standing in self.models[:_SHOWN_ROWS]]
        yield Grid(("Model", *columns), rows, "Failures, cost and latency", columns)
        if self.by:
            yield from self._score_grids(self.slices, f"By {self.by}", [self.by])
        if max(len(self.models), len(self.slices)) > _SHOWN_ROWS or len(self.dimensions) > _SHOWN_DIMENSIONS:
            yield Line("More rows or dimensions are in --json.", "dim")
        yield from describe_pass_k(self.pass_k)
        yield from describe_confusions(self.confusion)

    def _score_grids(self, standings: Sequence[Standing], title: str, keys: list[str]) -> Iterator[Grid]:
        names = list(self.dimensions)[:_SHOWN_DIMENSIONS]
        for start in range(0, len(names), _DIMENSIONS_PER_GRID):
            shown = names[start : start + _DIMENSIONS_PER_GRID]
            rows = [
                [
                    *("(none)" if each.slice is None else each.slice for _ in keys),
                    self._label(each),
                    *(_cell(each.dimensions.get(name)) for name in shown),
                ]
                for each in standings[:_SHOWN_ROWS]
            ]
            yield Grid([*keys, "Model", *shown], rows, "" if start else title)

    def _label(self, standing: Standing) -> str:
        is_one_source = all(other.source == standing.source for other in self.models)
        return standing.model if is_one_source else f"{standing.model} ({standing.source})"


def leaderboard(tables: Tables, by: str | None) -> Leaderboard:
    """Ranks the models of some runs, and of each slice where ``by`` names a key."""
    ascending = [each.source for each in tables.headers if "overall" in (each.extra_keys.get("lower_is_better") or ())]
    with Database(tables.parts) as database:
        keys = metadata_keys(database, by)
        ((with_expected,),) = database.run(_sql("expected_cases")).fetchall()
        models = _standings(database.rows(_sql("leaderboard"), by=None, ascending=ascending))
        slices = _standings(database.rows(_sql("leaderboard"), by=by, ascending=ascending)) if by else []
    items = tables.count()
    return Leaderboard(tables.name, tables.type, items, with_expected, _pooled(models), keys, models, by, slices)


def _standings(rows: list[dict[str, Any]]) -> list[Standing]:
    """Gives each row every dimension of its source, so that a model with no score in one is seen to lack it."""
    names: dict[str, set[str]] = {row["source"]: set() for row in rows}
    for row in rows:
        row["spreads"] = {spread.pop("dimension"): spread for spread in row["spreads"] or ()}
        names[row["source"]].update(row["spreads"])
    return [_standing(names[row["source"]], **row) for row in rows]


def _standing(names: set[str], spreads: dict[str, Any], overall: float | None, **totals: Any) -> Standing:
    means = {}
    for name in sorted(names, key=_overall_first):
        spread = spreads.get(name, {"n": 0})
        means[name] = Mean(left_out=totals["cases"] - spread["n"], **spread)
    return Standing(**totals, dimensions=means)


def _overall_first(name: str) -> tuple[bool, str]:
    return name != "overall", name


def _pooled(models: Sequence[Standing]) -> dict[str, dict[str, float]]:
    scored: dict[str, list[Any]] = {}
    for standing in models:
        for name, mean in standing.dimensions.items():
            scored.setdefault(name, []).extend([mean] if mean.n else [])
    pooled = {}
    for name in sorted(scored, key=_overall_first):
        means, count = scored[name], sum(mean.n for mean in scored[name])
        average = round(math.fsum(mean.mean * mean.n for mean in means) / count, 10)
        pooled[name] = {
            "min": min(m.min for m in means),
            "avg": average,
            "max": max(m.max for m in means),
            "count": count,
        }
    return pooled


def _cell(mean: Mean | None) -> str:
    if mean is None:
        return ""
    figure = "none" if mean.mean is None else f"{mean.mean:.3f}"
    error = "" if mean.stderr is None else f" ± {mean.stderr:.3f}"
    return f"{figure}{error} ({mean.n}{f', {mean.left_out} left out' if mean.left_out else ''})"


def _usage(standing: Standing) -> tuple[object, ...]:
    cost = "" if standing.cost_usd is None else f"${standing.cost_usd:,.4f}"
    if 0 < standing.costed < standing.results:
        cost += f" for {counted(standing.costed, 'result')}"
    latencies = ("" if ms is None else f"{ms:,.0f} ms" for ms in (standing.latency_p50_ms, standing.latency_p95_ms))
    return standing.results, standing.failed, standing.unscored, cost, *latencies
