"""``goldframe gate``: holds a run to absolute limits, with no baseline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Unpack

import polars as pl

from goldframe.errors import UsageError, suggest
from goldframe.io.text import counted
from goldframe.model.options import Destination, Reading, Sources, paths_of
from goldframe.operations.verdicts import runs, scoring
from goldframe.operations.verdicts.doubt import Doubt, some
from goldframe.operations.verdicts.facts import facts_of
from goldframe.operations.verdicts.gate_outcome import Gate, LimitCheck, LimitType
from goldframe.operations.verdicts.policy import COSTS, Names, Policy, as_names, named_number
from goldframe.operations.verdicts.side import Side, side_of_runs
from goldframe.reports.write import check_destinations, write_reports


@dataclass(frozen=True)
class _Limit:
    type: LimitType
    name: str
    value: float


def gate(
    report: Sources,
    *,
    threshold: float | None = None,
    dimension_threshold: Names = None,
    metric_threshold: Names = None,
    max: Names = None,
    model: str | None = None,
    allow_missing: bool = False,
    max_missing: float = 0.0,
    junit: Destination | None = None,
    markdown: Destination | None = None,
    html: Destination | None = None,
    force: bool = False,
    **reading: Unpack[Reading],
) -> Gate:
    """Holds every model of a run to absolute limits.

    Args:
        report: The run to judge. Several runs count as attempts.
        threshold: The least mean overall score.
        dimension_threshold: The least mean of a dimension, as in ``"faithfulness:0.8"``.
        metric_threshold: The same, under the name that ``evaly gate`` has for text, RAG and agent reports.
        max: The most total ``cost_usd``, ``input_tokens`` or ``output_tokens``, or the most mean ``latency_ms`` or
            score in a dimension, as in ``"cost_usd:2.50"``.
        model: Judge only this model.
        allow_missing: Tolerate failed and unscored attempts.
        max_missing: Tolerate this share of them, such as 0.02.
        junit: Where to write a JUnit XML report.
        markdown: Where to write a Markdown summary.
        html: Where to write a web page.
        force: Replace a report file that goldframe did not write.
        **reading: How the run is read, as for ``load``.

    Returns:
        The result, with ``passed``, and a row of ``checks`` for each model and limit.

    Raises:
        UsageError: No limit is given, or one names something that the run does not have.
        SourceError: The run cannot be read.
    """
    policy = Policy(allow_missing=allow_missing, max_missing=max_missing)
    limits = _limits(threshold, dimension_threshold, metric_threshold, max)
    destinations, inputs = {"junit": junit, "markdown": markdown, "html": html}, paths_of(report)
    check_destinations(inputs, force=force, **destinations)
    tables = runs.read_results(report, runs.SCORES, [model], reading)
    runs.set_aside([tables], inputs, reading)
    models = runs.models_of(tables)
    if model or not models:
        models = [runs.choose_model(tables, model, None, "--model")]
    sides = [side_of_runs(tables, name) for name in models]
    _require_names(limits, sides)
    checks = [_check(side, limit) for side in sides for limit in limits]
    doubts = [doubt for side in sides for doubt in _doubts(side, limits, checks, policy)]
    outcome = Gate(
        runs.source_names(tables), checks, list(dict.fromkeys(doubts)), list(_other_summaries(sides, checks))
    )
    write_reports(outcome.as_report, inputs, force=force, **destinations)
    return outcome


def _limits(threshold: float | None, dimensions: Names, metrics: Names, maxima: Names) -> list[_Limit]:
    given: dict[LimitType, tuple[list[str], str]] = {
        "threshold": ([] if threshold is None else [f"overall:{threshold}"], "--threshold 3.5"),
        "dimension_threshold": (as_names(dimensions), "visual_quality:4.0"),
        "metric_threshold": (as_names(metrics), "faithfulness:0.8"),
        "max": (as_names(maxima), "cost_usd:2.50"),
    }
    limits = [
        _Limit(kind, *named_number(f"--{kind.replace('_', '-')}", entry, example))
        for kind, (entries, example) in given.items()
        for entry in entries
    ]
    if not limits:
        raise UsageError(
            "No limit was given, so there is nothing to check. "
            "Pass --threshold, --dimension-threshold, --metric-threshold or --max."
        )
    return limits


def _require_names(limits: Sequence[_Limit], sides: Sequence[Side]) -> None:
    dimensions = list(dict.fromkeys(name for side in sides for name in side.dimensions))
    costs = [name for name in COSTS if any(side.cases[name].count() for side in sides)]
    for limit in limits:
        offered = [*dimensions, *(costs if limit.type == "max" else ())]
        # A run in which everything failed has no scores to name, and is incomplete.
        if limit.name not in offered and (dimensions or limit.name in COSTS):
            raise UsageError(
                f"{sides[0].name} has no '{limit.name}' to hold to a limit. {suggest(limit.name, offered)}"
            )
        if limit.type != "max" and any(side.facts.direction(limit.name) == "lower" for side in sides):
            raise UsageError(f"Lower is better for '{limit.name}'. Limit it with --max {limit.name}:{limit.value:g}.")


def _is_cost(side: Side, limit: _Limit) -> bool:
    return limit.type == "max" and limit.name in COSTS and limit.name not in side.dimensions


def _check(side: Side, limit: _Limit) -> LimitCheck:
    if _is_cost(side, limit):
        cases = side.cases.select("case_id", score=limit.name).drop_nulls()
        spent = side.tables.frame("results", ["model", limit.name]).filter(model=side.model)[limit.name]
        measure, places = (spent.mean() if limit.name == "latency_ms" else spent.sum()), 9
    else:
        own = side.means.filter(dimension=limit.name).drop_nulls("score")
        cases = side.cases.join(own, "position", maintain_order="left").select("case_id", "score")
        # A mean is compared at the precision of stored scores.
        measure, places = (
            cases["score"].mean(),
            4 if own["is_metric"].any() else scoring.places_of(side.headers[0].scale_max),
        )
    value = round(measure, places) if cases.height and isinstance(measure, int | float) else None
    is_upper = limit.type == "max"
    passed = value is not None and (value <= limit.value if is_upper else value >= limit.value)
    worst = [] if passed else cases.sort("score", descending=is_upper, maintain_order=True)["case_id"].head(3).to_list()
    return LimitCheck(limit.type, str(side.model), limit.name, cases.height, value, limit.value, passed, worst)


def _other_summaries(sides: Sequence[Side], checks: Sequence[LimitCheck]) -> Iterator[str]:
    """Notes where a report's summary has another overall score: evaly rounds twice, and may weigh in metrics."""
    for side in sides:
        summaries = side.headers[0].extra_keys.get("summary") if len(side.headers) == 1 else None
        summary = summaries.get(side.model) if isinstance(summaries, dict) else None
        stated = summary.get("overall_score") if isinstance(summary, dict) else None
        value = next((each.value for each in checks if (each.model, each.type) == (side.model, "threshold")), None)
        if isinstance(stated, int | float) and value is not None and abs(stated - value) >= 0.005:
            yield f"The overall of {side.model} is the mean over its cases. The report's own summary has {stated:g}."


