"""``goldframe check``: holds a run to a golden set."""

from dataclasses import replace
from typing import Unpack

import polars as pl

from goldframe.errors import SourceError, UsageError
from goldframe.loading import sources
from goldframe.model.options import Destination, Reading, Source, Sources, paths_of
from goldframe.model.projection import Projection
from goldframe.model.tables import Header, Tables
from goldframe.operations.verdicts import calibration, reporting, rules, runs, scoring, suspects
from goldframe.operations.verdicts.baseline import baseline_of, side_of_golden
from goldframe.operations.verdicts.calibration import Calibration
from goldframe.operations.verdicts.check_outcome import Check
from goldframe.operations.verdicts.paired import PairedSides, overall_is_repeat, pair_sides
from goldframe.operations.verdicts.policy import ALPHA, Names, Policy, Rule, as_names
from goldframe.operations.verdicts.repeats import calibration_on_repeats
from goldframe.operations.verdicts.side import side_of_runs
from goldframe.reports.write import check_destinations, write_reports

_GOLDEN = (*runs.CASES, "cases.extra", "expected", "sources")
_DEFAULT_POLICY = Policy()


def check(
    golden: Source,
    report: Sources,
    *,
    model: str | None = None,
    rule: Rule | None = None,
    tolerance: float = 0.0,
    alpha: float = ALPHA,
    allow_missing: bool = False,
    max_missing: float = 0.0,
    allow_changed: bool = False,
    dimension: Names = None,
    by: Names = None,
    must_pass: str | None = None,
    max_increase: Names = None,
    junit: Destination | None = None,
    markdown: Destination | None = None,
    html: Destination | None = None,
    force: bool = False,
    **reading: Unpack[Reading],
) -> Check:
    """Checks a run against a golden set's expected scores.

    Args:
        golden: A dataset with expected scores, such as the result of ``from_bench``.
        report: The run to judge. Several runs count as attempts.
        model: Whose scores to judge. By default the golden set's source model, else the run's only one.
        rule: ``floor`` fails any drop. ``calibrated`` allows for noise, and is the default where repeats show it.
        tolerance: A drop that is accepted, beyond any noise.
        alpha: The share of unchanged runs that may be failed by chance.
        allow_missing: Tolerate missing, failed and unscored cases and attempts.
        max_missing: Tolerate this share of them, such as 0.02.
        allow_changed: Compare the scores even where the evaluator or the reference answer has changed.
        dimension: Judge only these dimensions. Costs such as ``latency_ms`` may be named too.
        by: Metadata keys to slice by, besides the tags.
        must_pass: A SQL condition. Any drop in a case that meets it is a failure.
        max_increase: Limits on the rise of a cost, such as ``"cost_usd:20%"`` or ``"latency_ms:500"``.
        junit: Where to write a JUnit XML report.
        markdown: Where to write a Markdown summary.
        html: Where to write a web page.
        force: Replace a report file that goldframe did not write.
        **reading: How the sources are read, as for ``load``.

    Returns:
        The result. Its ``verdict`` is ``passed``, ``regressed`` or ``incomplete``, and its ``headline`` says why.

    Raises:
        SourceError: A source cannot be read, the golden set has no expected scores, or the two cannot be compared.
        UsageError: An option makes no sense for these sources.
    """
    policy = Policy(
        rule, tolerance, alpha, allow_missing, max_missing, allow_changed, dimension, by, must_pass, max_increase
    )
    destinations = {"junit": junit, "markdown": markdown, "html": html}
    inputs = [*paths_of(golden), *paths_of(report)]
    parts = runs.parts_for(policy, is_detailed=bool(check_destinations(inputs, force=force, **destinations)))
    expectations = sources.read_leniently(golden, Projection.of(*_GOLDEN, *parts), reading).holding("cases")
    header = expectations.header
    human = ["scores.human_score"] if _prefers_human(header) else []
    results = runs.read_results(report, [*runs.SCORES, *parts, *human], [model or _source_model(header)], reading)
    runs.set_aside([expectations, results], inputs, reading)
    outcome = check_against(expectations, results, model=model, policy=policy)
    write_reports(lambda: reporting.of_check(outcome), inputs, force=force, **destinations)
    return outcome


