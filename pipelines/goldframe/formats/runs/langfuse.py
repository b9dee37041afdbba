"""Reads Langfuse's traces: one as downloaded, a table of them as exported, or what its API returns."""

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
from goldframe.formats.runs.result import Score, report_unread
from goldframe.formats.runs.trace import Span, add_trace
from goldframe.formats.tabular import delimited
from goldframe.formats.values import as_name, as_tags
from goldframe.io import jsontext

_Trace = dict[str, Any]

_ROOT = ""  # The id of the span that stands for the trace itself.
_ASIDES = ("TOOL", "RETRIEVER", "EMBEDDING", "EVALUATOR", "GUARDRAIL", "EVENT")
# A trace's own fields. In an export, any other column is a score if it holds a list, and else metadata.
_FIELDS = {
    name.lower(): name
    for name in (
        *("id", "timestamp", "name", "input", "output", "metadata", "tags", "observations", "scores", "comments"),
        *("corrections", "userId", "sessionId", "release", "version", "environment", "bookmarked", "htmlPath"),
        *("projectId", "public", "createdAt", "updatedAt", "externalId", "latency", "totalCost"),
    )
}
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
    return not written.isdisjoint(_CAMEL_CASE_MARKS) or ("name" in names and names <= set(_FIELDS.values()))


def _spelt(key: Any) -> str:
    """A field's name as the API spells it. A blob export writes ``user_id``, and a spreadsheet's owner ``ID``."""
    return _FIELDS.get(str(key).strip().lower().replace("_", ""), str(key))


def _recognises(document: Document) -> bool:
    if document.suffix == ".csv":
        return _is_trace(delimited.CSV.columns(document, _is_trace))
    match first_record(document):
        case {"trace": dict(), "observations": list()}:
            return True
        case {"observations": [{"traceId": str(), "startTime": _}, *_]}:
            return True
        case {"trace": dict(trace)} | {"data": [dict(trace), *_]} | trace:
            is_column_of_scores = {key: _spelt(key) not in _FIELDS.values() and _is_listed(trace[key]) for key in trace}
            return _is_trace(key for key in trace if not is_column_of_scores[key])
    return False


def _is_listed(cell: Any) -> bool:
    return cell is None or (isinstance(cell, list) and None not in map(as_number, cell))


def _read(document: Document, rows: Rows) -> None:
    is_table = document.suffix == ".csv"
    for batch in delimited.CSV.batches(document, rows, _is_trace) if is_table else records.batches(document, rows):
        for place, record in batch.placed():
            for trace in _traces(record):
                try:
                    _add(rows, _unwrapped(trace, place), place)
                except SourceError as error:
                    rows.reject("unreadable", "", str(error))
        rows.checkpoint()


def _traces(record: dict[str, Any]) -> list[Any]:
    """The traces of a record. A download of observations and scores alone names its traces only by their ids."""
    if isinstance(record.get("data"), list):
        return list(record["data"])
    if "id" in record or "trace" in record or not isinstance(record.get("observations"), list):
        return [record]
    traces: dict[str | None, _Trace] = defaultdict(lambda: {"observations": [], "scores": []})
    for key in ("observations", "scores"):
        for part in record[key] if isinstance(record.get(key), list) else ():
            traces[as_name(part.get("traceId")) if isinstance(part, dict) else None][key].append(part)
    return [{"id": id, **_labels_of(trace["observations"]), **trace} for id, trace in traces.items()]


def _labels_of(observations: list[Any]) -> _Trace:
    keys = ("tags", "userId", "sessionId", "environment", "release")
    return {key: each[key] for each in observations if isinstance(each, dict) for key in keys if each.get(key)}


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
        input=embedded(trace.get("input")),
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
        input=embedded(observation.input),
        output=embedded(observation.output),
        error=message if observation.level == "ERROR" else None,
        model=as_name(observation.model or observation.provided_model_name),
        is_aside=observation.type in _ASIDES,
        input_tokens=as_count(observation.input_usage) or tokens_of(usage, "input"),
        output_tokens=as_count(observation.output_usage) or tokens_of(usage, "output"),
        cost_usd=as_amount(observation.total_cost or observation.calculated_total_cost)
        or cost_of(observation.cost_details),
    )


def _score(score: _Score) -> tuple[str, Score]:
    # A category's number is its place in a list, or 0, and no measure.
    if score.data_type not in (None, "NUMERIC", "BOOLEAN"):
        return score.name, Score(None, None, as_name(score.string_value))
    return score.name, Score(as_number(score.value), None, as_name(score.comment))


def _score_columns(columns: dict[str, Any]) -> Iterator[tuple[str, Score]]:
    for name, values in columns.items():
        for value in values if isinstance(values, list) else ():
            number = as_number(value)
            yield name, Score(number, None, as_name(value) if number is None else None)


FORMAT = Format("langfuse", "Langfuse traces", "traces", (".json", ".jsonl", ".csv"), _recognises, _read, pooled=True)
