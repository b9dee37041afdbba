"""The rows of a table file as records, and its text with some of them changed."""

import codecs
import io
import re
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, Protocol

import msgspec
import polars as pl

from goldframe.errors import SourceError, UsageError
from goldframe.formats.document import Document
from goldframe.formats.tabular import formulas, grid
from goldframe.formats.tabular.csv_rows import CsvDialect
from goldframe.formats.tabular.layout import JSON_MARK, usual_field
from goldframe.formats.values import shown
from goldframe.io import jsontext
from goldframe.io.edits import REMOVED, EditedList, same, settled
from goldframe.io.files import Buffer
from goldframe.io.jsonedit import JsonEdit
from goldframe.operations.editing.editable import Record, rewritten

# The number of rows of JSON from which the columns are taken.
_SAMPLE = 100


class TableRows(Protocol):
    """The rows of a table file, to read and rewrite. ``columns`` are the names that the first rows have."""

    @property
    def columns(self) -> list[str]: ...

    def __len__(self) -> int: ...

    def record(self, index: int) -> Record: ...

    def rewritten(self, edited: EditedList) -> list[Buffer]:
        """The file's text. ``edited`` has None for each row that stays as it is."""
        ...


def rows_of(document: Document, data: Buffer, header: Any) -> TableRows:
    """The rows of a document, whose text is ``data``. ``header`` is what its reader kept in ``sources.record``."""
    if document.syntax == "jsonl":
        return _JsonLines(document.name, bytes(data))
    if isinstance(header, dict) and "delimiter" in header:
        return _DelimitedRows(document.name, str(data, "utf-8"), header)
    if document.syntax != "other" and isinstance(document.value, list):
        return _Array(document, data)
    raise SourceError(
        f"{document.name} cannot be edited in place. That works for evaly datasets, workflow cases, JSON Lines, CSV "
        "and arrays of rows; `goldframe convert` makes those."
    )


def _keys(records: Sequence[Any]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(each for each in records if isinstance(each, dict))))


def _as_record(value: Any, name: str) -> Record:
    if not isinstance(value, dict):
        raise SourceError(f"{name}: the row {shown(value)} is not an object, so it has no fields to edit.")
    return value


class _Array:
    def __init__(self, document: Document, data: Buffer) -> None:
        self._document, self._data = document, data
        self.columns = _keys(document.value[:_SAMPLE])

    def __len__(self) -> int:
        return len(self._document.value)

    def record(self, index: int) -> Record:
        return _as_record(self._document.value[index], self._document.name)

    def rewritten(self, edited: EditedList) -> list[Buffer]:
        rows = EditedList(self._document.value[at] if row is None else row for at, row in enumerate(edited))
        return rewritten(self._document, self._data, rows)


class _JsonLines:
    def __init__(self, name: str, data: bytes) -> None:
        self._name = name
        self._bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        self._lines = data.removeprefix(self._bom).splitlines(keepends=True)
        self._places = [number for number, line in enumerate(self._lines) if not line.isspace()]

    @cached_property
    def columns(self) -> list[str]:
        return _keys([jsontext.decode(self._lines[number], self._name) for number in self._places[:_SAMPLE]])

    def __len__(self) -> int:
        return len(self._places)

    def record(self, index: int) -> Record:
        return _as_record(jsontext.decode(self._lines[self._places[index]], self._name), self._name)

    def rewritten(self, edited: EditedList) -> list[Buffer]:
        lines, first = list(self._lines), self._lines[self._places[0]] if self._places else b""
        is_compact = b'":' in first and not re.search(rb'^\s*\{\s*"(?:[^"\\]|\\.)*": ', first)
        for index, (number, record) in enumerate(zip(self._places, edited, strict=False)):
            if record is REMOVED:
                lines[number] = b""
            elif record is not None:
                edit = JsonEdit(lines[number], is_compact=is_compact)
                edit.update(edit.root, self.record(index), record)
                lines[number] = b"".join(edit.parts())
        ending = b"\r\n" if first.endswith(b"\r\n") else b"\n"
        added = [jsontext.encode(settled(record)) for record in edited[len(self) :]]
        added = added if is_compact else [msgspec.json.format(line, indent=0) for line in added]
        is_open = bool(added and lines and lines[-1]) and not lines[-1].endswith((b"\n", b"\r"))
        return [self._bom, *lines, ending * is_open, *(line + ending for line in added)]


class _Line(NamedTuple):
    """A row of CSV as it stands in the file, with its line end apart, and its cells as they are read."""

    text: str
    ending: str
    cells: list[str]


