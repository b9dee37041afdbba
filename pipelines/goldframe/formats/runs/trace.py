"""Turns the spans of a trace, whichever tool recorded them, into one case and its result."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

import msgspec

from goldframe.formats.rows import Rows
from goldframe.formats.runs.fields import present
from goldframe.formats.runs.result import RunRows, ToolScore, mean_score, report_unread
from goldframe.formats.values import shown
from goldframe.io.redaction import redactor, unfilled

log = logging.getLogger(__name__)

# The formats whose traces may be spread over several files.
SPAN_FORMATS = ("otlp", "otel-console")


class Span(msgspec.Struct, kw_only=True, eq=False, gc=False):
    """One step of a trace.

    ``is_aside`` marks a tool call, a search or the like, whose input and output count only if it is the root.
    ``unread`` names an attribute that seems to hold the input, in a convention that is not known.
    """

    id: str
    parent: str | None = None
    name: str | None = None
    start: datetime | None = None
    end: datetime | None = None
    input: Any = None
    output: Any = None
    error: str | None = None
    model: str | None = None
    is_aside: bool = False
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    scores: Sequence[tuple[str, ToolScore]] = ()
    metadata: dict[str, Any] | None = None
    tags: list[str] | None = None
    unread: str | None = None


def add_spans(rows: Rows, files: list[tuple[str | None, list[tuple[str, Span]]]]) -> None:
    """Adds the traces of several files at once: a collector starts a new file in the middle of a trace."""
    traces: dict[str, tuple[str | None, list[Span]]] = {}
    for file, spans in files:
        for trace_id, span in spans:
            traces.setdefault(trace_id, (file, []))[1].append(span)
    current = rows.file
    for trace_id, (rows.file, joined) in traces.items():
        add_trace(rows, trace_id, joined)
    rows.file = current


def add_trace(rows: Rows, trace_id: str, spans: Sequence[Span]) -> None:
    """Adds one case and its result, redacted."""
    tree = _Tree(spans)
    root = tree.spans[0]
    speaking = [span for span in tree.spans if not span.is_aside or span is root]
    asked = tree.outermost([span for span in speaking if span.input is not None])
    last = _answering(tree, speaking)
    scores = _mean_scores(tree.spans)
    labels = (name for name, score in scores.items() if score.value is None and score.reason)
    report_unread(rows, rows.file, (f"{name} (its values are labels, not numbers)" for name in labels))
    if root.unread or not asked:
        _report_unread_input(rows, speaking)
    found = {
        "input": min(asked, key=_start).input if asked else None,
        "output": last.output,
        "error": root.error or last.error,
        "metadata": {key: value for span in tree.spans[::-1] for key, value in (span.metadata or {}).items()} or None,
        "tags": list(dict.fromkeys(tag for span in tree.spans for tag in span.tags or ())) or None,
        "name": root.name,
        "reasons": [score.reason for score in scores.values()],
    }
    clean, paths = redactor(rows.reading).redact(found)
    rows.redacted += len(paths)
    position = rows.case(
        name=trace_id,
        input=clean["input"],
        metadata=clean["metadata"],
        tags=clean["tags"],
        extra=present(trace_name=clean["name"], redacted=unfilled(clean, "")),
    )
    calls = [span for span in speaking if span.model]
    RunRows(rows).result(
        position,
        max(reversed(tree.innermost(calls)), key=_end).model if calls else None,
        {name: score._replace(reason=why) for (name, score), why in zip(scores.items(), clean["reasons"], strict=True)},
        error=clean["error"],
        output=clean["output"],
        **_timing(tree.spans),
        **{column: tree.total(column) for column in ("input_tokens", "output_tokens", "cost_usd")},
    )


def _report_unread_input(rows: Rows, spans: list[Span]) -> None:
    """Warns once for each source of inputs that were recorded in an unknown way, or not at all."""
    if key := next((span.unread for span in spans if span.unread), None):
        message = f"the attribute {shown(key)} may hold a trace's input, but is of no convention that goldframe reads."
    elif any(span.model for span in spans):
        message = "no messages were found for some model calls, so their traces have no input."
    else:
        return
    if message not in (warned := rows.header.setdefault("warned", [])):
        warned.append(message)
        log.warning("%s: %s", rows.file, message)


class _Tree:
    """The spans of one trace, linked to their parents."""

    def __init__(self, spans: Sequence[Span]) -> None:
        # An exporter that retries sends a span twice.
        by_id = {span.id: span for span in spans}
        self._parents = {span: None if span.parent is None else by_id.get(span.parent) for span in by_id.values()}
        self._children: dict[Span | None, list[Span]] = defaultdict(list)
        for span in sorted(by_id.values(), key=_start):
            self._children[self._parents[span]].append(span)
        reached = list(self._below(None))
        # Outer spans come first. Those whose parents form a loop cannot be reached, and come last.
        self.spans = list(dict.fromkeys([*reached, *by_id.values()]))

    def outermost(self, chosen: list[Span]) -> list[Span]:
        """Those that lie within none of the others."""
        covering, inside = set(chosen), set()
        for span in self.spans:
            if self._parents[span] in covering:
                covering.add(span)
                inside.add(span)
        return [span for span in chosen if span not in inside] or chosen

    def innermost(self, chosen: list[Span]) -> list[Span]:
        """Those that hold none of the others."""
        wanted, holding = set(chosen), set()
        for span in reversed(self.spans):
            if span in wanted or span in holding:
                holding.add(self._parents[span])
        return [span for span in chosen if span not in holding] or chosen

    def total(self, field: str) -> Any:
        """A framework's span repeats the usage of the calls within it, so only the innermost are added up."""
        counted = self.innermost([span for span in self.spans if getattr(span, field)])
        return sum(getattr(span, field) for span in counted) if counted else None

    def _below(self, parent: Span | None) -> Iterator[Span]:
        level = self._children[parent]
        while level:
            yield from level
            level = [child for span in level for child in self._children[span]]


def _answering(tree: _Tree, speaking: list[Span]) -> Span:
    """The last of the outermost spans that recorded an exchange. If it left no outcome, the last span that did."""
    exchanges = [span for span in speaking if span.input is not None or span.output is not None or span.model]
    outcomes = [span for span in exchanges if span.output is not None or span.error]
    last = max(reversed(tree.outermost(exchanges)), key=_end, default=tree.spans[0])
    return last if last in outcomes else max(outcomes, key=_end, default=last)


def _mean_scores(spans: list[Span]) -> dict[str, ToolScore]:
    """Several judges, or several spans, may each give a score of one name."""
    by_name = defaultdict(list)
    for span in spans:
        for name, score in span.scores:
            by_name[name].append(score)
    return {name: mean_score(scores) for name, scores in by_name.items()}


def _timing(spans: list[Span]) -> dict[str, Any]:
    start = min((span.start for span in spans if span.start), default=None)
    end = max((span.end for span in spans if span.end), default=None)
    return {
        "started_at": start,
        "latency_ms": max(end - start, timedelta()) / timedelta(milliseconds=1) if start and end else None,
    }


def _start(span: Span) -> float:
    return span.start.timestamp() if span.start else 0.0


def _end(span: Span) -> float:
    return span.end.timestamp() if span.end else _start(span)
