"""``goldframe compare``: two runs, paired by case."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import polars as pl

from goldframe.errors import SourceError, UsageError
from goldframe.model.options import Destination, Reading, Sources, each_source, listed, paths_of
from goldframe.model.tables import Tables
from goldframe.operations.verdicts import reporting, rules, runs
from goldframe.operations.verdicts.compare_outcome import Comparison
from goldframe.operations.verdicts.paired import PairedSides, overall_is_repeat, pair_sides
from goldframe.operations.verdicts.policy import ALPHA, Names, Policy, as_names, require_size
from goldframe.operations.verdicts.side import refuse_other_scales, side_of_runs
from goldframe.operations.verdicts.slices import clusters_of
from goldframe.reports.write import check_destinations, write_reports


def compare(
    baseline: Sources,
    candidate: Sources | None = None,
    *,
    model: str | None = None,
    baseline_model: str | None = None,
    candidate_model: str | None = None,
    dimension: Names = None,
    lower_is_better: Names = None,
    cluster: str | None = None,
    by: Names = None,
    margin: float = 0.0,
    alpha: float = ALPHA,
    allow_missing: bool = False,
    max_missing: float = 0.0,
    allow_changed: bool = False,
    must_pass: str | None = None,
    max_increase: Names = None,
    junit: Destination | None = None,
    markdown: Destination | None = None,
    html: Destination | None = None,
    force: bool = False,
    **reading: Unpack[Reading],
) -> Comparison:
    """Tests whether a candidate run is worse than a baseline run, case by case.

    Args:
        baseline: The run to compare with. Several runs of a model count as attempts, and different tasks as slices.
        candidate: The new run or runs. By default ``baseline``, for two of its models.
        model: The model of both sides, where they have several.
        baseline_model: The baseline's model.
        candidate_model: The candidate's model.
        dimension: Judge only these dimensions. Costs such as ``latency_ms`` may be named too.
        lower_is_better: Dimensions in which a rise is worse, where the files do not say so.
        cluster: A metadata key. Cases that share its value are not independent.
        by: Metadata keys to slice by, besides the tags.
        margin: A drop in a mean that is accepted, even if significant.
        alpha: The share of unchanged runs that may be failed by chance.
        allow_missing: Tolerate missing, failed and unscored cases and attempts.
        max_missing: Tolerate this share of them, such as 0.02.
        allow_changed: Compare the scores even where the evaluator or the reference answer has changed.
        must_pass: A SQL condition. Any drop beyond ``margin`` in a case that meets it is a failure.
        max_increase: Limits on the rise of a cost, such as ``"cost_usd:20%"`` or ``"latency_ms:500"``.
        junit: Where to write a JUnit XML report.
        markdown: Where to write a Markdown summary.
        html: Where to write a web page.
        force: Replace a report file that goldframe did not write.
        **reading: How the sources are read, as for ``load``.

    Returns:
        The result. Its ``verdict`` is ``passed``, ``regressed`` or ``incomplete``, and ``dimensions`` has the tests.

    Raises:
        SourceError: A source cannot be read, or the runs share no case, dimension, scale or direction.
        UsageError: An option makes no sense for these runs.
    """
    require_size("--margin", margin)
    policy = Policy(
        None, margin, alpha, allow_missing, max_missing, allow_changed, dimension, by, must_pass, max_increase
    )
    baseline_model, candidate_model = baseline_model or model, candidate_model or model
    if candidate is None and (not (baseline_model and candidate_model) or baseline_model == candidate_model):
        raise UsageError("Name a second run, or two models of this one with --baseline-model and --candidate-model.")
    destinations = {"junit": junit, "markdown": markdown, "html": html}
    inputs = [*paths_of(baseline), *(() if candidate is None else paths_of(candidate))]
    is_detailed = bool(check_destinations(inputs, force=force, **destinations))
    parts = [*runs.SCORES, *runs.parts_for(policy, is_detailed=is_detailed)]
    sides = _read(baseline, candidate, parts, baseline_model, candidate_model, reading)
    runs.set_aside(sides, inputs, reading)
    old_model, new_model = _choose_models(sides[0], sides[-1], baseline_model, candidate_model)
    before, after = side_of_runs(sides[0], old_model), side_of_runs(sides[-1], new_model)
    refuse_other_scales([*before.headers, *after.headers])

    paired = pair_sides(before, after, policy, lower_is_better=as_names(lower_is_better))
    _require_overlap(paired)
    paired = replace(paired, scores=_with_rules(paired, policy, cluster))
    ruling = rules.judge(paired, policy)
    if cluster and any(row.clusters == 1 for row in ruling.means):
        raise UsageError(f"--cluster {cluster} puts every case in one cluster, which leaves nothing to test.")
    outcome = Comparison(paired, ruling, policy, before.name, after.name, old_model, new_model, cluster)
    write_reports(lambda: reporting.of_comparison(outcome), inputs, force=force, **destinations)
    return outcome


def _read(
    old: Sources,
    new: Sources | None,
    parts: Sequence[str],
    old_model: str | None,
    new_model: str | None,
    reading: Reading,
) -> list[Tables]:
    """Returns both sides' tables, or those of the one source that holds both."""
    if new is None or (
        listed(old) == listed(new) and len(listed(old)) == len(each_source(old)) == len(each_source(new))
    ):
        return [runs.read_results(old, parts, [old_model, new_model], reading)]
    return [
        runs.read_results(old, parts, [old_model or new_model], reading),
        runs.read_results(new, parts, [new_model or old_model], reading),
    ]


def _choose_models(old: Tables, new: Tables, old_model: str | None, new_model: str | None) -> tuple[str, str]:
    """A side whose model is not named takes the other side's."""
    offered = runs.models_of(new)
    usual = new_model or (offered[0] if len(offered) == 1 else None)
    old_model = runs.choose_model(old, old_model, usual, "--model or --baseline-model")
    return old_model, runs.choose_model(new, new_model, old_model, "--candidate-model")


def _require_overlap(paired: PairedSides) -> None:
    both = f"{paired.before.name} and {paired.after.name}"
    if not paired.cases["partner"].count():
        raise SourceError(f"{both} share no case: no input is in both. Name two runs of the same cases.")
    # The means of two unrelated sets of dimensions have only the name `overall` in common.
    own, theirs = ([name for name in side.dimensions if name != "overall"] for side in (paired.before, paired.after))
    is_asked_for = paired.scores["is_cost"].any() or (paired.scores["dimension"] == "overall").all()
    if own and theirs and set(own).isdisjoint(theirs) and not is_asked_for:
        raise SourceError(
            f"{both} share no dimension: {', '.join(own)} against {', '.join(theirs)}. "
            "Name two runs that were scored alike."
        )


def _with_rules(paired: PairedSides, policy: Policy, cluster: str | None) -> pl.DataFrame:
    scores = paired.scores
    if not as_names(policy.dimension) and overall_is_repeat(scores):
        scores = scores.filter(pl.col("dimension") != "overall")
    if cluster:
        clusters = clusters_of(paired.cases, paired.before, paired.after, cluster)
        scores = scores.join(clusters, "position", maintain_order="left")
    else:
        scores = scores.with_columns(cluster="position")
    gain = (pl.col("after") - pl.col("before")).round(12) * pl.col("direction")
    return scores.with_columns(gain=gain, rule=pl.lit("paired"), is_clustered=bool(cluster))
