"""``goldframe compare``: two runs, paired by case."""

from collections.abc import Sequence
from typing import Unpack

import polars as pl

from goldframe.errors import SourceError, UsageError, suggest
from goldframe.model.options import Destination, Reading, Source, listed
from goldframe.model.tables import Tables
from goldframe.operations.verdicts import reporting, runs
from goldframe.operations.verdicts.compare_outcome import Comparison, Difference
from goldframe.operations.verdicts.coverage import Coverage
from goldframe.operations.verdicts.significance import differences
from goldframe.reports.write import check_destinations, write_reports
from goldframe.sql.database import Database
from goldframe.sql.files import sql_beside

_sql = sql_beside(__file__)


def compare(
    baseline: Source,
    candidate: Source | None = None,
    *,
    model: str | None = None,
    baseline_model: str | None = None,
    candidate_model: str | None = None,
    dimension: Sequence[str] | None = None,
    lower_is_better: Sequence[str] | None = None,
    cluster: str | None = None,
    by: str | None = None,
    margin: float = 0.0,
    alpha: float = runs.ALPHA,
    allow_missing: bool = False,
    max_missing: float = 0.0,
    junit: Destination | None = None,
    markdown: Destination | None = None,
    html: Destination | None = None,
    **reading: Unpack[Reading],
) -> Comparison:
    """Tests each dimension for a difference between two runs, or between two models of one report."""
    runs.check_limits(margin=margin, alpha=alpha, max_missing=max_missing)
    baseline_model, candidate_model = baseline_model or model, candidate_model or model
    if candidate is None and (not (baseline_model and candidate_model) or baseline_model == candidate_model):
        raise UsageError("Name a second run, or two models of this one with --baseline-model and --candidate-model.")
    inputs = list(dict.fromkeys(listed([baseline, baseline if candidate is None else candidate])))
    is_detailed = bool(check_destinations(inputs, junit=junit, markdown=markdown, html=html))
    parts = [
        *runs.SCORES,
        *(runs.DETAILS if is_detailed else ()),
        *(("cases.metadata", "cases.tags") if cluster or by else ()),
    ]
    old, new = _read(inputs, parts, baseline_model, candidate_model, reading)
    old_model, new_model = _choose_models(old, new, baseline_model, candidate_model)

    with runs.paired(old, new) as database:
        selected, flipped = _names(dimension), _names(lower_is_better)
        lower = flipped + runs.lower_is_better(old, new)
        known = database.run(_sql("reference_run"), model=old_model, dimensions=selected or None, lower_is_better=lower)
        _require_dimensions([*selected, *flipped], [name for (name,) in known.fetchall()], old, old_model)
        database.run(_sql("sides"), model=new_model, human_scores=False, lower_is_better=lower)
        coverage = Coverage.of(database, 1.0 if allow_missing else max_missing, all_required=False)
        _require_overlap(coverage, old, new)
        _group_cases(database, cluster, by)
        scores = database.frame(_sql("compare_scores"))
        runs.refuse_huge(scores["before"], scores["after"])
        sums = database.rows(_sql("compare"))
        whole, slices = (
            differences(family, alpha=alpha, margin=margin, is_clustered=bool(cluster))
            for family in ([row for row in sums if row["is_whole"]], [row for row in sums if not row["is_whole"]])
        )
        if cluster and any(row.clusters == 1 for row in whole):
            raise UsageError(f"--cluster {cluster} puts every case in one cluster, which leaves nothing to test.")
        outcome = Comparison(
            scores=_ranked(scores, whole, has_one_scale=old.header.scale is not None),
            coverage=coverage,
            baseline=old.header.source,
            candidate=new.header.source,
            baseline_model=old_model,
            candidate_model=new_model,
            alpha=alpha,
            margin=margin,
            cluster=cluster,
            by=by,
            dimensions=whole,
            slices=slices,
        )
        write_reports(
            lambda: reporting.of_comparison(outcome, database), inputs, junit=junit, markdown=markdown, html=html
        )
    return outcome


def _read(
    inputs: Sequence[str], parts: Sequence[str], old_model: str | None, new_model: str | None, reading: Reading
) -> tuple[Tables, Tables]:
    if len(inputs) == 1:
        sides = [runs.read_results(inputs[0], parts, [old_model, new_model], reading)]
    else:
        models = (old_model or new_model, new_model or old_model)
        sides = [
            runs.read_results(source, parts, [model], reading) for source, model in zip(inputs, models, strict=True)
        ]
    runs.set_aside(sides, inputs, reading)
    old, new = sides[0].header, sides[-1].header
    if None not in (old.scale_max, new.scale_max) and old.scale_max != new.scale_max:
        raise SourceError(
            f"{old.source} scores up to {old.scale_max:g} and {new.source} up to {new.scale_max:g}, "
            "so they cannot be compared. Name two runs that were scored alike."
        )
    return sides[0], sides[-1]


def _choose_models(old: Tables, new: Tables, old_model: str | None, new_model: str | None) -> tuple[str, str]:
    """A side whose model is not named takes the other side's."""
    only_new = new.header.models[0] if len(new.header.models) == 1 else None
    old_model = runs.choose_model(old, old_model, new_model or only_new, "--model or --baseline-model")
    return old_model, runs.choose_model(new, new_model, old_model, "--candidate-model")


def _names(names: Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _require_dimensions(named: list[str], known: list[str], old: Tables, model: str) -> None:
    if not known:
        advice = "Name a run that was scored; for a golden set, use `goldframe check`."
        raise SourceError(f"{old.header.source} has no scores for {model}. {advice}")
    for name in named:
        if name not in known:
            raise UsageError(f"{old.header.source} has no dimension '{name}'. {suggest(name, known)}")


def _require_overlap(coverage: Coverage, old: Tables, new: Tables) -> None:
    both = f"{old.header.source} and {new.header.source}"
    if not coverage.cases_paired:
        raise SourceError(f"{both} share no case: no input is in both. Name two runs of the same cases.")
    absent, offered = coverage.absent_dimensions, coverage.new_dimensions
    if not coverage.cases_scored and offered and set(offered).isdisjoint(absent):
        raise SourceError(
            f"{both} share no dimension: {', '.join(absent)} "
            f"against {', '.join(offered)}. Name two runs that were scored alike."
        )


def _group_cases(database: Database, cluster: str | None, by: str | None) -> None:
    (found,) = database.rows(_sql("compare_groupings"), cluster=cluster or None, by=by or None)
    for flag, key, count in (("--cluster", cluster, found["clustered"]), ("--by", by, found["sliced"])):
        if key and not count:
            keys = [name for (name,) in database.run(_sql("compare_keys")).fetchall()]
            raise UsageError(f"{flag}: no paired case has '{key}' in its metadata. {suggest(key, keys)}")


def _ranked(scores: pl.DataFrame, whole: Sequence[Difference], *, has_one_scale: bool) -> pl.DataFrame:
    """Adds ``severity``, which sorts falls by their share of the range, those of a regressed dimension first."""
    both = pl.col("before").append(pl.col("after"))
    span = both.max() - both.min()
    share = (-pl.col("gain") / (span if has_one_scale else span.over("dimension"))).fill_nan(0)
    is_regressed = pl.col("dimension").is_in([row.dimension for row in whole if row.verdict == "worse"])
    return scores.with_columns(severity=share + (is_regressed & (pl.col("gain") < 0)))
