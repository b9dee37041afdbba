"""Tells the result of ``check`` or ``compare`` in the terms that the JUnit, Markdown and HTML reports share."""

from typing import Any

import polars as pl

from goldframe.io import jsontext
from goldframe.model.tables import CASE_KEY
from goldframe.operations.verdicts.check_outcome import Check
from goldframe.operations.verdicts.compare_outcome import Comparison
from goldframe.operations.verdicts.costs import cost_grid
from goldframe.operations.verdicts.difference import Difference
from goldframe.operations.verdicts.outcome import PairedOutcome
from goldframe.operations.verdicts.side import Side
from goldframe.reports.model import MAX_CASES, WORST_FIRST, CaseRow, Dimension, Report, Score, Status


def of_check(check: Check) -> Report:
    facts = {"Rule": check.rule, "Model": check.model, "Tolerance": f"{check.tolerance:g}"}
    facts |= {"Alpha": f"{check.alpha:g}"} if check.alpha else {}
    labels = {"before_label": "Expected", "after_label": "Actual"}
    return Report(command="check", facts=facts, **labels | _shared(check, warns_of_falls=False))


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
    return {
        "subject": outcome.subject,
        "passed": outcome.passed,
        "incomplete": outcome.verdict == "incomplete",
        "headline": outcome.headline,
        "notes": list(outcome.notes()),
        "dimensions": [_dimension(outcome, row, violated) for row in (*outcome.means, *outcome.slices)],
        "tables": list(cost_grid(outcome.costs)),
        "distributions": [distribution(name, rows["after"], rows["before"]) for (name,), rows in scored.items()],
        "cases": _cases(outcome, standings.head(MAX_CASES), scores),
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


def _cases(outcome: PairedOutcome, standings: pl.DataFrame, scores: pl.DataFrame) -> list[CaseRow]:
    sides = outcome.sides
    shown = standings.join(sides.cases.drop("status", strict=False), "position", maintain_order="left")
    old_outputs, old_reasons = _details(sides.before, shown["position"])
    new_outputs, new_reasons = _details(sides.after, shown["partner"])
    by_case = scores.join(shown, "position", how="semi", maintain_order="left").rows_by_key("position", named=True)
    cases = []
    for case in shown.iter_rows(named=True):
        position, partner, latency = case["position"], case["partner"], case["latency_ms_after"]
        own = []
        for row in by_case.get(position, ()):
            reason, verdict = new_reasons.get((partner, row["dimension"]), (None, None))
            reason_before, _ = old_reasons.get((position, row["dimension"]), (None, None))
            figures = (row["dimension"], row["after"], row["before"], row["status"])
            own.append(
                Score(
                    *figures, verdict, reason, reason_before, informational=not row["decides"], flipped=row["flipped"]
                )
            )
        outputs = (new_outputs.get(partner), old_outputs.get(position), latency and latency / 1000)
        cases.append(CaseRow(case["case_id"], case["status"], case["text"], case["note"] or "", own, *outputs))
    return cases


def _details(side: Side, positions: pl.Series) -> tuple[dict[int, Any], dict[tuple[int, str], tuple[str, str]]]:
    """The output of each case, and the reason and verdict of each of its scores. The first attempt speaks."""
    members = side.members.filter(pl.col("position").is_in(positions.implode()))

    def rows(table: str, *columns: str) -> pl.DataFrame:
        own = side.tables.frame(table, [*CASE_KEY, "model", "attempt", *columns]).join(members, CASE_KEY)
        return (own.filter(model=side.model) if side.model else own).sort("number", "attempt", descending=True)

    outputs = dict(rows("results", "output").select("position", "output").drop_nulls().iter_rows())
    reasons = rows("scores", "dimension", "reason", "verdict").select("position", "dimension", "reason", "verdict")
    return (
        {position: jsontext.decode(output, "An output") for position, output in outputs.items()},
        {(position, dimension): (reason, verdict) for position, dimension, reason, verdict in reasons.iter_rows()},
    )
