"""Reads Langfuse's traces: one as downloaded, a table of them as exported, or what its API returns."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

import msgspec

from goldframe.errors import SourceError
from goldframe.formats import records
from goldframe.formats.base import Format
from goldframe.formats.document import Document
from goldframe.formats.rows import Rows
from goldframe.formats.runs.fields import as_amount, as_count, as_number, as_time, embedded, first_record, present
from goldframe.formats.runs.langfuse_usage import cost_of, tokens_of
from goldframe.formats.runs.result import ToolScore, report_unread
from goldframe.formats.runs.span_messages import call_arguments
from goldframe.formats.runs.trace import Span, add_trace
from goldframe.formats.tabular import delimited
from goldframe.formats.values import as_name, as_tags
from goldframe.io import jsontext

_Trace = dict[str, Any]

_ROOT = ""  # The id of the span that stands for the trace itself.
_ASIDES = ("TOOL", "RETRIEVER", "EMBEDDING", "EVALUATOR", "GUARDRAIL", "EVENT")
_TYPES = frozenset(("SPAN", "GENERATION", "AGENT", "CHAIN", *_ASIDES))
# A trace's own fields. In an export, any other column is a score if it holds a list, and else metadata.
_FIELDS = {
    name.lower(): name
    for name in (
        *("id", "timestamp", "name", "input", "output", "metadata", "tags", "observations", "scores", "comments"),
        *("corrections", "userId", "sessionId", "release", "version", "environment", "bookmarked", "htmlPath"),
        *("projectId", "public", "createdAt", "updatedAt", "externalId", "latency", "totalCost"),
    )
}
_SNAKE = re.compile(r"_([a-z])")
_CAMEL_CASE_MARKS = frozenset(("userId", "sessionId", "projectId"))


class _Score(msgspec.Struct, rename="camel"):
    name: str
    value: Any = None
    string_value: Any = None
    data_type: Any = None
    comment: Any = None


class _Observation(msgspec.Struct, rename="camel"):
    id: str
    parent_observation_id: str | None = None
    type: Any = None
    start_time: Any = None
    end_time: Any = None
    input: Any = None
    output: Any = None
    level: Any = None
    status_message: Any = None
    model: Any = None
    provided_model_name: Any = None
    usage_details: dict[str, Any] | None = None
    usage: dict[str, Any] | None = None
    input_usage: Any = None
    output_usage: Any = None
    total_cost: Any = None
    calculated_total_cost: Any = None
    cost_details: Any = None


class _Parts(msgspec.Struct):
    """The API's list of traces gives ids in place of both."""

    observations: list[_Observation | str] | None = None
    scores: list[_Score | str] | None = None


def _is_trace(keys: Iterable[str]) -> bool:
    """Whether these are a trace's keys. An export leaves out any that the trace has no value for."""
    written = set(keys)
    names = set(map(_spelt, written))
    if not {"id", "timestamp"} <= names:
        return False
    if "bookmarked" in names or "htmlPath" in names or {"userId", "sessionId", "release"} <= names:
        return True
    if names.isdisjoint(("input", "output", "observations")):
        return False
    # Anybody's log may have a `user_id`.
    is_marked = any(_spelt(key) in _CAMEL_CASE_MARKS and "_" not in key for key in written)
    return is_marked or ("name" in names and names <= set(_FIELDS.values()))


def _spelt(key: Any) -> str:
    """A field's name as the API spells it. A blob export writes ``user_id``, and a spreadsheet's owner ``ID``."""
    return _FIELDS.get(str(key).lower().replace("_", "").replace(" ", ""), str(key))


def _recognises(document: Document) -> bool:
    if document.suffix == ".csv":
        return _is_trace(delimited.CSV.columns(document, _is_trace))
    match first_record(document):
        case {"trace": dict(), "observations": list()}:
            return True
        case {"observations": [first, *_]} if _is_observation(first):
            return True
        case {"trace": dict(row)} | {"data": [dict(row), *_]} | row:
            fields = (key for key, cell in row.items() if _spelt(key) in _FIELDS.values() or not _is_score_column(cell))
            return _is_observation(row) or _is_trace(fields)
    return False


def _is_observation(row: Any) -> bool:
    if not isinstance(row, dict) or "id" not in row or str(row.get("type")) not in _TYPES:
        return False
    return {"traceId", "startTime"} <= row.keys() or {"trace_id", "start_time"} <= row.keys()


def _is_score_column(cell: Any) -> bool:
    return cell is None or (isinstance(cell, list) and None not in map(as_number, cell))


def _read(document: Document, rows: Rows) -> None:
    is_table = document.suffix == ".csv"
    # Observations and scores that come without their traces, by the trace's id.
    loose: dict[str | None, _Trace] = defaultdict(lambda: {"observations": [], "scores": []})
    for batch in delimited.CSV.batches(document, rows, _is_trace) if is_table else records.batches(document, rows):
        for place, record in batch.placed():
            for kind, item in _items(record):
                if kind == "trace":
                    _add_or_reject(rows, item, place)
                else:
                    part = {_SNAKE.sub(lambda found: found[1].upper(), key): value for key, value in item.items()}
                    loose[as_name(part.get("traceId"))][kind].append(part)
        rows.checkpoint()
    for id, parts in loose.items():
        _add_or_reject(rows, {"id": id, **_labels_of(parts["observations"]), **parts}, document.name)


