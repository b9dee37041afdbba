"""A JSON object whose members are columns, as ``to_dict``, pandas' ``to_json`` and some benchmarks write it."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from goldframe.errors import SourceError
from goldframe.formats.document import Document
from goldframe.formats.records import BATCH_ROWS, DecodedRows
from goldframe.formats.rows import Rows
from goldframe.formats.tabular.container import IsHeader
from goldframe.formats.values import as_name, only

# Each column's values: a list, or an object keyed by the rows' labels.
Columns = dict[str, Any]


def columns_of(members: dict[str, Any], is_header: IsHeader) -> Columns:
    """The columns of an object, or none if it holds its rows in another way."""
    if _is_split(members):
        names = map(str, members["columns"])
        return {name: [row[n] for row in members["data"] if n < len(row)] for n, name in enumerate(names)}
    if members and only(members.values(), dict):
        labels = list(islice(chain.from_iterable(members.values()), 1000))
        is_indexed = bool(labels) and all(str(label).isdigit() for label in labels)
        return members if is_indexed or (is_header(list(members)) and not is_header(labels)) else {}
    lists = {name: values for name, values in members.items() if type(values) is list}
    plain = [name for name, values in lists.items() if values and type(values[0]) is not dict]
    if is_header(plain):
        return lists
    if len(plain) < len(members) or not plain:
        return {}
    # A lone list of texts is the inputs, whatever it is called.
    return {"input": lists[plain[0]]} if len(plain) == 1 and only(lists[plain[0]], str) else lists


def batches(document: Document, rows: Rows, is_header: IsHeader) -> Iterator[DecodedRows]:
    """The rows of an object of columns. Members that are no column go to the source's ``extra``."""
    members = document.value
    columns = columns_of(members, is_header)
    if only(columns.values(), dict):
        labels = dict.fromkeys(chain.from_iterable(columns.values()))
        columns = {name: list(map(values.get, labels)) for name, values in columns.items()}
    if len(set(map(len, columns.values()))) != 1:
        lengths = ", ".join(f"'{name}' has {len(values)}" for name, values in columns.items())
        raise SourceError(f"{document.name}: the columns differ in length: {lengths}. Give each a value for each case.")
    rest = {name: value for name, value in members.items() if type(value) is not list and name not in columns}
    rows.header |= {name: as_name(rest.pop(name, None)) for name in ("name", "description")} | {"extra": rest}
    return _rows(columns, document.name)


def _rows(columns: Columns, file: str) -> Iterator[DecodedRows]:
    rows, first = zip(*columns.values(), strict=True), 1
    while some := list(islice(rows, BATCH_ROWS)):
        values = [{name: cell for name, cell in zip(columns, row, strict=True) if cell is not None} for row in some]
        yield DecodedRows(file, "item", range(first, first + len(some)), values, columns=list(columns))
        first += len(some)


def _is_split(members: dict[str, Any]) -> bool:
    """Whether this is pandas' ``orient="split"``: the names, and then a list of values for each row."""
    has_lists = type(members.get("columns")) is list and type(members.get("data")) is list
    return has_lists and members.keys() <= {"columns", "index", "data"} and only(members["data"], list)
