"""Reads the Output framework's trace files into the tables: a case and a result for each."""

import re

from msgspec import UNSET

from goldframe.formats.base import Format
from goldframe.formats.document import Document
from goldframe.formats.output import trace as traces
from goldframe.formats.rows import JSON_NULL, Rows
from goldframe.redaction import redactor

_AS_OUTPUT_WRITES_IT = re.compile(rb'\{"id":"[^"]*","kind":"workflow","name":"[^"]*","startedAt":\d+,')


def _recognises(document: Document) -> bool:
    # Knowing the opening spares each of many small files a second parse.
    if document.suffix == ".json" and _AS_OUTPUT_WRITES_IT.match(document.data):
        return True
    head = document.head if document.syntax == "json" else None
    return isinstance(head, dict) and head.get("kind") == "workflow" and "startedAt" in head


def _read(document: Document, rows: Rows) -> None:
    trace = traces.parse(document.utf8, document.name)
    has_output = trace.output is not UNSET
    (input, output, error), redacted = redactor(rows.reading).redact_each(
        input=trace.input, output=trace.output if has_output else None, error=trace.error
    )
    extra: dict[str, object] = {"run_id": trace.run_id, "ending": trace.ending}
    if redacted:
        rows.redacted += len(redacted)
        extra["redacted"] = redacted
    if trace.unpriced_calls:
        extra["unpriced_calls"] = trace.unpriced_calls
    rows.header["type"] = "workflow"
    rows.add(
        "results",
        rows.case(name=traces.workflow_id(document.name), input=input, extra=extra),
        model=trace.workflow,
        status="failed" if error else "success",
        output=JSON_NULL if has_output and output is None else output,
        error=error,
        started_at=trace.started_ms and int(trace.started_ms * 1000),
        latency_ms=trace.latency_ms,
        cost_usd=trace.cost_usd,
        input_tokens=trace.input_tokens,
        output_tokens=trace.output_tokens,
    )


FORMAT = Format("output-trace", "Output trace", "traces", (".json",), _recognises, _read, pooled=True)
