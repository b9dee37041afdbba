"""Turns the result of ``check`` or ``compare`` into the ``Report`` that the three report writers take."""

from typing import Any

import polars as pl

from goldframe.io import jsontext
from goldframe.operations.verdicts.check_outcome import Check
from goldframe.operations.verdicts.compare_outcome import Comparison
from goldframe.operations.verdicts.costs import cost_grid
from goldframe.operations.verdicts.difference import Difference
from goldframe.operations.verdicts.evidence import ShownAttempt, shown_attempts
from goldframe.operations.verdicts.outcome import PairedOutcome
from goldframe.operations.verdicts.paired import PairedSides
from goldframe.reports.model import MAX_CASES, WORST_FIRST, CaseRow, Dimension, Report, Score, Status

_NONE = ShownAttempt()


def of_check(check: Check) -> Report:
    facts = {"Rule": check.rule, "Model": check.model, "Tolerance": f"{check.tolerance:g}"}
    facts |= {"Alpha": f"{check.alpha:g}"} if check.alpha else {}
    return Report(
        command="check",
        facts=facts,
        before_label="Expected",
        after_label="Actual",
        **_shared(check, warns_of_falls=False),
    )


def of_comparison(comparison: Comparison) -> Report:
    facts = {"Baseline": comparison.baseline_model, "Candidate": comparison.candidate_model}
    facts |= {"Alpha": f"{comparison.alpha:g}", "Margin": f"{comparison.margin:g}"}
    facts |= {"Clustered by": comparison.cluster} if comparison.cluster else {}
    return Report(command="compare", facts=facts, **_shared(comparison, warns_of_falls=True))


def _shared(outcome: PairedOutcome, *, warns_of_falls: bool) -> dict[str, Any]:
    from goldframe.reports.bins import distribution

    gap: Status = "skipped" if outcome.coverage.is_complete else "error"
    scores = outcome.scores.with_columns(
        status=pl.when("is_blamed")
        .then(pl.lit("failed"))
        .when(~pl.col("decides"))
        .then(pl.lit("skipped"))
        .when(pl.col("after").is_null())
        .then(pl.lit(gap))
        .when(pl.col("gain") < 0, warns_of_falls)
        .then(pl.lit("warning"))
        .otherwise(pl.lit("passed"))
    )
    standings = _standings(scores, outcome.coverage.gaps, gap)
    scored = scores.drop_nulls("after").partition_by("dimension", as_dict=True)
    violated = set(scores.filter("is_failure")["dimension"])
    slices = sorted(outcome.slices, key=lambda row: not row.regressed)
    return {
        "subject": outcome.subject,
        "passed": outcome.passed,
        "incomplete": outcome.verdict == "incomplete",
        "headline": outcome.headline,
        "notes": list(outcome.notes()),
        "dimensions": [_dimension(outcome, row, violated) for row in (*outcome.means, *slices)],
        "tables": list(cost_grid(outcome.costs)),
        "distributions": [distribution(name, rows["after"], rows["before"]) for (name,), rows in scored.items()],
        "cases": _cases(outcome.sides, _shown(standings), scores),
        "sources": [*outcome.sides.after.tables.files, *outcome.sides.before.tables.files],
        "counts": dict(standings["status"].value_counts().sort("status").iter_rows()),
    }


def _dimension(outcome: PairedOutcome, row: Difference, violated: set[str]) -> Dimension:
    statuses: dict[str, Status] = {"worse": "failed", "within margin": "warning", "not judged": "skipped"}
    statuses["too few cases"] = "warning" if row.by else "error"
    has_violations = row.by is None and row.dimension in violated
    return Dimension(
        row.dimension,
        "failed" if has_violations else statuses.get(row.verdict, "passed"),
        row.n,
        after=row.candidate,
        before=row.baseline,
        delta=row.delta,
        interval=None if row.ci_low is None or row.ci_high is None else (row.ci_low, row.ci_high),
        p_value=row.p_adjusted,
        slice=", ".join(filter(None, [row.slice_name, "added by hand" * row.added_by_hand])) or None,
        lower_is_better=row.lower_is_better,
        note=f"{row.worse} worse, {row.better} better",
        figures=outcome.figures(row),
    )


