"""Reads evalytic's bench reports, and those of ``goldframe bench``, which add inputs, outputs and attempts."""

import re
from collections.abc import Sequence
from itertools import chain
from operator import attrgetter
from typing import Any, TypedDict

import msgspec
import polars as pl

from goldframe import jsontext
from goldframe.formats.base import Format
from goldframe.formats.document import Document
from goldframe.formats.evaly.dataset import scale_columns
from goldframe.formats.evaly.items import add_cases
from goldframe.formats.evaly.kinds import KINDS, POSITIONAL_ID
from goldframe.formats.rows import Rows, repeated
from goldframe.formats.values import as_name, as_scores, only, text_of
from goldframe.need import Need

_HEADER_KEYS = ("name", "created_at", "winner", "config", "summary", "scale", "type")
_ITEM_KEYS = ("item_id", "prompt", "image_url", "instruction", "tags", "metadata", "input", "ground_truth")
_WINNER = re.compile(rb'"winner"\s*:\s*("(?:[^"\\]|\\.)*")')
_TAIL_BYTES = 1 << 23
_BATCH = 8192


class _Score(msgspec.Struct, gc=False):
    score: Any = None
    human_score: Any = None
    dimension: str = ""


class _ExplainedScore(_Score, gc=False):
    explanation: Any = None
    verdict: Any = None


def _recognises(document: Document) -> bool:
    head = document.head
    if document.syntax != "json" or not isinstance(head, dict):
        return False
    items = head.get("items")
    has_results = isinstance(items, list) and any(isinstance(item, dict) and "results" in item for item in items[:1])
    return (
        head.get("eval_type") == "bench" or has_results or ("items" in head and isinstance(head.get("summary"), dict))
    )


def _read(document: Document, rows: Rows) -> None:
    report = _decode(document, rows.need)
    config, items = report.get("config") or {}, report.get("items") or []
    is_edit = bool(items) and "image_url" in items[0] and "instruction" in items[0]
    name = report.get("type") or config.get("pipeline") or ("img2img" if is_edit else "text2img")
    kind = KINDS.get(str(name), KINDS["text"])
    is_judged = bool(config.get("judge") or config.get("dimensions")) or not config.get("metrics")
    rows.header = {
        **{key: as_name(report.get(key)) for key in ("name", "created_at", "winner")},
        **scale_columns(report, (0.0, 5.0) if is_judged else (0.0, 1.0), document.name, rows),
        "type": kind.name,
        "models": list(report.get("summary") or ()),
    }
    if rows.need.wants("sources", "extra"):
        rest = (
            (key, value) for key, value in document.members() if key not in ("items", "name", "created_at", "winner")
        )
        rows.header["extra"] = {key: jsontext.decode(memoryview(value), document.name) for key, value in rest}
    for start in range(0, len(items), _BATCH):
        batch = items[start : start + _BATCH]
        by_model = [item.pop("results", None) or {} for item in batch]
        own = _whole_inputs(batch) if any("input" in item for item in batch) else {}
        _add_results(rows, add_cases(rows, kind, batch, **own), by_model, is_judged)
        rows.checkpoint()


def _whole_inputs(items: list[dict[str, Any]]) -> dict[str, list[Any]]:
    """Takes from ``goldframe bench``'s items the columns that they state outright."""
    columns = {key: [item.pop(key, None) for item in items] for key in ("input", "ground_truth")}
    for item in items:
        item.pop("prompt", None)  # Only there for evaly.
    return columns | {"text": list(map(text_of, columns["input"]))}


def _decode(document: Document, need: Need) -> dict[str, Any]:
    """Parses the results of the needed models only."""
    models = need.models
    if models is None and need.winner:
        # The winner is written after the items. The whole parse then shows whether this was the real one.
        models = tuple(
            jsontext.decode(name, document.name) for name in _WINNER.findall(document.utf8[-_TAIL_BYTES:])[-1:]
        )
    report: dict[str, Any] = jsontext.decode(document.utf8, document.name, _report_type(need, models or None))
    if models and not (report.get("summary") and (need.models or (report.get("winner"),) == models)):
        report = jsontext.decode(document.utf8, document.name, _report_type(need, None))
    return report


def _report_type(need: Need, models: Sequence[str] | None) -> Any:
    def typed(fields: dict[str, Any]) -> Any:
        return TypedDict("Object", fields, total=False)  # type: ignore[operator]

    score: Any = _ExplainedScore if need.wants("scores", "reason") or need.wants("scores", "verdict") else _Score
    fields: list[tuple[str, Any, Any]] = [
        ("scores", dict[str, score | float | str | bool | None] | list[score] | None, None),
        ("metrics", dict[str, Any] | None, None),
        ("overall_score", Any, 0.0),
        *((key, Any, None) for key in ("status", "error", "generation_time_ms", "generation_cost_usd")),
        *((key, Any, None) for key in ("output", "image_url") if need.wants("results", "output")),
    ]
    attempt = msgspec.defstruct("Attempt", fields, gc=False)
    result = msgspec.defstruct("Result", [("attempts", list[attempt] | None, None)], bases=(attempt,), gc=False)  # type: ignore[valid-type]
    results = typed(dict.fromkeys(models, result)) if models else dict[str, result]  # type: ignore[valid-type]
    item = typed({**dict.fromkeys(_ITEM_KEYS, Any), "results": results | None})
    objects = dict.fromkeys(("config", "summary"), dict[str, Any] | None)
    return typed({**dict.fromkeys(_HEADER_KEYS, Any), **objects, "items": list[item] | None})  # type: ignore[valid-type]


