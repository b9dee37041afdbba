"""Turns the results of a bench report's items into rows, a column at a time."""

from functools import partial
from itertools import accumulate, chain, pairwise
from operator import attrgetter
from typing import Any

import msgspec
import polars as pl

from goldframe.formats.evaly.bench_report_overall import OverallRule, mean_of
from goldframe.formats.rows import Rows, repeated
from goldframe.formats.values import as_name, as_score, as_scores, only
from goldframe.model.projection import Projection

# The columns that name a result: position, model and attempt.
Keys = dict[str, pl.Series]
# A result's scores, in the report's order.
Marks = list[float | None]

_NOT_APPLICABLE = "not_applicable"
_VERDICTS = ("pass", "partial", "fail", _NOT_APPLICABLE)
_IMAGE = ("image_url", "image_local")
_TOKENS = ("input_tokens", "output_tokens")


class _Score(msgspec.Struct, gc=False):
    score: Any = None
    human_score: Any = None
    dimension: str = ""
    verdict: Any = None


class _ExplainedScore(_Score, gc=False):
    explanation: Any = None


def result_type(projection: Projection) -> Any:
    """The type of one model's result for one item, with only the fields that the projection needs."""
    score: Any = _ExplainedScore if projection.wants("scores", "reason") else _Score
    fields: list[tuple[str, Any, Any]] = [
        ("scores", dict[str, score | float | str | bool | None] | list[score] | None, None),
        ("metrics", dict[str, Any] | None, None),
        ("overall_score", Any, 0.0),
        *((key, Any, None) for key in ("status", "error", "generation_time_ms", "generation_cost_usd", *_TOKENS)),
        *((key, Any, None) for key in ("output", *_IMAGE) if projection.wants("results", "output")),
    ]
    attempt = msgspec.defstruct("Attempt", fields, gc=False)
    return msgspec.defstruct("Result", [("attempts", list[attempt] | None, None)], bases=(attempt,), gc=False)  # type: ignore[valid-type]


def add_results(
    rows: Rows, positions: range, by_model: list[dict[str, Any]], is_judged: bool, rule: OverallRule
) -> None:
    """Adds the results and scores of some items. Without a judge, the image metrics are what scores a result."""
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
            "failed" if lost else "success" if own.count(None) < len(own) or _none_applies(scores) else "unscored"
            for lost, own, scores in zip(failed, marks, judged, strict=True)
        ],
        overall=lambda: list(map(partial(_overall, rule), results, marks, judged)),
        output=lambda: list(map(_output, results)),
        error=lambda: list(map(as_name, _column(results, "error"))),
        latency_ms=lambda: _amounts(results, "generation_time_ms"),
        cost_usd=lambda: _amounts(results, "generation_cost_usd"),
        input_tokens=lambda: _amounts(results, "input_tokens"),
        output_tokens=lambda: _amounts(results, "output_tokens"),
    )


def _attempts(positions: range, by_model: list[dict[str, Any]]) -> tuple[Keys, list[Any]]:
    results = list(chain.from_iterable(map(dict.values, by_model)))
    keys = {
        "position": repeated(positions, list(map(len, by_model))),
        "model": pl.Series(list(chain.from_iterable(by_model)), dtype=pl.String),
    }
    if not any(_column(results, "attempts")):
        return keys, results
    attempts = list(map(_attempts_of, results))
    numbers = pl.Series([number for each in attempts for number in range(1, len(each) + 1)])
    return _repeated_keys(keys, list(map(len, attempts))) | {"attempt": numbers}, list(chain.from_iterable(attempts))


def _attempts_of(result: Any) -> list[Any]:
    """A person's score beside the mean of the attempts stands for each attempt that has none of its own."""
    for name, score in _by_dimension(result.scores).items() if result.attempts else ():
        if isinstance(score, _Score) and score.human_score is not None:
            for attempt in result.attempts:
                if isinstance(own := _by_dimension(attempt.scores).get(name), _Score) and own.human_score is None:
                    own.human_score = score.human_score
    attempts: list[Any] = result.attempts or [result]
    return attempts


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
        verdict=lambda: [each if each in _VERDICTS else None for each in _column(scores, "verdict")],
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


def _overall(rule: OverallRule, result: Any, marks: list[Any], scores: dict[str, Any]) -> float | None:
    """Worked out from the scores, so that it follows an edit of one. A stated null says that there is none."""
    if result.overall_score is None:
        return None
    if None not in marks and not (scores and (rule.informational or rule.lower_is_better)):
        return mean_of(marks)
    return rule.overall({name: as_score(_value(each)) for name, each in scores.items() if _applies(each)})


def _value(score: Any) -> Any:
    return score.score if isinstance(score, _Score) else score


def _applies(score: Any) -> bool:
    return not isinstance(score, _Score) or score.verdict != _NOT_APPLICABLE


def _none_applies(scores: dict[str, Any]) -> bool:
    return bool(scores) and not any(map(_applies, scores.values()))


def _amounts(results: list[Any], field: str) -> pl.Series:
    """A column of times, costs or tokens, without the values that cannot be one."""
    amounts = pl.Series(as_scores(_column(results, field)), dtype=pl.Float64)
    return amounts.set(~amounts.is_between(0, 2**53).fill_null(True), None)


def _output(result: Any) -> Any:
    if result.output is not None:
        return result.output
    return {key: place for key in _IMAGE if (place := getattr(result, key))} or None


def _by_dimension(scores: Any) -> dict[str, Any]:
    return scores if type(scores) is dict else {score.dimension: score for score in scores or ()}


def _repeated_keys(keys: Keys, counts: list[int]) -> Keys:
    owners = repeated(range(len(counts)), counts)
    return {name: column.gather(owners) for name, column in keys.items()}


def _column(records: list[Any], field: str) -> list[Any]:
    return list(map(attrgetter(field), records))