def _standings(scores: pl.DataFrame, gaps: pl.DataFrame, gap: Status) -> pl.DataFrame:
    """The status of each of the baseline's cases, which is that of its worst score or gap, worst first."""
    whole = gaps.filter(pl.col("position").is_not_null(), pl.col("dimension").is_null())
    notes = {"unchecked": "nothing to hold it to", "changed": "its reference answer has changed"}
    cause = pl.concat_str("status", "error", separator=": ", ignore_nulls=True)
    whole = whole.select(
        "position",
        status=pl.col("status").replace_strict({"unchecked": "skipped", "changed": "error"}, default=gap),
        note=pl.col("status").replace_strict(notes, default=cause),
    )
    deciding = scores.filter(pl.col("decides") | ~pl.col("decides").any().over("position"))
    rows = pl.concat([deciding.select("position", "status", "severity"), whole], how="diagonal")
    ranked = rows.with_columns(pl.col("status").cast(pl.Enum(WORST_FIRST)))
    cases = ranked.group_by("position").agg(pl.min("status"), pl.max("severity", "note"))
    return cases.sort("status", "severity", "position", descending=[False, True, False], nulls_last=True)


def _shown(standings: pl.DataFrame) -> pl.DataFrame:
    """The cases that a report has room for. The statuses short of a pass share it, so that none crowds out another."""
    turn = pl.int_range(pl.len()).over("status")
    kept = standings.sort(pl.col("status") == "passed", turn, maintain_order=True).head(MAX_CASES)
    return standings.join(kept, "position", how="semi", maintain_order="left")


def _cases(sides: PairedSides, standings: pl.DataFrame, scores: pl.DataFrame) -> list[CaseRow]:
    shown = standings.join(sides.cases.drop("status", strict=False), "position", maintain_order="left")
    scores = scores.join(shown, "position", how="semi", maintain_order="left")
    # Attempts are ranked in the dimension that did most to give the case its status.
    order = [pl.col("status").cast(pl.Enum(WORST_FIRST)), -(pl.col("after") - pl.col("before")).abs()]
    ranked = scores.sort(~pl.col("decides"), *order, nulls_last=True, maintain_order=True)
    leads = ranked.unique("position", keep="first").select("position", "dimension", "direction")
    leads = shown.select("position", "partner").join(leads, "position", how="left")
    old = shown_attempts(sides.before, leads, worst=False)
    new = shown_attempts(sides.after, leads.with_columns(position="partner"), worst=True)
    by_case = scores.rows_by_key("position", named=True)
    return [
        _case(
            case, by_case.get(case["position"], []), old.get(case["position"], _NONE), new.get(case["partner"], _NONE)
        )
        for case in shown.iter_rows(named=True)
    ]


def _case(case: dict[str, Any], scores: list[dict[str, Any]], old: ShownAttempt, new: ShownAttempt) -> CaseRow:
    """``case`` and ``scores`` are rows of the verdict's frames."""
    reference, latency = case["ground_truth"] or case["ground_truth_after"], case["latency_ms_after"]
    return CaseRow(
        case["case_id"],
        case["status"],
        case["text"],
        case["note"] or "",
        [_score(row, old, new) for row in scores],
        output=new.output,
        output_before=old.output,
        seconds=latency and latency / 1000,
        reference=reference and jsontext.decode(reference, "A reference"),
        input=case["input"] and jsontext.decode(case["input"], "An input"),
        attempt=new.number,
        attempts=new.of,
        tags=case["tags"] or (),
    )


def _score(row: dict[str, Any], old: ShownAttempt, new: ShownAttempt) -> Score:
    name = row["dimension"]
    return Score(
        name,
        row["after"],
        row["before"],
        row["status"],
        verdict=new.verdicts.get(name),
        reason=new.reasons.get(name),
        reason_before=old.reasons.get(name),
        informational=not row["decides"],
        flipped=row["flipped"],
    )
