"""What a written file lacks, found by comparing its cases with those that were meant."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import polars as pl

from goldframe.errors import OutputError, SourceError
from goldframe.formats import registry
from goldframe.formats.assemble import assemble
from goldframe.formats.base import Format, OutputFile
from goldframe.formats.document import Document
from goldframe.formats.rows import Rows
from goldframe.formats.tabular.layout import Layout, is_header
from goldframe.formats.tabular.tables import CONTAINERS
from goldframe.model.case import Case
from goldframe.model.identity import lone_text
from goldframe.model.projection import Projection
from goldframe.model.tables import CASE_KEY, Tables

_COMPARED = Projection.of(
    *("expected", "results", "scores"),
    *(f"cases.{column}" for column in ("case_id", "ground_truth", "metadata", "tags", "extra")),
)
_DETAILS = ("overall", "latency_ms", "cost_usd", "input_tokens", "output_tokens", "error")


def read_back(data: bytes, target: OutputFile, count: int) -> Tables:
    """The file as any later command would see it. Raises unless that is ``count`` readable cases."""
    document = _document(data, target)
    rows = Rows(_COMPARED, {"no_redact": True})
    try:
        format = registry.choose(document, rows.reading)
        format.read(document, rows)
        frames = assemble(target.path, format, rows)
    except SourceError as error:
        raise OutputError(f"These cases would not be readable in this format: {error.message}") from None
    faults = [str(finding) for finding in rows.findings if finding.unreadable]
    if faults or frames["cases"].height != count:
        cause = faults[0] if faults else f"{count} cases would become {frames['cases'].height}."
        raise OutputError(f"These cases would not be readable in this format: {cause} Leave some out with --where.")
    return Tables.of(frames)


def is_read_as(format: Format, data: bytes, target: OutputFile, header: Sequence[str] | None) -> bool:
    """Whether a plain table is recognised as what it is and, if it has a header, by that header."""
    document = _document(data, target)
    try:
        if registry.recognise(document) != format:
            return False
    except SourceError:
        return False
    return header is None or header == CONTAINERS[format.name].columns(document, lambda row: is_header(row, Layout()))


def lost_fields(meant: Sequence[Case], found: Sequence[Case]) -> Counter[str]:
    """The number of cases that lost each thing."""
    return Counter(loss for before, after in zip(meant, found, strict=True) for loss in _differences(before, after))


def surplus_results(tables: Tables) -> Counter[str]:
    """What the results hold beyond one output a case, which is all that a file of cases has room for."""
    counts: Counter[str] = Counter()
    for batch in tables.batches():
        results = batch.frame("results", [*CASE_KEY, *_DETAILS])
        if results.height:
            has_details = results.select(pl.any_horizontal(pl.col(_DETAILS).is_not_null()).sum()).item()
            counts["results of other models or attempts"] += results.height - results.n_unique(CASE_KEY)
            counts["scores of results"] += batch.frame("scores", ["attempt"]).height
            counts["details of results (overall score, time, cost or error)"] += has_details
    return +counts


def _document(data: bytes, target: OutputFile) -> Document:
    is_named = target.path.lower().endswith(target.suffix)
    return Document(target.path if is_named else target.path + target.suffix, data)


def _differences(before: Case, after: Case) -> Iterator[str]:
    if before.name is not None and before.name != after.name:
        yield "ids"
    if before.input != after.input:
        if (text := lone_text(before.input)) is None:
            yield "structured inputs"
        elif text != lone_text(after.input):
            yield "the exact text of inputs"
    if before.ground_truth is not None and before.ground_truth != after.ground_truth:
        yield "ground truth"
    if before.expected and before.expected != after.expected:
        yield "expected scores"
    if before.output is not msgspec.UNSET and before.output != after.output:
        yield "outputs"
    if before.tags and before.tags != after.tags:
        yield "tags"
    if before.metadata != after.metadata and _lacking(before.metadata, after):
        yield "metadata"
    if before.extra != after.extra:
        yield from (f"the field '{key}'" for key in _lacking(before.extra, after))


def _lacking(fields: Any, after: Case) -> list[str]:
    """One format's own field is another's metadata, so a value in either place is kept."""
    if not isinstance(fields, dict):
        return [] if fields is None else ["metadata"]
    places = [place for place in (after.metadata, after.extra) if isinstance(place, dict)]
    return [key for key, value in fields.items() if not any(key in place and place[key] == value for place in places)]