def _items(record: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """What a record holds, each with its kind: a ``trace``, or one of a trace's ``observations`` or ``scores``."""
    if record.keys().isdisjoint(("id", "trace")) and isinstance(record.get("observations"), list):
        for kind in _Parts.__struct_fields__:
            parts = record[kind] if isinstance(record.get(kind), list) else []
            yield from ((kind if isinstance(part, dict) else "trace", part) for part in parts)
    else:
        items = record["data"] if isinstance(record.get("data"), list) else [record]
        yield from (("observations" if _is_observation(item) else "trace", item) for item in items)


def _add_or_reject(rows: Rows, record: Any, place: str) -> None:
    try:
        _add(rows, _unwrapped(record, place), place)
    except SourceError as error:
        rows.reject("unreadable", "", str(error))


def _labels_of(observations: list[dict[str, Any]]) -> _Trace:
    keys = ("tags", "userId", "sessionId", "environment", "release")
    return {key: each[key] for each in observations for key in keys if each.get(key)}


def _unwrapped(record: Any, place: str) -> _Trace:
    trace = {_spelt(key): cell for key, cell in record.items()} if isinstance(record, dict) else {}
    if isinstance(inner := trace.get("trace"), dict):
        # The copies of the observations inside `trace` may lack their inputs and outputs.
        trace = inner | {key: trace[key] for key in _Parts.__struct_fields__ if trace.get(key)}
    if isinstance(trace.get("id"), str):
        return trace
    raise SourceError(f"{place}: a Langfuse trace needs an id.")


def _add(rows: Rows, trace: _Trace, place: str) -> None:
    listed = {key: embedded(trace.get(key)) for key in _Parts.__struct_fields__}
    parts = jsontext.decode(jsontext.encode(listed), place, _Parts)
    observations = [each for each in parts.observations or () if isinstance(each, _Observation)]
    scores = [_score(each) for each in parts.scores or () if isinstance(each, _Score)]
    if len(scores) < len(parts.scores or ()):
        report_unread(rows, rows.file, ["scores given by id alone (fetch each trace by its id, or export the table)"])
    known = {each.id for each in observations}
    spans = [_span(each, known) for each in observations]
    outer = [span for span in spans if span.parent == _ROOT]
    others = {name: embedded(cell) for name, cell in trace.items() if name.lower() not in _FIELDS and cell is not None}
    start = as_time(trace.get("timestamp"))
    root = Span(
        id=_ROOT,
        name=as_name(trace.get("name")),
        start=start,
        end=None if spans else _end(start, trace.get("latency")),
        input=call_arguments(embedded(trace.get("input"))),
        output=embedded(trace.get("output")),
        error=outer[0].error if len(outer) == 1 else None,
        cost_usd=as_amount(trace.get("totalCost")),
        scores=[*scores, *_score_columns(others)],
        metadata={name: cell for name, cell in others.items() if not isinstance(cell, list)} | _metadata(trace),
        tags=as_tags(embedded(trace.get("tags"))),
    )
    add_trace(rows, trace["id"], [root, *spans])


def _end(start: datetime | None, latency: Any) -> datetime | None:
    seconds = as_amount(latency)
    with suppress(OverflowError):
        return start + timedelta(seconds=seconds) if start and seconds is not None else None
    return None


def _metadata(trace: _Trace) -> dict[str, Any]:
    own = embedded(trace.get("metadata"))
    labels = present(
        session_id=trace.get("sessionId"),
        user_id=trace.get("userId"),
        environment=trace.get("environment"),
        release=trace.get("release"),
    )
    return (labels or {}) | (own if isinstance(own, dict) else present(metadata=own) or {})


def _span(observation: _Observation, known: set[str]) -> Span:
    usage = observation.usage_details or observation.usage
    message = as_name(observation.status_message) or "The observation failed."
    return Span(
        id=observation.id,
        parent=observation.parent_observation_id if observation.parent_observation_id in known else _ROOT,
        start=as_time(observation.start_time),
        end=as_time(observation.end_time),
        input=call_arguments(embedded(observation.input)),
        output=embedded(observation.output),
        error=message if observation.level == "ERROR" else None,
        model=as_name(observation.model or observation.provided_model_name),
        is_aside=observation.type in _ASIDES,
        input_tokens=as_count(observation.input_usage) or tokens_of(usage, "input"),
        output_tokens=as_count(observation.output_usage) or tokens_of(usage, "output"),
        cost_usd=as_amount(observation.total_cost or observation.calculated_total_cost)
        or cost_of(observation.cost_details),
    )


def _score(score: _Score) -> tuple[str, ToolScore]:
    # A category's number is its place in a list, or 0, and no measure.
    if score.data_type not in (None, "NUMERIC", "BOOLEAN"):
        return score.name, ToolScore(None, None, as_name(score.string_value))
    return score.name, ToolScore(as_number(score.value), None, as_name(score.comment))


def _score_columns(columns: dict[str, Any]) -> Iterator[tuple[str, ToolScore]]:
    for name, values in columns.items():
        for value in values if isinstance(values, list) else ():
            number = as_number(value)
            yield name, ToolScore(number, None, as_name(value) if number is None else None)


FORMAT = Format("langfuse", "Langfuse traces", "traces", (".json", ".jsonl", ".csv"), _recognises, _read, pooled=True)
