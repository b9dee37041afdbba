"""The rows of JSON Lines or of an array, a batch at a time, each with its place in the file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import msgspec

from goldframe import jsontext
from goldframe.errors import SourceError
from goldframe.formats.document import Document
from goldframe.formats.rows import Rows

BATCH_ROWS = 8192
Row = dict[str, Any]


@dataclass(frozen=True)
class Batch:
    """``numbers`` count ``unit``, from 1.

    ``records`` are the rows as the file holds them, where that differs, and ``columns`` its header, where it has one.
    """

    file: str
    unit: str
    numbers: Sequence[int]
    values: list[Any]
    records: list[Any] | None = None
    columns: Sequence[str] = ()

    def place(self, index: int) -> str:
        return f"{self.file}, {self.unit} {self.numbers[index]}"

    def placed(self) -> Iterator[tuple[str, Any]]:
        return ((self.place(index), value) for index, value in enumerate(self.values))


def batches(document: Document, rows: Rows, type: Any = Row) -> Iterator[Batch]:
    """The lines of JSON Lines, the items of a JSON array, or one object. What is not a ``type`` is rejected."""
    if document.syntax == "jsonl":
        return _lines(document, rows, type)
    if isinstance(document.head, list):
        return items(jsontext.decode(document.utf8, document.name, list[msgspec.Raw]), document.name, rows, type)
    return iter([Batch(document.name, "item", [1], [jsontext.decode(document.utf8, document.name, type)])])


def items(entries: Sequence[msgspec.Raw], file: str, rows: Rows, type: Any = Row) -> Iterator[Batch]:
    for start in range(0, len(entries), BATCH_ROWS):
        yield _decoded(entries[start : start + BATCH_ROWS], start + 1, file, "item", rows, type)


def _lines(document: Document, rows: Rows, type: Any) -> Iterator[Batch]:
    first = 1
    for chunk in document.chunks():
        lines = chunk.splitlines()
        if first == 1:
            _refuse_non_lines(chunk, document)
        yield _decoded(lines, first, document.name, "line", rows, type)
        first += len(lines)


def _refuse_non_lines(chunk: bytes, document: Document) -> None:
    if not chunk.lstrip().startswith(b"{") or b"\n<<<<<<< " in chunk:
        jsontext.refuse_non_data(chunk, document.name)


def _decoded(texts: Sequence[Any], first: int, file: str, unit: str, rows: Rows, type: Any) -> Batch:
    try:
        return Batch(file, unit, range(first, first + len(texts)), list(map(_decoder(type).decode, texts)))
    except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError):
        pass
    numbers, values = [], []
    for number, text in enumerate(map(bytes, texts), first):
        if text.strip():
            try:
                values.append(jsontext.decode(text, f"{file}, {unit} {number}", type))
                numbers.append(number)
            except SourceError as error:
                place = f"{file}, {unit} {number}"
                cause = str(error).removeprefix(place).removeprefix(", line 1").lstrip(":, ")
                rows.reject("syntax", place, cause, text.decode(errors="replace"))
    return Batch(file, unit, numbers, values)


@cache
def _decoder(type: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(type)
