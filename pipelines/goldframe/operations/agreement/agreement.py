"""Holds a judge's scores to those that people gave the same outputs."""

import math
from collections.abc import Iterator
from dataclasses import fields
from typing import Unpack

import polars as pl

from goldframe.errors import SourceError
from goldframe.io.text import counted
from goldframe.loading import sources
from goldframe.loading.labels import with_labels
from goldframe.loading.sheet import read_sheet
from goldframe.model.options import Reading, Source, Sources
from goldframe.model.projection import Projection
from goldframe.operations.agreement import measures
from goldframe.operations.agreement.outcome import Agreement, DimensionAgreement, Disagreement, Ordering, ScoreConfusion

_PARTS = ("cases.case_id", "cases.input_hash", "cases.text", "results.overall", "scores")
_CASE = ["source", "case_id"]
_MAX_DISAGREEMENTS = 100
_FEW_CASES = 30


def agreement(run: Sources, *, labels: Source | None = None, **reading: Unpack[Reading]) -> Agreement:
    """Measures how closely a judge's scores follow those that people gave the same outputs.

    Args:
        run: A report or other results with the judge's scores.
        labels: A review sheet with people's scores. Without it, the run's own ``human_score`` values are used.
        **reading: How the run is read, as for ``load``.

    Returns:
        For each of the ``dimensions``, correlations, kappa and bias with 95% intervals, and how often the judge
        orders two models as people do. Then the 100 worst ``disagreements``.

    Raises:
        SourceError: No output has both scores, or a row of the sheet fits no result of the run.
    """
    parts = (*_PARTS, *([] if labels is None else ["results.output"]))
    tables = sources.read(run, Projection.of(*parts), reading).holding("results", "traces")
    if labels is not None:
        tables = with_labels(tables, read_sheet(labels, reading))
    labelled = tables.scores.drop_nulls("human_score")
    pairs = labelled.drop_nulls("score")
    if not pairs.height:
        raise SourceError(_why_no_pairs(tables.name, labelled.height, labels is not None))
    by_dimension = pairs.partition_by("dimension", maintain_order=True)
    gaps = pl.concat(map(_with_gaps, by_dimension)).filter(pl.col("gap") > 1e-9)
    worst = gaps.sort("gap", descending=True, maintain_order=True).head(_MAX_DISAGREEMENTS)
    worst = worst.join(tables.cases.select(*_CASE, "text"), _CASE, how="left", maintain_order="left")
    return Agreement(
        dimensions=list(map(_measured, by_dimension)),
        disagreements=[Disagreement(*row) for row in worst.select(each.name for each in fields(Disagreement)).rows()],
        notes=list(_notes(by_dimension, unjudged=labelled.height - pairs.height)),
    )


def _why_no_pairs(name: str, labelled: int, has_sheet: bool) -> str:
    if labelled:
        return f"The judge scored none of the outputs of {name} that people did. `goldframe score` scores them."
    if has_sheet:
        return "The sheet has no scores. Put them in a column named human.DIMENSION, or human.overall."
    return (
        f"{name} holds no scores by people. Give a review sheet with --labels FILE, "
        "or name a table's column with --map human.DIMENSION=COLUMN."
    )


def _measured(pairs: pl.DataFrame) -> DimensionAgreement:
    judge, human = pairs["score"].to_numpy(), pairs["human_score"].to_numpy()
    cases = pairs.select(pl.struct(_CASE).rank("dense") - 1).to_series().to_numpy()
    is_one_scale = _share_a_scale(pairs)
    categories = measures.categories(judge, human) if is_one_scale else None
    wanted = [measures.pearson, measures.spearman, measures.kendall]
    wanted += [measures.kappa] * (categories is not None) + [measures.bias] * is_one_scale
    values = {each.__name__: value for each in wanted if math.isfinite(value := each(judge, human))}
    intervals = {each.__name__: ends for each in wanted if (ends := measures.interval(each, judge, human, cases))}
    confusion = None
    if categories is not None:
        confusion = ScoreConfusion(categories.tolist(), measures.confusion(judge, human, categories).tolist())
    return DimensionAgreement(
        pairs["dimension"][0],
        pairs.height,
        pearson=values.get("pearson"),
        spearman=values.get("spearman"),
        kendall=values.get("kendall"),
        kappa=values.get("kappa"),
        bias=values.get("bias"),
        intervals=intervals,
        confusion=confusion,
        ordering=_ordering(pairs),
    )


def _share_a_scale(pairs: pl.DataFrame) -> bool:
    """False where one side plainly scores from 0 to 1 and the other does not, or goes ten times as high."""
    smaller, larger = sorted((pairs[side].to_numpy() for side in ("score", "human_score")), key=lambda own: own.max())
    is_unit = 0 <= smaller.min() < 1 and smaller.max() <= 1
    return not ((is_unit and larger.max() > 2) or 10 < 10 * smaller.max() <= larger.max())


def _with_gaps(pairs: pl.DataFrame) -> pl.DataFrame:
    """Adds how far apart the two scores are as a share of their range, so that dimensions can be ranked together."""
    judge, human = pl.col("score"), pl.col("human_score")
    if _share_a_scale(pairs):
        both = pl.concat([judge, human])
        gap = (judge - human) / (both.max() - both.min())
    else:
        gap = (judge - judge.min()) / (judge.max() - judge.min()) - (human - human.min()) / (human.max() - human.min())
    return pairs.with_columns(gap=gap.abs().fill_nan(0))


def _ordering(pairs: pl.DataFrame) -> Ordering | None:
    means = pairs.group_by(*_CASE, "model").agg(pl.col("score", "human_score").mean().round(10))
    ranked = means.join(means, _CASE, suffix="_other").filter(pl.col("human_score") > pl.col("human_score_other"))
    lead = ranked["score"] - ranked["score_other"]
    return Ordering(ranked.height, int((lead > 0).sum()), int((lead == 0).sum())) if ranked.height else None


def _notes(by_dimension: list[pl.DataFrame], unjudged: int) -> Iterator[str]:
    for pairs in by_dimension:
        name = pairs["dimension"][0]
        if not _share_a_scale(pairs):
            yield f"In {name} the judge and people use different scales, so there is no kappa or bias."
        if constant := [
            who for who, side in (("the judge", "score"), ("people", "human_score")) if pairs[side].n_unique() == 1
        ]:
            yield f"In {name} {' and '.join(constant)} gave every output the same score, so there is no correlation."
        if (cases := pairs.n_unique(_CASE)) < _FEW_CASES:
            yield f"{name} has only {counted(cases, 'case')}, so its figures are rough."
    if unjudged:
        yield f"Left out: {counted(unjudged, 'score')} by people where the judge gave none."
