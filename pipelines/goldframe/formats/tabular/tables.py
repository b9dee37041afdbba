"""The formats whose columns are the user's own."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from goldframe.errors import nearest
from goldframe.formats.base import Format, Target, Writer
from goldframe.formats.document import Document
from goldframe.formats.evaly.kinds import KINDS, container_of, kind_of_item
from goldframe.formats.rows import Rows
from goldframe.formats.tabular import delimited, documents, layout, parquet, workbook
from goldframe.formats.tabular.container import Container, IsHeader
from goldframe.formats.tabular.reading import add_rows
from goldframe.model.case import Case

_CONTAINERS = (
    parquet.PARQUET,
    workbook.XLSX,
    delimited.TSV,
    delimited.CSV,
    documents.JSONL,
    documents.JSON,
    documents.YAML,
)


def has_mapped_columns(document: Document) -> bool:
    """Whether the document has rows with some column that ``--map`` names."""
    mapped = set(map(layout.normal, layout.parse_map(document.map).columns))
    found = (container.columns(document, _header_test(document)) for container in _CONTAINERS)
    return any(not mapped.isdisjoint(map(layout.normal, columns)) for columns in found)


def has_own_columns(columns: Sequence[str]) -> bool:
    """Whether some column is named as only goldframe's tables name them."""
    marks = ("input.", "expected.", "metadata.")
    return any(name.startswith(marks) or name.endswith(layout.JSON_MARK) or name == "ground_truth" for name in columns)


def outweighs_evaly(document: Document) -> bool:
    """Whether a list that evaly would take for its items has columns that only a table gives a meaning."""
    if isinstance(document.head, dict):
        return _wraps_a_table(document)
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


def _header_test(document: Document) -> IsHeader:
    return partial(layout.is_header, mapped=layout.parse_map(document.map))


def _table(name: str, title: str, container: Container, write: Callable[[Sequence[Case], Target], bytes]) -> Format:
    def recognises(document: Document) -> bool:
        is_header = _header_test(document)
        if document.syntax == "other":
            return document.suffix in container.suffixes or bool(container.columns(document, is_header))
        columns = container.columns(document, is_header)
        if container is documents.JSONL and document.syntax == "jsonl":
            return bool(columns) or document.is_all_seen
        # An object with no known column is a table only once no other format can turn up further down.
        return bool(columns) and (isinstance(document.head, list) or is_header(columns) or document.is_all_seen)

    def read(document: Document, rows: Rows) -> None:
        add_rows(container.batches(document, rows, _header_test(document)), rows, layout.parse_map(document.map))

    writer = Writer(container.suffixes, write)
    return Format(
        name, title, "cases", container.suffixes, recognises, read, writer=writer, put_back=container.put_back
    )


PARQUET = _table("parquet", "Table in Parquet", parquet.PARQUET, parquet.PARQUET.write)
XLSX = _table("xlsx", "Table in an Excel workbook (needs the xlsx extra)", workbook.XLSX, workbook.XLSX.write)
TSV = _table("tsv", "Table in tab-separated text", delimited.TSV, delimited.TSV.write)
CSV = _table("csv", "Table in CSV, with any usual separator", delimited.CSV, delimited.CSV.write)
JSONL = _table("jsonl", "Table in JSON Lines", documents.JSONL, documents.JSONL.write)
JSON = _table("json", "Table in JSON: an array of rows, or rows keyed by id", documents.JSON, documents.JSON.write)
YAML = _table("yaml", "Table in YAML, shaped as in JSON", documents.YAML, documents.YAML.write)
TABLES = (PARQUET, XLSX, TSV, CSV, JSONL, JSON, YAML)


def fitted(format: Format, document: Document) -> Format:
    return (
        replace(format, holds="results", repeats="attempts") if layout.parse_map(document.map).holds_results else format
    )


def is_users_table(document: Document) -> bool:
    return has_mapped_columns(document)
