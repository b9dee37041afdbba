"""Reads OpenTelemetry's spans as JSON: one export, an array of them, or one on each line as a collector writes."""

import base64
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from goldframe.formats import records
from goldframe.formats.base import Format
from goldframe.formats.document import Document
from goldframe.formats.rows import Rows
from goldframe.formats.runs.fields import first_record
from goldframe.formats.runs.result import report_unread
from goldframe.formats.runs.span_attributes import interpret
from goldframe.formats.runs.trace import Span, add_spans

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_INTEGER = re.compile(r"-?\d{1,20}", re.ASCII)
_BASE64_ID = re.compile(r"[\w+/-]{22}==|[\w+/-]{11}=", re.ASCII)
_NO_LOGS = msgspec.Raw(b"")
_ERROR_CODES = (2, "2", "STATUS_CODE_ERROR", "ERROR")


class _Value(msgspec.Struct, rename="camel", gc=False):
    string_value: str | None = None
    int_value: int | float | str | None = None
    double_value: Any = None
    bool_value: bool | None = None
    bytes_value: str | None = None
    array_value: "_Array | None" = None
    kvlist_value: "_Pairs | None" = None


class _Pair(msgspec.Struct, gc=False):
    key: str = ""
    value: _Value | None = None


class _Array(msgspec.Struct, gc=False):
    values: list[_Value] = []


class _Pairs(msgspec.Struct, gc=False):
    values: list[_Pair] = []


class _Event(msgspec.Struct, gc=False):
    attributes: list[_Pair] | None = None


class _Status(msgspec.Struct, gc=False):
    code: Any = None
    message: Any = None


class _Span(msgspec.Struct, rename="camel", gc=False):
    trace_id: str
    span_id: str
    parent_span_id: str | None = None
    name: str | None = None
    start_time_unix_nano: int | float | str | None = None
    end_time_unix_nano: int | float | str | None = None
    status: _Status | None = None
    attributes: list[_Pair] | None = None
    events: list[_Event] | None = None


class _Scope(msgspec.Struct):
    spans: list[_Span] | None = None


class _Resource(msgspec.Struct, rename="camel"):
    scope_spans: list[_Scope] | None = None
    instrumentation_library_spans: list[_Scope] | None = None


class _Export(msgspec.Struct, rename="camel"):
    resource_spans: list[_Resource] | None = None
    resource_logs: msgspec.Raw = _NO_LOGS
    batches: list[_Resource] | None = None  # Grafana Tempo's name,
    trace: "_Export | None" = None  # and the wrapper of its second API.

    def spans(self) -> Iterator[_Span]:
        export = self.trace or self
        for resource in export.resource_spans or export.batches or ():
            for scope in resource.scope_spans or resource.instrumentation_library_spans or ():
                yield from scope.spans or ()


def _recognises(document: Document) -> bool:
    match first_record(document):
        case {"resourceSpans": list()} | {"trace": {"resourceSpans": list()}}:
            return True
        case {"batches": [dict(first), *_]}:
            return not first.keys().isdisjoint(("resource", "scopeSpans", "instrumentationLibrarySpans"))
    return False


def _read(document: Document, rows: Rows) -> None:
    spans: list[tuple[str, Span]] = []
    for export in (export for batch in records.batches(document, rows, _Export) for export in batch.values):
        spans += [(_hex(span.trace_id), _interpreted(span)) for span in export.spans()]
        if b"gen_ai.evaluation." in bytes(export.resource_logs):
            report_unread(rows, document.name, ["evaluations in log records (only spans are read)"])
    rows.later(add_spans, (rows.file, spans), all_at_once=True)


def _interpreted(span: _Span) -> Span:
    is_failed = span.status is not None and span.status.code in _ERROR_CODES
    return interpret(
        _attributes(span.attributes),
        [_attributes(event.attributes) for event in span.events or ()],
        failure=(span.status.message or "") if span.status and is_failed else None,
        id=_hex(span.span_id),
        parent=_hex(span.parent_span_id) if span.parent_span_id else None,
        name=span.name,
        start=_time(span.start_time_unix_nano),
        end=_time(span.end_time_unix_nano),
    )


def _attributes(pairs: list[_Pair] | None) -> dict[str, Any]:
    return {pair.key: _unwrapped(pair.value) for pair in pairs or () if pair.value}


def _unwrapped(value: _Value) -> Any:
    if value.string_value is not None:
        return value.string_value
    if value.int_value is not None:
        return _integer(value.int_value)
    if value.array_value:
        return list(map(_unwrapped, value.array_value.values))
    if value.kvlist_value:
        return _attributes(value.kvlist_value.values)
    return next((each for each in (value.double_value, value.bool_value, value.bytes_value) if each is not None), None)


def _integer(value: int | float | str | None) -> int | None:
    """Protobuf's JSON writes a 64-bit integer as text, which not every exporter does."""
    if isinstance(value, str):
        return int(value) if _INTEGER.fullmatch(value) else None
    return None if value is None else int(value)


def _time(value: int | float | str | None) -> datetime | None:
    nanoseconds = _integer(value)
    return _EPOCH + timedelta(microseconds=nanoseconds // 1000) if nanoseconds and 0 < nanoseconds < 2**64 else None


def _hex(id: str) -> str:
    """An id as tracing tools show it. Protobuf's own JSON writes base64 where OTLP asks for hex."""
    return base64.b64decode(id.replace("-", "+").replace("_", "/")).hex() if _BASE64_ID.fullmatch(id) else id.lower()


FORMAT = Format("otlp", "OpenTelemetry spans", "traces", (".json", ".jsonl"), _recognises, _read, pooled=True)
