"""Rows in JSON Lines, or in a JSON or YAML document.

A document may be a list of rows, an object with such a list under some key, an object of rows keyed by id, or an
object of columns.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, BinaryIO, ClassVar

import msgspec
import polars as pl

from goldframe.errors import SourceError
from goldframe.formats import records, syntax
from goldframe.formats.base import OutputFile
from goldframe.formats.document import Document
from goldframe.formats.records import DecodedRows
from goldframe.formats.rows import Rows
from goldframe.formats.tabular import json_columns, json_lines
from goldframe.formats.tabular.batch import BATCH_BYTES, RowBatch, Scan, ready
from goldframe.formats.tabular.columns import objects_of
from goldframe.formats.tabular.container import Container, IsHeader, Records
from goldframe.formats.tabular.flat import FlatTable
from goldframe.formats.tabular.layout import KEY
from goldframe.formats.tabular.threads import ahead, in_threads
from goldframe.formats.values import as_name, only
from goldframe.io import jsontext

_SAMPLE_ROWS = 50
_LINES_AT_ONCE = 1 << 14


@dataclass(frozen=True)
class Documents(Container):
    """JSON, JSON Lines or YAML.

    ``key`` is where an object keeps its rows. Without one, they are its only list of objects, or its members.
    """

    suffixes: tuple[str, ...]
    key: str | None = None
    has_header: ClassVar[bool] = False

    def columns(self, document: Document, is_header: IsHeader) -> list[str]:
        if document.syntax not in self._syntaxes:
            return []
        head = document.head
        if isinstance(head, dict):
            if names := self._names_of_columns(head, is_header):
                return names
            key = self._key_of(head)
            head = list(head.values()) if key is None and only(head.values(), dict) else head.get(key)
        sample = [row for row in head[:_SAMPLE_ROWS] if type(row) is dict] if isinstance(head, list) else []
        return list(dict.fromkeys(chain.from_iterable(sample)))

    def scan(self, document: Document, is_header: IsHeader) -> Scan:
        notes = Rows()
        if document.syntax == "jsonl":
            return Scan({"record": {"syntax": "jsonl"}}, _lines(document, notes), has_fixed_columns=False)
        decoded = self.batches(document, notes, is_header)
        return Scan(notes.header, (_batch(rows, notes) for rows in decoded), has_fixed_columns=False)

    def batches(self, document: Document, rows: Rows, is_header: IsHeader) -> Iterator[DecodedRows]:
        if document.syntax == "other":
            jsontext.explain(document.utf8, document.name)
        rows.header["record"] = {"syntax": document.syntax}
        if document.syntax == "yaml":
            document = as_json(document)
        if document.syntax == "jsonl" or not isinstance(document.head, dict):
            return records.batches(document, rows)
        if self._names_of_columns(document.head, is_header):
            return json_columns.batches(document, rows, is_header)
        members = document.members()
        key = self._key_of({name: _start_of(value) for name, value in members})
        return _keyed(members, document.name, rows) if key is None else _nested(members, key, document.name, rows)

    def write(self, table: FlatTable, file: BinaryIO, target: OutputFile) -> None:
        _write_rows(ahead(table.objects()), file, target)

    def can_restore(self, header: Any, target: OutputFile) -> bool:
        return target.suffix in self.suffixes and header.get("syntax") in self._syntaxes

    def restore(self, header: Any, records: Records, file: BinaryIO, target: OutputFile) -> None:
        if header.get("keyed"):
            pairs = chain.from_iterable(map(syntax.decoded, records()))
            file.write(syntax.dump({key: row for pair in pairs for key, row in pair.items()}, target))
        elif "key" in header:
            file.write(syntax.dump({**header["document"], header["key"]: syntax.spliced(pl.concat(records()))}, target))
        else:
            _write_rows(records(), file, replace(target, suffix=".jsonl") if header["syntax"] == "jsonl" else target)

    @property
    def _syntaxes(self) -> set[str]:
        return {syntax.SYNTAXES[suffix] for suffix in self.suffixes}

    def _names_of_columns(self, head: dict[str, Any], is_header: IsHeader) -> list[str]:
        return [] if self.key else list(json_columns.columns_of(head, is_header))

    def _key_of(self, members: dict[str, Any]) -> str | None:
        if self.key:
            return self.key
        lists = [key for key, value in members.items() if type(value) is list and value and type(value[0]) is dict]
        return lists[0] if len(lists) == 1 else None


def as_json(document: Document) -> Document:
    """A YAML document as JSON."""
    converted = Document(document.name, jsontext.encode(document.value))
    converted.syntax = "json"
    return converted


def _lines(document: Document, notes: Rows) -> Iterator[RowBatch]:
    if not document.head:
        jsontext.refuse_non_data(document.utf8, document.name)
    first = 1
    for chunk, columns in in_threads(json_lines.split, document.chunks(BATCH_BYTES)):
        if columns:
            height = len(next(iter(columns.values())).values)
            numbers: Callable[[], range] = partial(range, first, first + height)
            yield RowBatch(document.name, "line", height, ready(columns), numbers, partial(objects_of, columns, height))
            first += height
            continue
        lines = chunk.splitlines()
        for start in range(0, len(lines), _LINES_AT_ONCE):
            some = lines[start : start + _LINES_AT_ONCE]
            yield _batch(records.decoded_lines(some, first + start, document, notes), notes)
        first += len(lines)


def _batch(rows: DecodedRows, notes: Rows) -> RowBatch:
    rejected, notes.findings = notes.findings, []
    return RowBatch.of(rows, rejected)


def _start_of(value: msgspec.Raw) -> Any:
    """Enough of a member to tell a list of objects."""
    start = bytes(memoryview(value)[:1000])
    return [{}] if start.startswith(b"[") and start[1:].lstrip().startswith(b"{") else None


def _keyed(members: list[tuple[str, msgspec.Raw]], file: str, rows: Rows) -> Iterator[DecodedRows]:
    def with_keys(batch: DecodedRows) -> DecodedRows:
        pairs = [(members[number - 1][0], row) for number, row in zip(batch.numbers, batch.values, strict=True)]
        values = [{KEY: key, **row} for key, row in pairs]
        return replace(batch, values=values, records=[{key: row} for key, row in pairs])

    rows.header["record"]["keyed"] = True
    return map(with_keys, records.items([value for _, value in members], file, rows))


def _nested(members: list[tuple[str, msgspec.Raw]], key: str, file: str, rows: Rows) -> Iterator[DecodedRows]:
    lists = [memoryview(value) for name, value in members if name == key]
    if len(lists) != 1 or bytes(lists[0][:1]) != b"[":
        raise SourceError(f"{file}: '{key}' must occur once, and hold the list of cases.")
    rest: dict[str, Any] = {
        name: [] if name == key else jsontext.decode(memoryview(value), file) for name, value in members
    }
    rows.header["record"] |= {"key": key, "document": rest}
    rows.header |= {name: as_name(rest.get(name)) for name in ("name", "description")}
    rows.header["extra"] = {name: value for name, value in rest.items() if name not in (key, "name", "description")}
    return records.items(jsontext.decode(lists[0], file, list[msgspec.Raw]), file, rows)


def _write_rows(batches: Iterable[pl.Series], file: BinaryIO, target: OutputFile) -> None:
    """Writes JSON objects as JSON Lines, or as one list in JSON or YAML."""
    kind = syntax.SYNTAXES[target.suffix]
    is_started = False
    for rows in filter(len, batches):
        if kind == "jsonl":
            rows.to_frame().write_csv(file, include_header=False, quote_style="never")
        elif kind == "yaml":
            file.write(syntax.dump(syntax.spliced(rows), target))
        else:
            items = syntax.dump(syntax.spliced(rows), target).removeprefix(b"[").removesuffix(b"\n]\n")
            file.writelines((b"," if is_started else b"[", items))
        is_started = True
    if not is_started:
        file.write(syntax.dump([], target))
    elif kind == "json":
        file.write(b"\n]\n")


JSONL = Documents((".jsonl", ".ndjson"))
JSON = Documents((".json",))
YAML = Documents((".yaml", ".yml"))
