"""Reads the Output framework's trace files into the tables: a case and a result for each."""

import re
from operator import attrgetter

import polars as pl
from msgspec import UNSET

from goldframe.formats.base import Format
from goldframe.formats.document import Document
from goldframe.formats.output import trace
from goldframe.formats.output.trace import Trace
from goldframe.formats.rows import JSON_NULL, Rows, series
from goldframe.formats.values import text_of
from goldframe.io import files
from goldframe.io.redaction import redactor

_AS_OUTPUT_WRITES_IT = re.compile(rb'\{"id":"[^"]*","kind":"workflow","name":"[^"]*","startedAt":\d+,')


def _recognises(document: Document) -> bool:
    # Knowing the opening spares each of many small files a second parse.
    if document.suffix == ".json" and _AS_OUTPUT_WRITES_IT.match(document.data):
        return True
    head = document.head if document.syntax == "json" else None
    return isinstance(head, dict) and head.get("kind") == "workflow" and "startedAt" in head


def _read(document: Document, rows: Rows) -> None:
    data = files.as_utf8(document.data, document.name, document.encoding)
    rows.header["type"] = "workflow"
    rows.later(_add, (document.name, trace.parse(data, document.name)))


def _add(rows: Rows, read: list[tuple[str, Trace]]) -> None:
    paths, runs = [path for path, _ in read], [run for _, run in read]
    content, hider = _content(runs), redactor(rows.reading)
    suspects = hider.suspects(content.select(pl.concat_str(pl.all(), ignore_nulls=True)).to_series())
    if count := sum(runs[index].redact(hider) for index in suspects):
        rows.redacted += count
        content = _content(runs)
    positions = rows.cases(
        len(runs),
        file=paths,
        name=list(map(trace.workflow_id, paths)),
        input=content["input"],
        text=lambda: [text_of(run.input) for run in runs],
        extra=lambda: list(map(_extra, runs)),
    )
    measures = ("latency_ms", "cost_usd", "input_tokens", "output_tokens")
    rows.extend(
        "results",
        positions,
        model=[run.workflow for run in runs],
        status=["failed" if run.error else "success" for run in runs],
        output=content["output"],
        error=content["error"],
        started_at=(pl.Series([run.started_ms for run in runs], dtype=pl.Float64) * 1000).cast(pl.Int64),
        **{name: list(map(attrgetter(name), runs)) for name in measures},
    )


def _content(runs: list[Trace]) -> pl.DataFrame:
    """The columns that can hold a secret."""
    outputs = [None if run.output is UNSET else JSON_NULL if run.output is None else run.output for run in runs]
    return pl.DataFrame(
        {
            "input": series("cases", "input", [run.input for run in runs], len(runs)),
            "output": series("results", "output", outputs, len(runs)),
            "error": series("results", "error", [run.error for run in runs], len(runs)),
        }
    )


def _extra(run: Trace) -> dict[str, object]:
    extra: dict[str, object] = {"run_id": run.run_id, "ending": run.ending}
    if run.redacted:
        extra["redacted"] = run.redacted
    if run.unpriced_calls:
        extra["unpriced_calls"] = run.unpriced_calls
    return extra


FORMAT = Format("output-trace", "Output trace", "traces", (".json",), _recognises, _read, pooled=True)
