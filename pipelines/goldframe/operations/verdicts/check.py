"""``goldframe check``: holds a report to a golden set."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

import polars as pl

from goldframe.errors import SourceError, UsageError
from goldframe.loading import sources
from goldframe.model.options import Destination, Reading, Source
from goldframe.model.projection import Projection
from goldframe.model.tables import Tables
from goldframe.operations.verdicts import reporting, runs
from goldframe.operations.verdicts.check_outcome import Check, Rule, SuiteTest
from goldframe.operations.verdicts.coverage import Coverage
from goldframe.reports.write import check_destinations, write_reports
from goldframe.sql.database import Database
from goldframe.sql.files import sql_beside

_sql = sql_beside(__file__)


@dataclass(frozen=True)
class _Limits:
    rule: Rule | None = None
    tolerance: float = 0.0
    alpha: float = runs.ALPHA
    max_missing: float = 0.0


def check(
    golden: Source,
    report: Source,
    *,
    model: str | None = None,
    rule: Rule | None = None,
    tolerance: float = 0.0,
    alpha: float = runs.ALPHA,
    allow_missing: bool = False,
    max_missing: float = 0.0,
    junit: Destination | None = None,
    markdown: Destination | None = None,
    html: Destination | None = None,
    **reading: Unpack[Reading],
) -> Check:
    """Checks one model's scores in a report against a golden set, by the calibrated rule if the set allows it."""
    runs.check_limits(tolerance=tolerance, alpha=alpha, max_missing=max_missing)
    destinations = {"junit": junit, "markdown": markdown, "html": html}
    shown = runs.DETAILS if check_destinations([golden, report], **destinations) else ()
    expectations = sources.read_leniently(golden, Projection.of(*runs.CASES, *shown, "expected", "sources"), reading)
    expectations = expectations.holding("cases")
    results = _read_report(report, expectations, model, shown, reading)
    runs.set_aside([expectations, results], [golden, report], reading)
    limits = _Limits(rule, tolerance, alpha, 1.0 if allow_missing else max_missing)
    with runs.paired(expectations, results) as database:
        outcome = _judge(database, expectations, results, model, limits)
        write_reports(lambda: reporting.of_check(outcome, database), [golden, report], **destinations)
    return outcome


def check_against(golden: Tables, report: Source, *, model: str | None = None) -> Check:
    """``check`` with its defaults, for a golden set that has been read already."""
    results = _read_report(report, golden, model, (), {})
    runs.set_aside([results], [report], {})
    with runs.paired(golden, results) as database:
        return _judge(database, golden, results, model, _Limits())


def _read_report(report: Source, golden: Tables, model: str | None, shown: Sequence[str], reading: Reading) -> Tables:
    human = ["scores.human_score"] if _prefers_human(golden) else []
    return runs.read_results(report, [*runs.SCORES, *shown, *human], [model or _source_model(golden)], reading)


def _judge(database: Database, golden: Tables, results: Tables, model: str | None, limits: _Limits) -> Check:
    _require_expectations(golden)
    rule = _choose_rule(limits.rule, golden)
    model = runs.choose_model(results, model, _source_model(golden), "--model")
    database.run(_sql("reference_expected"))
    lower = runs.lower_is_better(golden, results)
    database.run(_sql("sides"), model=model, human_scores=_prefers_human(golden), lower_is_better=lower)
    scale_max = 1.0 if results.header.scale_max == 1 else golden.header.scale_max
    scores = database.frame(_sql("check"), scale_max=scale_max).with_columns(allowed=pl.lit(float(limits.tolerance)))
    runs.refuse_huge(scores["before"], scores["after"])
    tests: list[SuiteTest] = []
    if rule == "calibrated":
        from goldframe.operations.verdicts import calibrated, calibration

        known = calibration.parse(runs.facts(golden)["calibration"], golden.header.source)
        scores, tests = calibrated.judge(scores, known, limits.alpha, limits.tolerance)
    return Check(
        scores=scores.with_columns(is_failure=(pl.col("gain") < -pl.col("allowed")).fill_null(False)),
        coverage=Coverage.of(database, limits.max_missing, all_required=True),
        golden=golden.header.source,
        report=results.header.source,
        model=model,
        rule=rule,
        tolerance=limits.tolerance,
        alpha=limits.alpha if rule == "calibrated" else None,
        dimensions=tests,
    )


def _source_model(golden: Tables) -> str | None:
    model = runs.facts(golden).get("source_model")
    return None if model is None else str(model)


def _prefers_human(golden: Tables) -> bool:
    return runs.facts(golden).get("human_scores") is True


def _require_expectations(golden: Tables) -> None:
    if not golden.expected.is_empty():
        return
    source = golden.header.source
    if golden.header.holds == "results":
        raise SourceError(
            f"{source} is a report, and has no expected scores. Name the golden set first, "
            "or use `goldframe compare` for two reports."
        )
    raise SourceError(
        f"{source} has no expected scores, so there is nothing to check. "
        "Make a golden set with `goldframe dataset from-bench`, or add scores with `goldframe dataset add -e`."
    )


def _choose_rule(rule: Rule | None, golden: Tables) -> Rule:
    is_calibrated = runs.facts(golden).get("calibration") is not None
    if rule not in (None, "floor", "calibrated"):
        raise UsageError(f"--rule is '{rule}', and must be floor or calibrated.")
    if rule == "calibrated" and not is_calibrated:
        raise UsageError(
            f"{golden.header.source} is not calibrated. Make it from two or more runs of the same cases: "
            "goldframe dataset from-bench RUN1 RUN2 RUN3 -o golden.json"
        )
    return rule or ("calibrated" if is_calibrated else "floor")
