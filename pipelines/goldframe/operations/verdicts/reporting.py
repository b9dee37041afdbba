"""Tells the result of ``check`` or ``compare`` in the terms that the JUnit, Markdown and HTML reports share."""

from typing import Any

import polars as pl

from goldframe.operations.verdicts.check_outcome import Check, SuiteTest
from goldframe.operations.verdicts.compare_outcome import Comparison, Difference
from goldframe.operations.verdicts.judgement import Judgement
from goldframe.reports.model import MAX_CASES, WORST_FIRST, CaseRow, Dimension, Report, Score, Status
from goldframe.sql.database import Database
from goldframe.sql.files import sql_beside

_sql = sql_beside(__file__)


def of_check(check: Check, database: Database) -> Report:
    facts = {"Rule": check.rule, "Model": check.model, "Tolerance": f"{check.tolerance:g}"}
    tested = {test.dimension for test in check.dimensions}
    scores = check.scores.with_columns(severity=-pl.col("gain"), is_warning=False)
    return Report(
        command="check",
        facts=facts | ({"Alpha": f"{check.alpha:g}"} if check.alpha else {}),
        before_label="Expected",
        after_label="Actual",
        dimensions=[
            *(_suite_test(test) for test in check.dimensions if not test.added_by_hand),
            *_floors(check.scores.filter(~pl.col("dimension").is_in(tested))),
            *(_suite_test(test) for test in check.dimensions if test.added_by_hand),
        ],
        **_shared(check, scores, database, old_model=None, new_model=check.model),
    )


def of_comparison(comparison: Comparison, database: Database) -> Report:
    old_model, new_model = comparison.baseline_model, comparison.candidate_model
    facts = {"Baseline": old_model, "Candidate": new_model, "Alpha": f"{comparison.alpha:g}"}
    facts["Margin"] = f"{comparison.margin:g}"
    scores = comparison.scores.with_columns(is_failure=False, is_warning=pl.col("gain") < 0)
    return Report(
        command="compare",
        facts=facts | ({"Clustered by": comparison.cluster} if comparison.cluster else {}),
        dimensions=[
            *(_difference(row, None) for row in comparison.dimensions),
            *(_difference(row, f"{comparison.by} = {row.slice or '(none)'}") for row in comparison.slices),
        ],
        **_shared(comparison, scores, database, old_model=old_model, new_model=new_model),
    )


def _suite_test(test: SuiteTest) -> Dimension:
    """The change is shown net of luck, so that its interval is the one that was tested."""
    before = test.expected + (test.luck if test.lower_is_better else -test.luck)
    delta = test.actual - before
    luck = f"The golden set's mean is {test.expected:.3f}, of which {test.luck:.3f} is likely luck. "
    return Dimension(
        test.dimension,
        "failed" if test.regressed else "passed",
        test.n,
        after=test.actual,
        before=before,
        delta=delta,
        interval=(delta - test.half_width, delta + test.half_width),
        p_value=test.p_value,
        slice="added by hand" if test.added_by_hand else None,
        lower_is_better=test.lower_is_better,
        note=(luck if test.luck >= 0.0005 else "") + f"Detects a drop of {test.detectable_drop:.3f}.",
    )


def _floors(scores: pl.DataFrame) -> list[Dimension]:
    """The floor rule tests no mean, so the cases carry its failures."""
    by_dimension = scores.drop_nulls("after").group_by("dimension", maintain_order=True)
    means = by_dimension.agg(pl.len(), pl.mean("after", "before"), pl.sum("is_failure"), pl.first("direction"))
    return [
        Dimension(
            name, "warning" if fell else "passed", n, after, before, after - before, lower_is_better=direction < 0
        )
        for name, n, after, before, fell, direction in means.iter_rows()
    ]


def _difference(row: Difference, slice: str | None) -> Dimension:
    statuses: dict[str, Status] = {"worse": "warning" if slice else "failed", "within margin": "warning"}
    return Dimension(
        row.dimension,
        statuses.get(row.verdict, "passed"),
        row.n,
        after=row.candidate,
        before=row.baseline,
        delta=row.delta,
        interval=None if row.ci_low is None or row.ci_high is None else (row.ci_low, row.ci_high),
        p_value=row.p_adjusted,
        slice=slice,
        lower_is_better=row.lower_is_better,
        note=f"{row.worse} worse, {row.better} better",
    )


def _shared(judgement: Judgement, scores: pl.DataFrame, database: Database, **models: str | None) -> dict[str, Any]:
    from goldframe.reports.bins import distribution

    gap: Status = "skipped" if judgement.coverage.is_complete else "error"
    scores = scores.with_columns(
        status=pl.when("is_failure")
        .then(pl.lit("failed"))
        .when(pl.col("after").is_null())
        .then(pl.lit(gap))
        .when("is_warning")
        .then(pl.lit("warning"))
        .otherwise(pl.lit("passed"))
    )
    standings = _standings(scores, judgement.coverage.gaps, gap)
    scored = scores.drop_nulls("after").partition_by("dimension", as_dict=True)
    return {
        "subject": judgement.subject,
        "passed": judgement.passed,
        "headline": judgement.headline,
        "notes": list(judgement.notes()),
        "distributions": [distribution(name, rows["after"], rows["before"]) for (name,), rows in scored.items()],
        "cases": _cases(standings.head(MAX_CASES), scores, database, models),
        "counts": dict(standings["status"].value_counts().sort("status").iter_rows()),
    }


def _standings(scores: pl.DataFrame, gaps: pl.DataFrame, gap: Status) -> pl.DataFrame:
    """The status of each of the reference's cases, which is that of its worst score or gap, worst first."""
    whole = gaps.filter(pl.col("position").is_not_null(), pl.col("dimension").is_null())
    is_unchecked = pl.col("status") == "unchecked"
    whole = whole.select(
        "position",
        status=pl.when(is_unchecked).then(pl.lit("skipped")).otherwise(pl.lit(gap)),
        note=pl.when(is_unchecked)
        .then(pl.lit("nothing to hold it to"))
        .otherwise(pl.concat_str("status", "error", separator=": ", ignore_nulls=True)),
    )
    rows = pl.concat([scores.select("position", "status", "severity"), whole], how="diagonal")
    ranked = rows.with_columns(pl.col("status").cast(pl.Enum(WORST_FIRST)))
    cases = ranked.group_by("position").agg(pl.min("status"), pl.max("severity", "note"))
    return cases.sort("status", "severity", "position", descending=[False, True, False], nulls_last=True)


def _cases(
    standings: pl.DataFrame, scores: pl.DataFrame, database: Database, models: dict[str, str | None]
) -> list[CaseRow]:
    database.register("shown", standings.select("position"))
    details = {row["position"]: row for row in database.rows(_sql("case_details"), **models)}
    by_case = scores.join(standings, on="position", how="semi", maintain_order="left").rows_by_key(
        "position", named=True
    )
    cases = []
    for position, status, note in standings.select("position", "status", "note").iter_rows():
        case = details[position]
        own = [_score(row, case["reasons"] or {}, case["reasons_before"] or {}) for row in by_case.get(position, ())]
        outputs = {key: case[key] for key in ("output", "output_before", "seconds")}
        cases.append(CaseRow(case["case_id"], status, case["text"], note or "", own, **outputs))
    return cases


def _score(row: dict[str, Any], reasons: dict[str, Any], reasons_before: dict[str, Any]) -> Score:
    name = row["dimension"]
    reason_before = reasons_before.get(name, {}).get("reason")
    return Score(name, row["after"], row["before"], row["status"], reason_before=reason_before, **reasons.get(name, {}))
