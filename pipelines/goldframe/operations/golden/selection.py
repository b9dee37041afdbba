"""Picks from runs the cases of a golden set, and the scores to expect of them."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from goldframe.errors import SourceError, UsageError, suggest
from goldframe.formats.evaly.kinds import KINDS, Kind
from goldframe.model.tables import CASE_KEY, Header, Tables
from goldframe.operations.golden import soundness
from goldframe.operations.golden.criteria import Criteria
from goldframe.operations.verdicts import scoring
from goldframe.operations.verdicts.side import Side, link_cases, positions_meeting, side_of_runs


@dataclass(frozen=True)
class LeftOut:
    """How many cases were not taken, by cause. ``removed`` counts those that a person dropped or removed."""

    failed: int
    unscored: int
    filtered: int
    below: int
    removed: int

    def __str__(self) -> str:
        causes = {
            "failed": self.failed,
            "unscored": self.unscored,
            "not matching --where": self.filtered,
            "below --min-score": self.below,
            "dropped or removed by a person": self.removed,
        }
        return ", ".join(f"{count} {cause}" for cause, count in causes.items() if count)


@dataclass(frozen=True)
class Existing:
    """A golden set that is being updated. ``removed`` has the input hashes of cases that must not come back."""

    tables: Tables
    removed: list[str]
    takes_new_cases: bool


@dataclass(frozen=True)
class Selection:
    """The runs of one model, merged, and the queries that pick a golden set from them.

    A case's ``position`` is its place in the golden set, which for one that is being updated may be a place that it
    has already. Each query runs once, when it is first needed.
    """

    side: Side = field(repr=False)
    criteria: Criteria
    kind: Kind
    existing: Existing | None = field(repr=False)

    @property
    def model(self) -> str:
        return str(self.side.model)

    @property
    def settled(self) -> int:
        """The number of cases that the golden set has already."""
        return self.existing.tables.count() if self.existing else 0

    @cached_property
    def dimensions(self) -> list[str]:
        """In the order of the runs, with ``overall`` last. Image metrics count only where no judge gave scores."""
        means = self.side.means.drop_nulls("score")
        found = dict(means.group_by("dimension", maintain_order=True).agg(pl.any("is_metric")).iter_rows())
        has_overall = found.pop("overall", None) is not None
        if found and all(found.values()):
            return list(found)
        return [*(name for name, is_metric in found.items() if not is_metric), *(["overall"] if has_overall else [])]

    @cached_property
    def scores(self) -> pl.DataFrame:
        """Every case's ``position, dimension, score, attempts``, kept or not. Means are rounded for the file."""
        means = self.side.means.filter(pl.col("dimension").is_in(self.dimensions), pl.col("score").is_not_null())
        is_mean = (means["attempts"] > 1) | (means["dimension"] == "overall")
        written = scoring.rounded(means["score"], scoring.places_of(self.side.headers[0].scale_max))
        return means.select("position", "dimension", "attempts", score=written.zip_with(is_mean, means["score"]))

    @cached_property
    def standings(self) -> pl.DataFrame:
        """The rows of ``Side.cases`` that the runs have, with the ``cause`` of ``LeftOut`` where they are not kept."""
        deciding = self.dimensions[0] if len(set(self.dimensions) - {"overall"}) == 1 else "overall"
        standing = self.scores.filter(pl.col("dimension").is_in([deciding, "overall"])).unique("position", keep="last")
        least, position = self.criteria.min_score, pl.col("position")
        if least is not None and standing.is_empty() and self.scores.height:
            advice = 'Use --where "DIMENSION >= SCORE".'
            raise UsageError(f"{self.side.headers[0].source} has no overall score for --min-score. {advice}")
        is_scored, is_new = position.is_in(self.scores["position"].implode()), position > self.settled
        is_wanted = pl.lit(True)
        if self.criteria.where:
            is_wanted = position.is_in(positions_meeting(self.side, self.criteria.where))
        elif self.existing and not self.existing.takes_new_cases:
            is_wanted = ~is_new
        # A case that is in the golden set already stays there, whatever it scores now.
        is_held = is_new & (least is not None)
        causes = [
            ("failed", ~is_scored & (pl.col("status") == "failed")),
            ("unscored", ~is_scored),
            ("removed", self._is_removed()),
            ("filtered", ~is_wanted),
            ("unscored", is_held & pl.col("score").is_null()),
            ("below", is_held & (pl.col("score") < (least or 0.0))),
        ]
        cases = self.side.cases.filter(position.is_in(self.side.members["position"].implode()))
        cases = cases.join(standing.select("position", "score"), "position", how="left", maintain_order="left")
        return cases.with_columns(cause=pl.coalesce(pl.when(holds).then(pl.lit(cause)) for cause, holds in causes))

    @cached_property
    def kept(self) -> pl.DataFrame:
        return self.standings.filter(pl.col("cause").is_null())

    @cached_property
    def expected(self) -> pl.DataFrame:
        """The scores of the kept cases, in the order in which they are written."""
        own = self.scores.filter(pl.col("position").is_in(self.kept["position"].implode()))
        return own.sort("position", pl.col("dimension").cast(pl.Enum(self.dimensions)))

    @cached_property
    def left_out(self) -> LeftOut:
        counts = dict(self.standings["cause"].value_counts().iter_rows())
        return LeftOut(*(counts.get(cause, 0) for cause in ("failed", "unscored", "filtered", "below", "removed")))

    @cached_property
    def references(self) -> pl.DataFrame:
        """The reference answers of each run's cases, as ``position, source, case_id, input, ground_truth``."""
        cases = self.side.tables.frame("cases", [*CASE_KEY, "input", "ground_truth"]).drop_nulls("ground_truth")
        return self.side.members.join(cases, CASE_KEY, maintain_order="left").drop("number")

    @property
    def has_repeats(self) -> bool:
        return bool((self.scores["attempts"] > 1).any())

    def _is_removed(self) -> pl.Expr:
        is_removed = pl.lit(False)
        if self.existing:
            is_removed = (pl.col("position") > self.settled) & pl.col("input_hash").is_in(self.existing.removed)
        if self.criteria.sheet:
            is_removed |= pl.any_horizontal(pl.col("case_id", "input_hash").is_in(list(self.criteria.sheet.dropped)))
        return is_removed


