"""Reads evalytic's rag, text and agent reports: one answer per case, scored by metrics from 0 to 1."""

from typing import Any

import msgspec

from goldframe.errors import SourceError
from goldframe.formats.base import Format
from goldframe.formats.document import Document
from goldframe.formats.evaly.items import add_cases
from goldframe.formats.evaly.kinds import KINDS
from goldframe.formats.rows import Rows
from goldframe.formats.values import as_name, as_score
from goldframe.io import jsontext

_TYPES = ("rag", "text", "agent")


class _Metric(msgspec.Struct):
    metric_id: str
    score: Any = None
    reason: Any = None


class _Result(msgspec.Struct):
    test_case: dict[str, Any]
    metrics: list[_Metric] = []
    total_cost: Any = None
    duration_ms: Any = None


def _recognises(document: Document) -> bool:
    return document.syntax == "json" and isinstance(document.head, dict) and document.head.get("eval_type") in _TYPES


def _read(document: Document, rows: Rows) -> None:
    members = {key: memoryview(value) for key, value in document.members()}
    results = jsontext.decode(members.pop("results", b"[]"), f"{document.name}, results", list[_Result])
    header = {key: jsontext.decode(value, document.name) for key, value in members.items()}
    if header.get("eval_type") not in _TYPES:
        raise SourceError(f"{document.name}: 'eval_type' must be rag, text or agent in this kind of report.")
    kind = KINDS[header.pop("eval_type")]
    created_at = as_name(header.pop("timestamp", None))
    rows.header = {"type": kind.name, "created_at": created_at, "scale_min": 0.0, "scale_max": 1.0, "extra": header}
    items = [_without_unset(result.test_case) for result in results]
    for position, item, result in zip(add_cases(rows, kind, items, record=items), items, results, strict=True):
        metrics = {metric.metric_id: metric for metric in result.metrics}
        scores = [as_score(metric.score) for metric in metrics.values()]
        known = [score for score in scores if score is not None]
        rows.add(
            "results",
            position,
            status="success" if known else "unscored",
            output=item.get(str(kind.output)),
            overall=sum(known) / len(known) if known and len(known) == len(scores) else None,
            latency_ms=as_score(result.duration_ms),
            cost_usd=as_score(result.total_cost),
        )
        for metric, score in zip(metrics.values(), scores, strict=True):
            rows.add("scores", position, dimension=metric.metric_id, score=score, reason=as_name(metric.reason))


def _without_unset(case: dict[str, Any]) -> dict[str, Any]:
    """A report spells out every unset field as null, which the dataset it came from did not."""
    item = {key: value for key, value in case.items() if value is not None}
    if isinstance(item.get("contexts"), list):
        contexts = [_without_unset(entry) if isinstance(entry, dict) else entry for entry in item["contexts"]]
        item["contexts"] = [c["text"] if isinstance(c, dict) and c.keys() == {"text"} else c for c in contexts]
    return item


FORMAT = Format("evaly-eval", "evalytic rag, text or agent report", "results", (".json",), _recognises, _read)
