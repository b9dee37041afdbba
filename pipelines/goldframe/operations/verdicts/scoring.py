"""Turns one model's results and scores into a mean for each case and dimension."""

import numpy as np
import polars as pl

from goldframe.errors import SourceError
from goldframe.operations.verdicts.facts import HeaderFacts
from goldframe.operations.verdicts.policy import COSTS
from goldframe.operations.verdicts.statistics.sample import Floats

# The squares of larger scores would overflow.
_MAX_SCORE = 1e50
_RESULT = ["position", "run"]
# Of a case's rows of `means_of`, the attempts that answered every dimension. `overall` only follows from the others.
FULLY_ANSWERED = pl.coalesce(pl.col("answered").filter(pl.col("dimension") != "overall").min(), pl.min("answered"))


def marks_of(results: pl.DataFrame, scores: pl.DataFrame) -> pl.DataFrame:
    """Returns ``position, run, dimension, score, is_metric``, in which ``overall`` is a dimension like any other.

    A null score does not apply. A score that the judge failed to give has no row.
    """
    overalls = results.filter(pl.col("overall").is_not_null())
    if (scores["dimension"] == "overall").any():
        overalls = overalls.join(scores.filter(dimension="overall"), _RESULT, how="anti")
    given = scores.filter(pl.col("score").is_not_null() | (pl.col("verdict") == "not_applicable"))
    return pl.concat(
        [
            given.select(*_RESULT, "dimension", "score", pl.col("is_metric").fill_null(False)),
            overalls.select(*_RESULT, dimension=pl.lit("overall"), score="overall", is_metric=False),
        ]
    )


def with_human_scores(
    results: pl.DataFrame, scores: pl.DataFrame, facts: HeaderFacts, scale: tuple[float, float] | None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Puts each reviewer's score in place of the judge's, and works out ``overall`` again where one was used."""
    score, dimension = pl.col("score"), pl.col("dimension")
    scores = scores.with_columns(score=pl.coalesce("human_score", score))
    counted = scores.filter(
        pl.col("is_metric").ne_missing(True),
        pl.col("verdict").ne_missing("not_applicable"),
        ~dimension.is_in(facts.informational),
    )
    if scale:
        score = pl.when(dimension.is_in(facts.lower_is_better or [])).then(sum(scale) - score).otherwise(score)
    is_reviewed = pl.col("human_score").is_not_null().any() & pl.col("score").is_not_null().all()
    reviewed = counted.group_by(_RESULT).agg(overall=pl.when(is_reviewed).then(score.mean()))
    return results.update(reviewed, on=_RESULT), scores


def means_of(marks: pl.DataFrame, *, has_repeats: bool) -> pl.DataFrame:
    """Averages the attempts of each case and dimension.

    ``attempts`` counts those with a score, and ``answered`` also those to which the dimension does not apply.
    ``squares`` is the sum of squared deviations from the mean, and ``is_binary`` says that each score is 0 or 1.
    """
    score, one = pl.col("score"), pl.lit(1, pl.Int64)
    is_binary = (score == 0) | (score == 1)
    if not has_repeats:
        return marks.drop("run").with_columns(attempts=one, answered=one, squares=0.0, is_binary=is_binary)
    return marks.group_by("position", "dimension", maintain_order=True).agg(
        # A mean of several is cleared of the error that the order of adding leaves.
        pl.when(score.count() > 1).then(score.mean().round(10)).otherwise(score.mean()),
        pl.col("is_metric").any(),
        attempts=score.count().cast(pl.Int64),
        answered=pl.len().cast(pl.Int64),
        squares=score.var(ddof=0) * score.count(),
        is_binary=is_binary.all(),
    )


def endings_of(results: pl.DataFrame, means: pl.DataFrame) -> pl.DataFrame:
    """Says how each case's attempts ended: its ``status`` is a success if any was, and costs are means.

    Of the attempts ``made``, those ``lost`` failed, or lack a score that another attempt has.
    """
    status = pl.col("status")
    endings = results.group_by("position").agg(
        pl.min("error"),
        *(pl.mean(name) for name in COSTS),
        made=pl.len().cast(pl.Int64),
        succeeded=(status == "success").any(),
        failed=(status == "failed").any(),
    )
    whole = means.group_by("position").agg(FULLY_ANSWERED)
    ended = pl.when(pl.col("succeeded") | pl.col("answered").is_not_null()).then(pl.lit("success"))
    return endings.join(whole, "position", how="left").select(
        "position",
        "error",
        *COSTS,
        "made",
        lost=pl.col("made") - pl.col("answered").fill_null(0),
        status=ended.when("failed").then(pl.lit("failed")).otherwise(pl.lit("unscored")),
    )


def places_of(scale_max: float | None) -> int:
    """The decimals that scores are written and compared with: 2 on the judges' scale of 0 to 5, else 4."""
    return 2 if scale_max == 5 else 4


def rounded(scores: pl.Series, places: int) -> pl.Series:
    """Rounds as Python and evaly do, by the exact value. Scaling first misplaces one mean in twenty."""
    values: Floats = scores.to_numpy()
    scaled = values * 10.0**places
    result = np.rint(scaled) / 10.0**places
    is_close = (np.abs(np.abs(scaled - np.trunc(scaled)) - 0.5) < 1e-3) | (np.abs(scaled) > 1e12)
    close, of_score = np.unique(values[is_close], return_inverse=True)
    result[is_close] = np.array([round(value, places) for value in close.tolist()])[of_score]
    return pl.Series(scores.name, result, nan_to_null=True)


def refuse_huge(*scores: pl.Series) -> None:
    if any((column.abs() > _MAX_SCORE).any() for column in scores):
        raise SourceError(f"A score is beyond ±{_MAX_SCORE:g}, too large for statistics. Scale the scores down.")


def score_array(marks: pl.DataFrame, dimensions: list[str]) -> tuple[Floats, pl.Series, pl.Series]:
    """Returns cases by runs by dimensions, with NaN where there is no score, and the ``position`` and ``run`` axes."""
    marks = marks.filter(pl.col("dimension").is_in(dimensions), pl.col("score").is_not_null())
    (positions, rows), (runs, columns) = (np.unique(marks[axis].to_numpy(), return_inverse=True) for axis in _RESULT)
    layers = marks["dimension"].cast(pl.Enum(dimensions)).to_physical().to_numpy()
    scores = np.full((positions.size, runs.size, len(dimensions)), np.nan)
    scores[rows, columns, layers] = marks["score"].to_numpy()
    return scores, pl.Series("position", positions), pl.Series("run", runs)
