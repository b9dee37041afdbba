"""Rows in JSON Lines, or in a JSON or YAML document: a list, a list under some key, or an object keyed by id."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import msgspec
import polars as pl

from goldframe.errors import SourceError
from goldframe.formats import records, syntax
from goldframe.formats.base import Target
from goldframe.formats.document import Document
from goldframe.formats.records import DecodedRows
from goldframe.formats.rows import Rows
from goldframe.formats.tabular import flat
from goldframe.formats.tabular.container import IsHeader
from goldframe.formats.tabular.layout import KEY
from goldframe.formats.values import as_name, only
from goldframe.io import jsontext
from goldframe.model.case import Case

_SAMPLE_ROWS = 50


@dataclass(frozen=True)
class Documents:
    """``key`` is where an object keeps its rows. Without one, they are its only list of objects, or its members."""

    suffixes: tuple[str, ...]
    key: str | None = None

    def columns(self, document: Document, is_header: IsHeader) -> list[str]:
        if document.syntax not in self._syntaxes:
            return []
        head = document.head
        if isinstance(head, dict):
            key = self._key_of(head)
            head = list(head.values()) if key is None and only(head.values(), dict) else head.get(key)
        sample = [row for row in head[:_SAMPLE_ROWS] if type(row) is dict] if isinstance(head, list) else []
        return list(dict.fromkeys(chain.from_iterable(sample)))

    def batches(self, document: Document, rows: Rows, is_header: IsHeader) -> Iterator[DecodedRows]:
        if document.syntax == "other":
            jsontext.explain(document.utf8, document.name)
        rows.header["record"] = {"syntax": document.syntax}
        if document.syntax == "yaml":
            document = _as_json(document)
        if document.syntax == "jsonl" or not isinstance(document.head, dict):
            return records.batches(document, rows)
        members = document.members()
        key = self._key_of({name: _start_of(value) for name, value in members})
        return _keyed(members, document.name, rows) if key is None else _nested(members, key, document.name, rows)

    def put_back(self, header: Any, cases: pl.DataFrame, target: Target) -> bytes | None:
        kind = header.get("syntax")
        if target.suffix not in self.suffixes or kind not in self._syntaxes:
            return None
        if kind == "jsonl":
            return str((cases["record"] + "\n").str.join("").item()).encode()
        if header.get("keyed"):
            return syntax.dump(
                {key: row for pair in syntax.decoded(cases["record"]) for key, row in pair.items()}, target
            )
        items = syntax.spliced(cases["record"])
        return syntax.dump({**header["document"], header["key"]: items} if "key" in header else items, target)

    def write(self, cases: Sequence[Case], target: Target) -> bytes:
        return syntax.dump(flat.objects(cases, target), target)

    @property
    def _syntaxes(self) -> set[str]:
        return {syntax.SYNTAXES[suffix] for suffix in self.suffixes}

    def _key_of(self, members: dict[str, Any]) -> str | None:
        if self.key:
            return self.key
        lists = [key for key, value in members.items() if type(value) is list and value and type(value[0]) is dict]
        return lists[0] if len(lists) == 1 else None


def _as_json(document: Document) -> Document:
    converted = Document(document.name, jsontext.encode(document.value))
    converted.syntax = "json"
    return converted


def _start_of(value: msgspec.Raw) -> Any:
    """Enough of a member to tell a list of objects."""
    start = bytes(memoryview(value)[:1000])
    return [{}] if start.startswith(b"[") and start[1:].lstrip().startswith(b"{") else None


def _keyed(members: list[tuple[str, msgspec.Raw]], file: str, rows: Rows) -> Iterator[DecodedRows]:
    rows.header["record"]["keyed"] = True
    for batch in records.items([value for _, value in members], file, rows):
        pairs = [(members[number - 1][0], row) for number, row in zip(batch.numbers, batch.values, strict=True)]
        yield replace(
            batch, values=[{KEY: key, **row} for key, row in pairs], records=[{key: row} for key, row in pairs]
        )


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


JSONL = Documents((".jsonl", ".ndjson"))
JSON = Documents((".json",))
YAML = Documents((".yaml", ".yml"))