class _DelimitedRows:
    """CSV or TSV. A record has the filled cells, decoded where the column's name ends in ``:json``."""

    def __init__(self, name: str, text: str, header: dict[str, Any]) -> None:
        self._name, self._header = name, header
        self._dialect = CsvDialect(header["delimiter"], header["is_quoted"], header["is_spaced"])
        self._bom = "\ufeff" * text.startswith("\ufeff")
        self._lines = self._split(text.removeprefix(self._bom))
        self._names = grid.names_of(header["columns"])
        self.columns = [name.removesuffix(JSON_MARK) for name in self._names]
        heads = [at for at, line in enumerate(self._lines) if header["has_header"] and line.cells == header["columns"]]
        self._heads = set(heads if len(self.columns) > 1 else heads[:1])
        below = range(heads[0] + 1 if heads else 0, len(self._lines))
        self._places = [at for at in below if at not in self._heads and "".join(self._lines[at].cells).strip()]
        self._quotes_all = bool(heads) and all(cell.endswith('"') for cell in self._raw_cells(self._lines[heads[0]]))

    def __len__(self) -> int:
        return len(self._places)

    def record(self, index: int) -> Record:
        cells = map(formulas.unescaped_text, self._lines[self._places[index]].cells)
        return {
            column: cell if column == name else jsontext.decode(cell, self._name)
            for column, name, cell in zip(self.columns, self._names, cells, strict=False)
            if cell
        }

    def rewritten(self, edited: EditedList) -> list[Buffer]:
        more = self._new_names([record for record in edited if isinstance(record, dict)])
        names, delimiter = [*self._names, *more], self._dialect.delimiter
        texts = [line.text + line.ending for line in self._lines]
        for at in self._heads if more else ():
            cells = [*self._raw_cells(self._lines[at]), *(self._cell(name, is_first=False) for name in more)]
            texts[at] = delimiter.join(cells) + self._lines[at].ending
        for index, (at, record) in enumerate(zip(self._places, edited, strict=False)):
            line = self._lines[at]
            if record is REMOVED:
                texts[at] = ""
            elif record is not None:
                texts[at] = self._row(names, self._raw_cells(line), self.record(index), record) + line.ending
            elif more:
                texts[at] = line.text + delimiter * (len(names) - len(line.cells)) + line.ending
        ending = next((line.ending for line in self._lines if line.ending), "\n")
        added = [self._row(names, [], {}, record) + ending for record in edited[len(self) :]]
        is_open = bool(added and texts[-1] and not self._lines[-1].ending)
        return ["".join([self._bom, *texts, ending * is_open, *added]).encode()]

    def _split(self, text: str) -> list[_Line]:
        physical = io.StringIO(text, newline="").readlines()
        reader, done, lines = self._dialect.reader(physical, strict=False), 0, []
        for cells in reader:
            whole, done = "".join(physical[done : reader.line_num]), reader.line_num
            body = whole.rstrip("\r\n")
            lines.append(_Line(body, whole[len(body) :], cells))
        return lines

    def _raw_cells(self, line: _Line) -> list[str]:
        delimiter = re.escape(self._dialect.delimiter)
        quoted = (" *" * self._dialect.is_spaced + '"(?:[^"]|"")*+"|') * self._dialect.is_quoted
        return re.findall(rf"({quoted}[^{delimiter}]*){delimiter}", line.text + self._dialect.delimiter)

    def _new_names(self, records: Sequence[Record]) -> list[str]:
        """The header cells of the columns to add. One for lists or objects is marked as JSON."""
        names = []
        for key in (key for key in _keys(records) if key not in self.columns):
            is_nested = any(isinstance(record.get(key), dict | list) for record in records)
            names.append(key + JSON_MARK * (is_nested and usual_field(key) != "tags"))
        return names

    def _row(self, names: Sequence[str], raw: list[str], old: Record, new: Record) -> str:
        cells = raw + [""] * (len(names) - len(raw))
        for index, name in enumerate(names):
            column = name.removesuffix(JSON_MARK)
            if not same(old.get(column), value := settled(new.get(column))):
                text = _spelt(value, name, old.get(column))
                cells[index] = self._cell(text, is_first=not index, was_quoted=cells[index].lstrip().startswith('"'))
        return self._dialect.delimiter.join(cells)

    def _cell(self, text: str, *, is_first: bool, was_quoted: bool = False) -> str:
        dialect = self._dialect
        text = str(formulas.escaped(pl.Series([text])).item())
        breaks_row = any(sign in text for sign in (dialect.delimiter, "\r", "\n"))
        if not dialect.is_quoted and breaks_row:
            raise UsageError(f"{self._name} does not quote its cells, so {shown(text)} cannot stand in one.")
        if dialect.is_quoted and (breaks_row or was_quoted or self._quotes_all or '"' in text or text[:1] == " "):
            text = '"' + text.replace('"', '""') + '"'
        return " " * (dialect.is_spaced and not is_first) + text


def _spelt(value: Any, name: str, old: Any) -> str:
    """The text of a value in the column ``name``. Tags stand between commas, unless they were a JSON list."""
    if value is None or name.endswith(JSON_MARK):
        return "" if value is None else jsontext.text(value)
    is_tags = isinstance(value, list) and usual_field(name) == "tags" and not str(old).startswith("[")
    if is_tags and not any("," in tag or tag != tag.strip() or tag.startswith(("[", "{")) for tag in value):
        return (", " if ", " in str(old) else ",").join(value)
    return value if isinstance(value, str) else jsontext.text(value).removesuffix(".0")
