"""The formats whose columns are the user's own."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from goldframe.errors import nearest
from goldframe.formats.base import Format, Writer
from goldframe.formats.document import Document
from goldframe.formats.evaly.kinds import KINDS, container_of, kind_of_item
from goldframe.formats.rows import Rows
from goldframe.formats.tabular import delimited, documents, layout, parquet, workbook
from goldframe.formats.tabular.container import Container, IsHeader
from goldframe.formats.tabular.table import Table
from goldframe.formats.values import only

# By the names of their formats.
CONTAINERS: dict[str, Container] = {
    "parquet": parquet.PARQUET,
    "arrow": parquet.ARROW,
    "xlsx": workbook.XLSX,
    "tsv": delimited.TSV,
    "csv": delimited.CSV,
    "jsonl": documents.JSONL,
    "json": documents.JSON,
    "yaml": documents.YAML,
}


def fitted(format: Format, document: Document) -> Format:
    """A table's format as it applies to one document, whose columns may make it a table of results."""
    table = _table_of(format.name, document)
    format = replace(format, read=lambda _, rows: table.read(format.name, rows))
    return replace(format, holds="results", repeats="attempts") if table.layout.holds_results else format


def layout_of(format: str, document: Document) -> layout.Layout:
    """The meaning of the columns in a document of a table's format."""
    return _table_of(format, document).layout


def is_users_table(document: Document) -> bool:
    """Whether the options say that a document is a table, whatever else its columns look like.

    The options reach every source of a command, so they leave alone a golden set or a report beside the table.
    """
    if document.reading.get("reshape"):
        return not (isinstance(document.head, dict) and _is_evalys(document.head))
    if document.reading.get("no_header") and document.syntax == "other" and document.suffix != ".eval":
        return document.suffix != ".txt" or bool(document.map)
    # Rows inside some tool's own object are still that tool's.
    return bool(document.map) and not isinstance(document.head, dict) and _has_mapped_columns(document)


def _is_evalys(header: dict[str, Any]) -> bool:
    is_typed = any(str(header.get(key)) in KINDS for key in ("type", "pipeline", "eval_type"))
    return is_typed or ("summary" in header and "items" in header) or "source_report" in header


def _has_mapped_columns(document: Document) -> bool:
    mapped = set(map(layout.normal, layout.parse_map(document.map).columns))
    found = (container.columns(document, _header_test(document)) for container in CONTAINERS.values())
    return any(not mapped.isdisjoint(map(layout.normal, columns)) for columns in found)


def has_own_columns(columns: Sequence[str]) -> bool:
    """Whether some column is named as only goldframe's tables name them."""
    marks = ("input.", "expected.", "metadata.", "score.", "human.")
    return any(name.startswith(marks) or name.endswith(layout.JSON_MARK) or name == "ground_truth" for name in columns)


def outweighs_evaly(document: Document) -> bool:
    """Whether a list that evaly would take for its items has columns that only a table gives a meaning."""
    if isinstance(document.head, dict):
        return _wraps_a_table(document) or _has_answers_beside(document.head)
    items = [item for item in document.head[:50] if type(item) is dict]
    if not items or len(items) < len(document.head[:50]):
        return False
    keys = set[str]().union(*items)
    if has_own_columns(list(keys)):
        return True
    kind = next(filter(None, map(kind_of_item, items)), None)
    if kind is None or kind.name not in ("text2img", "text"):
        return False
    known = (*kind.mapped, *kind.optional, "id", "image_url", "instruction")
    foreign = keys.difference(known)
    if "ground_truth" in map(layout.usual_field, foreign):
        return True
    if kind.is_image and "expected" in keys and all(type(item.get("expected", "")) is str for item in items):
        return True
    # A misspelt key of evaly's is for `validate` to report.
    if any(nearest(key, known, 0.8) for key in foreign):
        return False
    return bool(foreign) and keys.isdisjoint(("item_id", "metadata", "expected", "expected_text", "expected_scores"))


def _wraps_a_table(document: Document) -> bool:
    """``items`` is a common name for a list, so one in which evaly would find no input may be anybody's."""
    header = document.head
    items = header.get(container_of(header))
    if not isinstance(items, list) or any(str(header.get(key)) in KINDS for key in ("type", "pipeline")):
        return False
    keys = [key for item in items[:50] if type(item) is dict for key in item]
    return not any(map(kind_of_item, items[:50])) and _header_test(document)(keys)


def _has_answers_beside(header: dict[str, Any]) -> bool:
    """Whether a list of ``prompts`` or ``inputs`` is one column of several."""
    lists = [name for name, values in header.items() if type(values) is list and not only(values[:1], dict)]
    others = (name for name in lists if layout.usual_field(name) == "ground_truth" or layout.may_count(name))
    return container_of(header) in lists and any(others)


def _header_test(document: Document) -> IsHeader:
    return partial(layout.is_header, mapped=layout.parse_map(document.map))


def _table_of(format: str, document: Document) -> Table:
    if not (query := document.reading.get("reshape")):
        return Table(CONTAINERS[format], document)
    from goldframe.formats.tabular.reshape import reshaped

    return Table(parquet.PARQUET, reshaped(CONTAINERS[format], document, query), is_reshaped=True)


def _format(name: str, title: str) -> Format:
    container = CONTAINERS[name]

    def recognises(document: Document) -> bool:
        is_header = _header_test(document)
        if document.syntax == "other":
            return document.suffix in container.suffixes or bool(container.columns(document, is_header))
        if document.reading.get("reshape"):
            return name == document.syntax
        columns = container.columns(document, is_header)
        if container is documents.JSONL and document.syntax == "jsonl":
            return bool(columns) or document.is_all_seen
        # An object with no known column is a table only once no other format can turn up further down.
        return bool(columns) and (isinstance(document.head, list) or is_header(columns) or document.is_all_seen)

    def read(document: Document, rows: Rows) -> None:
        _table_of(name, document).read(name, rows)

    writer = None if container is parquet.ARROW else Writer(container.suffixes)
    return Format(name, title, "cases", container.suffixes, recognises, read, writer=writer)


PARQUET = _format("parquet", "Table in Parquet")
ARROW = _format("arrow", "Table in Arrow, as in a Hugging Face save_to_disk folder")
XLSX = _format("xlsx", "Table in an Excel workbook (needs the xlsx extra)")
TSV = _format("tsv", "Table in tab-separated text")
CSV = _format("csv", "Table in CSV, with any usual separator")
JSONL = _format("jsonl", "Table in JSON Lines")
JSON = _format("json", "Table in JSON: an array of rows, rows keyed by id, or columns")
YAML = _format("yaml", "Table in YAML, shaped as in JSON")
TABLES = (PARQUET, ARROW, XLSX, TSV, CSV, JSONL, JSON, YAML)