def check_against(golden: Tables, run: Tables, *, model: str | None = None, policy: Policy = _DEFAULT_POLICY) -> Check:
    """Does the work of ``check`` on tables that have been read already."""
    header = golden.header
    _require_expectations(golden)
    model = runs.choose_model(run, model, _source_model(header), "--model")
    baseline = baseline_of(header)
    after = side_of_runs(run, model, human_scores=_prefers_human(header))
    paired = pair_sides(side_of_golden(golden, baseline), after, policy)
    stored = header.extra_keys.get("calibration")
    known = None
    if policy.rule != "floor":
        known = calibration_on_repeats(paired, baseline) if stored is None else calibration.parse(stored, header.source)
    if policy.rule == "calibrated" and known is None:
        raise UsageError(
            f"{header.source} is not calibrated. Make it from two or more runs of the same cases: "
            "goldframe dataset from-bench RUN1 RUN2 RUN3 -o golden.json"
        )
    scores = _with_rules(paired, policy, known, has_baseline=baseline is not None, is_stored=stored is not None)
    paired = replace(paired, scores=scores)
    ruling = rules.judge(paired, policy, known)
    found = suspects.find_suspects(paired, ruling, policy, known)
    if reruns := [each for each in after.facts.reruns if (each.model, each.purpose) == (model, "confirm")]:
        found = suspects.settle(found, reruns, ruling.case_level)
        ruling = replace(ruling, scores=suspects.with_reruns(ruling.scores, found))
    ruling = rules.with_floor_slices(ruling, policy.tolerance)
    may_be_noise = ruling.scores.filter("is_failure", ~pl.col("is_typed"), ~pl.col("is_must_pass")).height > 0
    is_unmeasured = known is None and policy.rule is None and bool(baseline and baseline.single_run)
    rule: Rule = "calibrated" if known and known.dimensions else "floor"
    return Check(paired, ruling, policy, header.source, after.name, model, rule, found, is_unmeasured and may_be_noise)


def _with_rules(
    paired: PairedSides, policy: Policy, known: Calibration | None, *, has_baseline: bool, is_stored: bool
) -> pl.DataFrame:
    """Rounds both sides to the stored precision, and says by which rule each score is judged."""
    scores = paired.scores
    scale_max = 1.0 if paired.after.headers[0].scale_max == 1 else paired.before.headers[0].scale_max
    places = scoring.places_of(scale_max)
    is_metric = scores["is_metric"].fill_null(False)

    def stored(side: pl.Series) -> pl.Series:
        written = scoring.rounded(side, 4).zip_with(is_metric, scoring.rounded(side, places))
        return side.zip_with(scores["is_cost"], written)

    digits = pl.when(is_metric | scores["is_cost"]).then(4).otherwise(places)
    scores = scores.with_columns(stored(scores["before"]), stored(scores["after"]), places=digits)
    has_noise = pl.col("dimension").is_in(list(known.dimensions) if known else [])
    if known:
        scores = calibration.apply(known, scores, paired.before.means)
        if not is_stored:
            has_noise &= ~pl.col("is_typed")
        elif not has_baseline:
            # A set of release 0.1 has no digests, so only its calibration shows which scores were measured.
            scores = scores.with_columns(is_typed=pl.col("is_added") | ~has_noise)
    if not as_names(policy.dimension) and overall_is_repeat(scores):
        # Under the floor rule a repeat changes no verdict, so the JSON goes on listing it.
        is_repeat = pl.col("dimension") == "overall"
        scores = scores.filter(~is_repeat) if known and known.dimensions else scores.with_columns(is_repeat=is_repeat)
    rule = (
        pl.when("is_cost").then(pl.lit("paired")).when(has_noise).then(pl.lit("calibrated")).otherwise(pl.lit("floor"))
    )
    return scores.with_columns(
        # Without the rounding, 4.1 - 4.4 would be a drop of more than 0.3.
        gain=(pl.col("after") - pl.col("before")).round(9) * pl.col("direction"),
        rule=rule,
        is_added=pl.col("is_added") & has_noise,
        is_typed=pl.col("is_typed").fill_null(False),
        cluster="position",
        is_clustered=False,
    )


def _source_model(golden: Header) -> str | None:
    model = golden.extra_keys.get("source_model")
    return None if model is None else str(model)


def _prefers_human(golden: Header) -> bool:
    return golden.extra_keys.get("human_scores") is True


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
