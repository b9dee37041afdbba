"""Turns the results of a bench report's items into rows, a column at a time."""

from itertools import accumulate, chain, pairwise
from operator import attrgetter
from typing import Any

import msgspec
import polars as pl

from goldframe.formats.rows import Rows, repeated
from goldframe.formats.values import as_name, as_scores, only
from goldframe.model.projection import Projection

# The columns that name a result: position, model and attempt.
Keys = dict[str, pl.Series]
# A result's scores, in the report's order.
Marks = list[float | None]


class _Score(msgspec.Struct, gc=False):
    score: Any = None
    human_score: Any = None
    dimension: str = ""


class _ExplainedScore(_Score, gc=False):
    explanation: Any = None
    verdict: Any = None


def result_type(projection: Projection) -> Any:
    score: Any = (
        _ExplainedScore if projection.wants("scores", "reason") or projection.wants("scores", "verdict") else _Score
    )
    fields: list[tuple[str, Any, Any]] = [
        ("scores", dict[str, score | float | str | bool | None] | list[score] | None, None),
        ("metrics", dict[str, Any] | None, None),
        ("overall_score", Any, 0.0),
        *((key, Any, None) for key in ("status", "error", "generation_time_ms", "generation_cost_usd")),
        *((key, Any, None) for key in ("output", "image_url") if projection.wants("results", "output")),
    ]
    attempt = msgspec.defstruct("Attempt", fields, gc=False)
    return msgspec.defstruct("Result", [("attempts", list[attempt] | None, None)], bases=(attempt,), gc=False)  # type: ignore[valid-type]


def add_results(rows: Rows, positions: range, by_model: list[dict[str, Any]], is_judged: bool) -> None:
    """In a report without a judge, the image metrics are what scores a result."""
    keys, results = _attempts(positions, by_model)
    if not results:
        return
    failed = [status not in (None, "success") for status in _column(results, "status")]
    judged = [{} if lost else _by_dimension(result.scores) for result, lost in zip(results, failed, strict=True)]
    marks = _add_judged(rows, keys, judged)
    if any(_column(results, "metrics")):
        counts = [bool(scores) if is_judged else not lost for scores, lost in zip(judged, failed, strict=True)]
        metrics = [(result.metrics or {}) if kept else {} for result, kept in zip(results, counts, strict=True)]
        metric_marks = _add_metrics(rows, keys, metrics)
        marks = marks if is_judged else metric_marks
    rows.extend(
        "results",
        **keys,
        status=[
            "failed" if lost else "success" if own.count(None) < len(own) else "unscored"
            for lost, own in zip(failed, marks, strict=True)
        ],
        overall=list(map(_overall, results, marks)),
        output=lambda: list(map(_output, results)),
        error=lambda: list(map(as_name, _column(results, "error"))),
        latency_ms=lambda: as_scores(_column(results, "generation_time_ms")),
        cost_usd=lambda: as_scores(_column(results, "generation_cost_usd")),
    )


def _attempts(positions: range, by_model: list[dict[str, Any]]) -> tuple[Keys, list[Any]]:
    results = list(chain.from_iterable(map(dict.values, by_model)))
    keys = {
        "position": repeated(positions, list(map(len, by_model))),
        "model": pl.Series(list(chain.from_iterable(by_model)), dtype=pl.String),
    }
    if not any(_column(results, "attempts")):
        return keys, results
    attempts = [result.attempts or [result] for result in results]
    numbers = pl.Series([number for each in attempts for number in range(1, len(each) + 1)])
    return _repeated_keys(keys, list(map(len, attempts))) | {"attempt": numbers}, list(chain.from_iterable(attempts))


def _add_judged(rows: Rows, keys: Keys, judged: list[dict[str, Any]]) -> list[Marks]:
    scores = list(chain.from_iterable(map(dict.values, judged)))
    if not only(scores, _Score, _ExplainedScore):
        scores = [score if isinstance(score, _Score) else _ExplainedScore(score) for score in scores]
    return _add_scores(
        rows,
        keys,
        judged,
        _column(scores, "score"),
        human_score=lambda: as_scores(_column(scores, "human_score")),
        reason=lambda: list(map(as_name, _column(scores, "explanation"))),
        verdict=lambda: list(map(as_name, _column(scores, "verdict"))),
        is_metric=False,
    )


def _add_metrics(rows: Rows, keys: Keys, metrics: list[dict[str, Any]]) -> list[Marks]:
    entries = chain.from_iterable(map(dict.values, metrics))
    values = [entry.get("value") if type(entry) is dict else entry for entry in entries]
    return _add_scores(rows, keys, metrics, values, is_metric=True)


def _add_scores(rows: Rows, keys: Keys, maps: list[dict[str, Any]], values: list[Any], **columns: Any) -> list[Marks]:
    counts, scores = list(map(len, maps)), as_scores(values)
    dimensions = list(chain.from_iterable(maps))
    rows.extend("scores", **_repeated_keys(keys, counts), dimension=dimensions, score=scores, **columns)
    return [scores[start:end] for start, end in pairwise(accumulate(counts, initial=0))]


def _overall(result: Any, marks: list[Any]) -> float | None:
    """Python's own sum, in the report's order, so that the mean rounds as evaly's does."""
    if not marks or None in marks or result.overall_score is None:
        return None
    mean: float = sum(marks) / len(marks)
    return mean if mean - mean == 0 else None  # The sum of huge scores may overflow.


def _output(result: Any) -> Any:
    return {"image_url": result.image_url} if result.output is None and result.image_url else result.output


def _by_dimension(scores: Any) -> dict[str, Any]:
    return scores if type(scores) is dict else {score.dimension: score for score in scores or ()}


def _repeated_keys(keys: Keys, counts: list[int]) -> Keys:
    owners = repeated(range(len(counts)), counts)
    return {name: column.gather(owners) for name, column in keys.items()}


def _column(records: list[Any], field: str) -> list[Any]:
    return list(map(attrgetter(field), records))
