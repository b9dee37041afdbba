"""Stores spans, redacted, so that a trace can be put together again when more of it arrives."""

from collections.abc import Sequence

import msgspec
import polars as pl
from msgspec.structs import replace

from goldframe.formats.runs.trace import Span
from goldframe.io import jsontext
from goldframe.io.redaction import Redactor, redactor
from goldframe.loading.snapshot.manifest import File
from goldframe.model.options import Reading
from goldframe.writing.snapshot.staging import Staging

# A file's name, and each of its spans with the id of its trace.
FileSpans = tuple[str | None, list[tuple[str, Span]]]

PART_SPANS = 50_000

_CONTENT = ("input", "output", "error", "metadata", "tags", "name")
_SCHEMA = {"file": pl.String, "number": pl.Int64, "trace_id": pl.String, "span_id": pl.String}


def stage_spans(read: Sequence[FileSpans], reading: Reading, staging: Staging) -> tuple[list[File], int]:
    """Returns the staged files, and the number of values that were redacted."""
    hider, staged, count = redactor(reading), [], 0
    keys = [(file, n, trace_id, span.id) for file, spans in read for n, (trace_id, span) in enumerate(spans)]
    spans = [span for _, own in read for _, span in own]
    for start in range(0, len(spans), PART_SPANS):
        some = spans[start : start + PART_SPANS]
        texts = _encoded(some)
        if suspects := hider.suspects(texts):
            clean = [_redacted(some[index], hider) for index in suspects]
            texts.scatter(suspects, _encoded([span for span, _ in clean]))
            count += sum(changed for _, changed in clean)
        frame = pl.DataFrame(keys[start : start + PART_SPANS], schema=_SCHEMA, orient="row")
        staged.append(staging.add(frame.with_columns(span=texts)))
    return staged, count


def decoded_spans(texts: pl.Series) -> list[Span]:
    """The spans in the column ``span`` of a staged file."""
    return msgspec.json.Decoder(Span).decode_lines("\n".join(texts.to_list()))


def _encoded(spans: list[Span]) -> pl.Series:
    return pl.Series(list(map(jsontext.encode, spans)), dtype=pl.Binary).cast(pl.String)


def _redacted(span: Span, hider: Redactor) -> tuple[Span, int]:
    content = {name: getattr(span, name) for name in _CONTENT}
    clean, paths = hider.redact(content | {"reasons": [score.reason for _, score in span.scores]})
    reasons = zip(span.scores, clean.pop("reasons"), strict=True)
    scores = [(name, score._replace(reason=reason)) for (name, score), reason in reasons]
    return replace(span, **clean, scores=scores), len(paths)
