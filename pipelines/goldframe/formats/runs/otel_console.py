"""Reads the spans that the console exporter of OpenTelemetry's Python SDK prints, indented or one on each line."""

import re
from typing import Any

import msgspec

from goldframe.formats import records
from goldframe.formats.base import Format
from goldframe.formats.document import Document
from goldframe.formats.rows import Rows
from goldframe.formats.runs.fields import as_time, first_record
from goldframe.formats.runs.span_attributes import interpret
from goldframe.formats.runs.trace import Span, add_spans

_START = re.compile(rb'[\s\[]*\{\s*"name":\s*"(?:[^"\\]|\\.)*",\s*"context":\s*\{\s*"trace_id":\s*"0x')
_INDENTED = re.compile(rb"\s*\{\r?\n")
_BETWEEN = re.compile(rb"(?m)^\}(?=\s*\{)")


class _Context(msgspec.Struct, gc=False):
    trace_id: str
    span_id: str


class _Status(msgspec.Struct, gc=False):
    status_code: Any = None
    description: Any = None


class _Event(msgspec.Struct, gc=False):
    attributes: dict[str, Any] | None = None


class _Span(msgspec.Struct, gc=False):
    context: _Context
    name: str | None = None
    parent_id: str | None = None
    start_time: Any = None
    end_time: Any = None
    status: _Status | None = None
    attributes: dict[str, Any] | None = None
    events: list[_Event] | None = None


def _recognises(document: Document) -> bool:
    """Looks at the text first, since indented objects that follow one another are neither JSON nor JSON Lines."""
    if (document.syntax in ("json", "jsonl") or document.suffix == ".txt") and _START.match(document.utf8):
        return True
    match first_record(document) if document.syntax == "jsonl" else None:
        case {"context": {"trace_id": str(), "span_id": str()}, "parent_id": _, "start_time": _}:
            return True
    return False


def _read(document: Document, rows: Rows) -> None:
    if _INDENTED.match(document.utf8):
        document = Document(document.name, b"[%b]" % _BETWEEN.sub(b"},", document.utf8))
    printed = (span for batch in records.batches(document, rows, _Span) for span in batch.values)
    spans = [(span.context.trace_id.removeprefix("0x"), _interpreted(span)) for span in printed]
    rows.later(add_spans, (rows.file, spans), all_at_once=True)


def _interpreted(span: _Span) -> Span:
    return interpret(
        span.attributes or {},
        [event.attributes or {} for event in span.events or ()],
        failure=(span.status.description or "") if span.status and span.status.status_code == "ERROR" else None,
        id=span.context.span_id,
        parent=span.parent_id,
        name=span.name,
        start=as_time(span.start_time),
        end=as_time(span.end_time),
    )


FORMAT = Format(
    "otel-console", "OpenTelemetry console spans", "traces", (".json", ".jsonl"), _recognises, _read, pooled=True
)