def _add_results(rows: Rows, positions: range, by_model: list[dict[str, Any]], is_judged: bool) -> None:
    results = list(chain.from_iterable(map(dict.values, by_model)))
    keys = (
        pl.DataFrame(
            {
                "position": repeated(positions, list(map(len, by_model))),
                "model": list(chain.from_iterable(by_model)),
                "attempt": 1,
            }
        )
        if results
        else None
    )
    if keys is None:
        return
    if any(map(attrgetter("attempts"), results)):
        attempts = [result.attempts or [result] for result in results]
        keys = keys[repeated(range(len(results)), list(map(len, attempts)))]
        keys = keys.with_columns(attempt=pl.Series([n for each in attempts for n in range(1, len(each) + 1)]))
        results = list(chain.from_iterable(attempts))

    def column(field: str) -> list[Any]:
        return list(map(attrgetter(field), results))

    failed = [status not in (None, "success") for status in column("status")]
    judged = [
        {} if is_failed else _by_dimension(scores) for scores, is_failed in zip(column("scores"), failed, strict=True)
    ]
    means = _add_judged(rows, keys, judged)
    usable = [
        not is_failed and (bool(scores) or not is_judged) for scores, is_failed in zip(judged, failed, strict=True)
    ]
    if any(metrics := column("metrics")):
        metric_means = _add_metrics(
            rows, keys, [(each or {}) if ok else {} for each, ok in zip(metrics, usable, strict=True)]
        )
        means = means if is_judged else metric_means
    rows.extend(
        "results",
        **keys.to_dict(),
        status=[
            "failed" if is_failed else "unscored" if mean is _NO_SCORE else "success"
            for is_failed, mean in zip(failed, means, strict=True)
        ],
        overall=[
            None if mean is _NO_SCORE or written is None else mean
            for mean, written in zip(means, column("overall_score"), strict=True)
        ],
        output=lambda: [_output(result) for result in results],
        error=lambda: list(map(as_name, column("error"))),
        latency_ms=lambda: as_scores(column("generation_time_ms")),
        cost_usd=lambda: as_scores(column("generation_cost_usd")),
    )


def _by_dimension(scores: Any) -> dict[str, Any]:
    return scores if type(scores) is dict else {score.dimension: score for score in scores or ()}


def _output(result: Any) -> Any:
    return {"image_url": result.image_url} if result.output is None and result.image_url else result.output


def _add_judged(rows: Rows, keys: pl.DataFrame, judged: list[dict[str, Any]]) -> list[Any]:
    scores = list(chain.from_iterable(map(dict.values, judged)))
    if not only(scores, _Score, _ExplainedScore):
        scores = [score if isinstance(score, _Score) else _ExplainedScore(score) for score in scores]

    def column(field: str) -> list[Any]:
        return list(map(attrgetter(field), scores))

    return _add_scores(
        rows,
        keys,
        judged,
        column("score"),
        human_score=lambda: as_scores(column("human_score")),
        reason=lambda: list(map(as_name, column("explanation"))),
        verdict=lambda: list(map(as_name, column("verdict"))),
        is_metric=False,
    )


def _add_metrics(rows: Rows, keys: pl.DataFrame, metrics: list[dict[str, Any]]) -> list[Any]:
    entries = chain.from_iterable(map(dict.values, metrics))
    values = [entry.get("value") if type(entry) is dict else entry for entry in entries]
    return _add_scores(rows, keys, metrics, values, is_metric=True)


_NO_SCORE = object()


def _add_scores(
    rows: Rows, keys: pl.DataFrame, maps: list[dict[str, Any]], values: list[Any], **columns: Any
) -> list[Any]:
    """Gives each result's mean: None where a score is lacking, and ``_NO_SCORE`` where all are."""
    counts, scores = list(map(len, maps)), as_scores(values)
    owners = keys[repeated(range(len(maps)), counts)]
    rows.extend("scores", **owners.to_dict(), dimension=list(chain.from_iterable(maps)), score=scores, **columns)
    means: list[Any] = []
    start = 0
    for count in counts:
        own: list[Any] = scores[start : start + count]
        start += count
        # Python's own sum, in the report's order, so that the mean rounds as evaly's does.
        means.append(
            sum(own) / count if count and None not in own else None if any(s is not None for s in own) else _NO_SCORE
        )
    return means


FORMAT = Format(
    "evaly-report", "evalytic bench report", "results", (".json",), _recognises, _read, made_up_ids=POSITIONAL_ID
)