def _doubts(side: Side, limits: Sequence[_Limit], checks: Sequence[LimitCheck], policy: Policy) -> Iterator[Doubt]:
    for check in checks:
        if check.model == side.model and check.value is None:
            yield Doubt(f"the model {side.model} has no {check.dimension}")
    lost, made, ids = _lost_attempts(side, limits)
    if lost and lost / made > policy.missing_share:
        advice = "Pass --allow-missing, or --max-missing with the share to tolerate."
        yield Doubt(
            f"{lost} of {counted(made, 'attempt')} of {side.model} failed or had no score ({some(ids)})", advice
        )
    if not policy.allow_missing:
        yield from _partial_runs(side)
    if side.facts.unread_scores and not policy.allow_missing and any(limit.name == "overall" for limit in limits):
        advice = "Limit single dimensions, or pass --allow-missing."
        yield Doubt(f"some scores of {side.name} could not be read ({some(side.facts.unread_scores)})", advice)


def _partial_runs(side: Side) -> Iterator[Doubt]:
    """A gate has no list of cases to hold a run to, so only a run's header can say that some are absent."""
    for header in side.headers:
        facts = facts_of(header)
        if facts.stopped_early:
            yield Doubt(f"{header.source} stopped early", "Run it again without --stop-early, or pass --allow-missing.")
        if facts.unfinished:
            yield Doubt(
                f"{header.source} is only part of a run ({facts.unfinished})", "Finish it, or pass --allow-missing."
            )


def _lost_attempts(side: Side, limits: Sequence[_Limit]) -> tuple[int, int, list[str]]:
    """Counts the attempts that lack a limited score or cost, and all attempts, and names the cases that lost any.

    A case that was judged in full, but never in a limited dimension, is not meant to have it.
    """
    costs = [limit.name for limit in limits if _is_cost(side, limit)]
    names = [limit.name for limit in limits if limit.name not in costs]
    own = side.means.filter(pl.col("dimension").is_in(names)).group_by("position").agg(pl.min("answered"))
    cases = side.cases.join(own, "position", how="left", maintain_order="left").with_columns(
        pl.col("made").fill_null(1)
    )
    unjudged = side.tables.frame("scores", ["source", "case_id", "model", "dimension", "score", "verdict"]).filter(
        pl.col("dimension").is_in(names) | ("overall" in names),
        pl.col("score").is_null() & pl.col("verdict").ne_missing("not_applicable"),
        model=side.model,
    )
    is_owed = pl.col("position").is_in(side.members.join(unjudged, ["source", "case_id"])["position"].implode())
    has_ended = pl.col("status").is_in(["success"] if names else ["success", "unscored"]).fill_null(False)
    has_costs = pl.all_horizontal(True, *(pl.col(name).is_not_null() for name in costs))
    answered = pl.col("answered").fill_null(pl.when(is_owed).then(0).otherwise("made"))
    lost = pl.when(has_ended & has_costs).then(pl.col("made") - answered).otherwise("made")
    cases = cases.with_columns(lost=lost)
    return int(cases["lost"].sum()), int(cases["made"].sum()), cases.filter(pl.col("lost") > 0)["case_id"].to_list()
