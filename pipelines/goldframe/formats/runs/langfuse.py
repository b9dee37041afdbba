"""Reads Langfuse's traces: one as downloaded, a table of them as exported, or what its API returns."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from goldframe.errors import SourceError
from goldframe.formats import records
from goldframe.formats.base import Format
from goldframe.formats.document import Document
from goldframe.formats.rows import Rows
from goldframe.formats.runs.fields import as_count, as_number, as_time, embedded, first_record, present
from goldframe.formats.runs.result import Score
from goldframe.formats.runs.trace import Span, add_trace
from goldframe.formats.tabular import delimited
from goldframe.formats.values import as_name, as_score, as_tags
from goldframe.io import jsontext

_ROOT = ""  # The id of the span that stands for the trace itself.
_ASIDES = ("TOOL", "RETRIEVER", "EMBEDDING", "EVALUATOR", "GUARDRAIL", "EVENT")
# A trace's own fields. In an export, any other column that holds a list is a score.
_FIELDS = {
    name.lower(): name
    for name in (
        *("id", "timestamp", "name", "input", "output", "metadata", "tags", "observations", "scores", "comments"),
        *("corrections", "userId", "sessionId", "release", "version", "environment", "bookmarked", "htmlPath"),
    )
}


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
    usage_details: dict[str, Any] | None = None
    usage: dict[str, Any] | None = None
    input_usage: Any = None
    output_usage: Any = None
    total_cost: Any = None
    calculated_total_cost: Any = None


class _Parts(msgspec.Struct):
    """The API's list of traces gives ids in place of both."""

    observations: list[_Observation | str] | None = None
    scores: list[_Score | str] | None = None


def _is_trace(keys: Iterable[str]) -> bool:
    names = set(map(_spelt, keys))
    is_own = "bookmarked" in names or "htmlPath" in names or {"userId", "sessionId", "release"} <= names
    return is_own and {"id", "timestamp"} <= names


def _spelt(key: Any) -> str:
    """A field's name as the API spells it. A blob export writes ``user_id``, and a spreadsheet's owner ``ID``."""
    return _FIELDS.get(str(key).strip().lower().replace("_", ""), str(key))


def _recognises(document: Document) -> bool:
    if document.suffix == ".csv":
        return _is_trace(delimited.CSV.columns(document, _is_trace))
    match first_record(document):
        case {"trace": dict(), "observations": list()}:
            return True
        case {"trace": dict(trace)} | {"data": [dict(trace), *_]} | trace:
            return _is_trace(trace)
    return False


def _read(document: Document, rows: Rows) -> None:
    is_table = document.suffix == ".csv"
    for batch in delimited.CSV.batches(document, rows, _is_trace) if is_table else records.batches(document, rows):
        for place, record in batch.placed():
            for trace in record["data"] if isinstance(record.get("data"), list) else [record]:
                try:
                    _add(rows, _unwrapped(trace, place), place)
                except SourceError as error:
                    rows.reject("unreadable", "", str(error))
        rows.checkpoint()


def _unwrapped(record: Any, place: str) -> dict[str, Any]:
    trace = {_spelt(key): cell for key, cell in record.items()} if isinstance(record, dict) else {}
    if isinstance(inner := trace.get("trace"), dict):
        # The copies of the observations inside `trace` may lack their inputs and outputs.
        trace = {**inner, "observations": trace.get("observations") or inner.get("observations")}
    if isinstance(trace.get("id"), str):
        return trace
    raise SourceError(f"{place}: a Langfuse trace needs an id.")


def _add(rows: Rows, trace: dict[str, Any], place: str) -> None:
    listed = {key: embedded(trace.get(key)) for key in _Parts.__struct_fields__}
    parts = jsontext.decode(jsontext.encode(listed), place, _Parts)
    observations = [each for each in parts.observations or () if isinstance(each, _Observation)]
    scores = [_score(each) for each in parts.scores or () if isinstance(each, _Score)]
    known = {each.id for each in observations}
    spans = [_span(each, known) for each in observations]
    outer = [span for span in spans if span.parent == _ROOT]
    root = Span(
        id=_ROOT,
        name=as_name(trace.get("name")),
        start=as_time(trace.get("timestamp")),
        input=embedded(trace.get("input")),
        output=embedded(trace.get("output")),
        error=outer[0].error if len(outer) == 1 else None,
        scores=[*scores, *_score_columns(trace)],
        metadata=_metadata(trace),
        tags=as_tags(embedded(trace.get("tags"))),
    )
    add_trace(rows, trace["id"], [root, *spans])


def _metadata(trace: dict[str, Any]) -> dict[str, Any]:
    own = embedded(trace.get("metadata"))
    labels = present(
        session_id=trace.get("sessionId"),
        user_id=trace.get("userId"),
        environment=trace.get("environment"),
        release=trace.get("release"),
    )
    return (labels or {}) | (own if isinstance(own, dict) else present(metadata=own) or {})


def _span(observation: _Observation, known: set[str]) -> Span:
    usage = observation.usage_details or observation.usage or {}
    message = as_name(observation.status_message) or "The observation failed."
    return Span(
        id=observation.id,
        parent=observation.parent_observation_id if observation.parent_observation_id in known else _ROOT,
        start=as_time(observation.start_time),
        end=as_time(observation.end_time),
        input=embedded(observation.input),
        output=embedded(observation.output),
        error=message if observation.level == "ERROR" else None,
        model=as_name(observation.model),
        is_aside=observation.type in _ASIDES,
        input_tokens=as_count(observation.input_usage or usage.get("input")),
        output_tokens=as_count(observation.output_usage or usage.get("output")),
        cost_usd=as_score(observation.total_cost or observation.calculated_total_cost),
    )


def _score(score: _Score) -> tuple[str, Score]:
    # A category's number is its place in a list, or 0, and no measure.
    if score.data_type not in (None, "NUMERIC", "BOOLEAN"):
        return score.name, Score(None, None, as_name(score.string_value))
    return score.name, Score(as_number(score.value), None, as_name(score.comment))


def _score_columns(trace: dict[str, Any]) -> Iterator[tuple[str, Score]]:
    for name, cell in trace.items():
        if name.lower() not in _FIELDS and isinstance(values := embedded(cell), list):
            for value in values:
                number = as_number(value)
                yield name, Score(number, None, as_name(value) if number is None else None)


FORMAT = Format("langfuse", "Langfuse traces", "traces", (".json", ".jsonl", ".csv"), _recognises, _read, pooled=True)
