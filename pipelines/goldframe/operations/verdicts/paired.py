"""Sets two sides next to each other, case by case and score by score, and marks the scores that decide."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from goldframe.errors import SourceError, UsageError, suggest
from goldframe.io.text import counted
from goldframe.operations.verdicts.changes import Changes, changed_evaluators, changed_references
from goldframe.operations.verdicts.doubt import some
from goldframe.operations.verdicts.facts import refuse_opposite_directions
from goldframe.operations.verdicts.pairing import pair_cases
from goldframe.operations.verdicts.policy import COSTS, Policy, as_names
from goldframe.operations.verdicts.side import Side
from goldframe.operations.verdicts.slices import must_pass_positions

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PairedSides:
    """Two sides and their pairs.

    Attributes:
        cases: The cases of ``before``, each with the position of its ``partner`` and that case's columns, whose names
            end in ``_after``. ``is_changed`` marks one that is not compared because its reference answer changed.
        scores: A row for each score of ``before``, with ``before``, ``runs``, ``after``, ``attempts``, ``direction``
            (-1 where lower is better) and ``decides``. ``after`` is null where the new run has no such score.
        not_run: How many cases a run that stopped early did not reach. They are in neither frame.
    """

    before: Side
    after: Side
    cases: pl.DataFrame = field(repr=False)
    scores: pl.DataFrame = field(repr=False)
    changes: Changes
    not_run: int


def pair_sides(before: Side, after: Side, policy: Policy, *, lower_is_better: Sequence[str] = ()) -> PairedSides:
    """Pairs the sides. ``lower_is_better`` adds to the directions that their headers give.

    Raises:
        SourceError: The sides disagree on the direction of a dimension.
        UsageError: An option names a dimension that ``before`` lacks.
    """
    known, selected = before.dimensions, as_names(policy.dimension)
    costs = [name for name in COSTS if name in selected and name not in known]
    _require_dimensions(before, [*selected, *lower_is_better], known, costs)
    names = [name for name in (*known, *costs) if not selected or name in selected]
    shared = [name for name in after.dimensions if name in names and name not in lower_is_better]
    refuse_opposite_directions([(side.name, side.facts, shared) for side in (before, after)])
    lower = {*lower_is_better, *costs, *(before.facts.lower_is_better or ()), *(after.facts.lower_is_better or ())}

    cases = _paired_cases(before, after, policy)
    evaluators = [name for name in changed_evaluators(before, after) if name in known]
    shown_only = set() if selected else {*before.facts.informational, *after.facts.informational}
    evaluators = [name for name in evaluators if name not in shown_only and (name in names or "overall" in names)]
    references = cases.filter("is_changed")["case_id"].to_list()
    changes = Changes(evaluators, references, policy.allow_changed, is_golden=before.model is None)
    if policy.allow_changed:
        cases = cases.with_columns(is_changed=False)
    elif evaluators:
        shown_only |= {*evaluators, "overall"}
    # An `overall` that takes in a cost would fall when the cost does.
    if not selected and "overall" not in lower and lower.intersection(names):
        names = [name for name in names if name != "overall"]

    dimension = pl.col("dimension")
    old = _with_costs(before, costs).filter(dimension.is_in(names), pl.col("score").is_not_null())
    old = old.rename({"score": "before", "attempts": "runs"}).drop("answered", "is_metric", strict=False)
    new = _with_costs(after, costs).rename({"position": "partner", "score": "after"})
    compared = cases.lazy().filter(~pl.col("is_changed"))
    scores = (
        old.lazy()
        .join(compared.select("position", "partner", "case_id", "text", "input_hash", "is_must_pass"), "position")
        .join(new.lazy(), ["partner", "dimension"], how="left", suffix="_after")
        .with_columns(
            direction=pl.when(dimension.is_in(list(lower))).then(-1).otherwise(1),
            decides=~dimension.is_in(list(shown_only)),
            is_binary=pl.col("is_binary") & pl.col("is_binary_after"),
            is_cost=dimension.is_in(costs),
            luck=0.0,
            ratio=1.0,
            is_added=False,
            is_repeat=False,
        )
        .sort("position", dimension == "overall", dimension)
        .collect()
    )
    return PairedSides(before, after, cases, scores, changes, before.cases.height - cases.height)


def overall_is_repeat(scores: pl.DataFrame) -> bool:
    """Whether, on both sides, ``overall`` only repeats a lone dimension, and would count twice."""
    deciding = scores.filter("decides")
    is_overall = deciding["dimension"] == "overall"
    overall, others = deciding.filter(is_overall), deciding.filter(~is_overall)
    sides = ["position", "before", "after"]
    return others["dimension"].n_unique() == 1 and overall[sides].equals(others[sides])


def _paired_cases(before: Side, after: Side, policy: Policy) -> pl.DataFrame:
    pairs = pair_cases(before.cases, after.cases)
    if pairs.conflicts and before.cases["task"].n_unique() == after.cases["task"].n_unique() == 1:
        log.warning(
            "%s and %s have different inputs under %s (%s). Such cases are paired by input, or not at all.",
            *(before.name, after.name, counted(len(pairs.conflicts), "id"), some(pairs.conflicts, 5)),
        )
    partners = after.cases.select(pl.exclude("position").name.suffix("_after"), partner="position")
    cases = before.cases.join(pairs.positions, "position", how="left", maintain_order="left")
    cases = cases.join(partners, "partner", how="left", maintain_order="left")
    is_changed = changed_references(cases)
    if "is_out_of_date" in cases.columns:
        is_changed |= cases["is_out_of_date"]
    required = must_pass_positions(before, policy.must_pass, after, pairs.positions)
    cases = cases.with_columns(is_changed=is_changed, is_must_pass=pl.col("position").is_in(required))
    if after.facts.stopped_early and before.model is None:
        is_skipped = pl.col("case_id").is_in(after.facts.stopped_early.not_run) & pl.col("status_after").is_null()
        cases = cases.filter(~is_skipped | pl.col("is_must_pass"))
    return cases


def _with_costs(side: Side, costs: Sequence[str]) -> pl.DataFrame:
    """The side's means, with each of ``costs`` as one more dimension."""
    if not costs:
        return side.means
    rows = side.cases.unpivot(costs, index=["position", "made"], variable_name="dimension", value_name="score")
    rows = rows.drop_nulls("score").rename({"made": "attempts"})
    rows = rows.with_columns(answered="attempts", squares=0.0, is_binary=False)
    return pl.concat([side.means, rows], how="diagonal")


def _require_dimensions(before: Side, named: Sequence[str], known: list[str], costs: Sequence[str]) -> None:
    if not known:
        advice = "Name a run that was scored; for a golden set, use `goldframe check`."
        raise SourceError(f"{before.name} has no scores for {before.model}. {advice}")
    offered = [*known, *(name for name in COSTS if before.cases[name].count())]
    for name in named:
        if name not in offered:
            what = f"does not record {name}" if name in costs else f"has no dimension '{name}'"
            raise UsageError(f"{before.name} {what}. {suggest(name, offered)}")