def select_golden(tables: Tables, criteria: Criteria, existing: Existing | None = None) -> Selection:
    """Merges the runs, and refuses those that cannot make a sound golden set."""
    golden = [existing.tables] if existing else []
    first = _first_report(tables, [each.header for each in golden])
    _check_threshold(criteria.min_score, first.scale)
    model = _choose_model(tables, criteria.model)
    soundness.refuse_unlike_runs(tables.headers)
    if criteria.sheet:
        from goldframe.loading.labels import with_labels

        tables = with_labels(tables, criteria.sheet)
    everything = Tables.union([*golden, tables])
    linked = link_cases(everything, everything.headers)
    for source, case_id in linked.clashes:
        if (linked.cases["case_id"] == case_id).sum() > 1:
            raise SourceError(
                f"{source}: the id '{case_id}' has another input than in the files before it. "
                "Give reports of the same cases."
            )
    side = side_of_runs(tables, model, human_scores=criteria.human_scores, linked=linked)
    selection = Selection(side, criteria, _kind_of(first), existing)
    if selection.kept.is_empty():
        causes = str(selection.left_out)
        raise SourceError(
            f"No items pass the filter criteria for {model} ({causes})." if causes else "Report has no items."
        )
    if len(tables.headers) > 1:
        soundness.refuse_other_references(selection.references)
    if selection.has_repeats:
        deciding = [name for name in reversed(selection.dimensions) if name not in side.facts.informational]
        soundness.refuse_outlying_run(side, deciding)
    return selection


def _kind_of(header: Header) -> Kind:
    return KINDS.get(header.type or "", KINDS["text"])


def _first_report(tables: Tables, golden: list[Header]) -> Header:
    first = tables.headers[0]
    for header in tables.headers:
        if header.holds == "cases" and header.type != "workflow":
            raise SourceError(f"{header.source} is a dataset, not a report: it has no scored results to take.")
    for other in (*tables.headers, *golden):
        if (_kind_of(other), other.scale) != (_kind_of(first), first.scale):
            raise SourceError(f"{first.source} and {other.source} differ in type or scale, so they are not of one set.")
    return first


def _check_threshold(min_score: float | None, scale: tuple[float, float] | None) -> None:
    if min_score is not None and not math.isfinite(min_score):
        raise UsageError(f"--min-score is {min_score}, and must be a number.")
    if min_score is not None and scale and not scale[0] <= min_score <= scale[1]:
        raise UsageError(f"--min-score {min_score:g} is outside the report's scale, {scale[0]:g}-{scale[1]:g}.")


def _choose_model(tables: Tables, asked: str | None) -> str:
    """Returns the model asked for, else the first report's winner, else its first model."""
    first = tables.headers[0]
    model = asked or first.winner or next(iter(first.models), None)
    if model is None:
        raise SourceError(f"Report has no items with results: {first.source}")
    for header in tables.headers:
        if model not in header.models:
            raise SourceError(f"Model '{model}' not found in {header.source}. {suggest(model, header.models)}")
    return model
