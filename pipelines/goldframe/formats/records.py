"""The rows of JSON Lines or of an array, a batch at a time, each with its place in the file."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import msgspec

from goldframe.errors import SourceError
from goldframe.formats.document import Document
from goldframe.formats.rows import Rows
from goldframe.io import jsontext

BATCH_ROWS = 8192
Row = dict[str, Any]


@dataclass(frozen=True)
class DecodedRows:
    """Some rows as Python values. ``numbers`` are their places in the file, counted in ``unit`` from 1.

    ``records`` are the rows as the file holds them, where that differs, and ``columns`` its header, where it has one.
    """

    file: str
    unit: str
    numbers: Sequence[int]
    values: list[Any]
    records: list[Any] | None = None
    columns: Sequence[str] = ()
    encoded: bytes | None = None  # The values as JSON Lines, where they have been encoded anyway.

    def place(self, index: int) -> str:
        return f"{self.file}, {self.unit} {self.numbers[index]}"

    def placed(self) -> Iterator[tuple[str, Any]]:
        return ((self.place(index), value) for index, value in enumerate(self.values))


def batches(document: Document, rows: Rows, type: Any = Row) -> Iterator[DecodedRows]:
    """The lines of JSON Lines, the items of a JSON array, or one object. What is not a ``type`` is rejected."""
    if document.syntax == "jsonl":
        return _lines(document, rows, type)
    if isinstance(document.head, list):
        return items(jsontext.decode(document.utf8, document.name, list[msgspec.Raw]), document.name, rows, type)
    return iter([DecodedRows(document.name, "item", [1], [jsontext.decode(document.utf8, document.name, type)])])


def items(entries: Sequence[msgspec.Raw], file: str, rows: Rows, type: Any = Row) -> Iterator[DecodedRows]:
    for start in range(0, len(entries), BATCH_ROWS):
        yield _decoded(entries[start : start + BATCH_ROWS], start + 1, file, "item", rows, type)


def _lines(document: Document, rows: Rows, type: Any) -> Iterator[DecodedRows]:
    if not document.head:
        jsontext.refuse_non_data(document.utf8, document.name)
    first = 1
    for chunk in document.chunks():
        lines = chunk.splitlines()
        yield decoded_lines(lines, first, document, rows, type)
        first += len(lines)


def decoded_lines(lines: Sequence[bytes], first: int, document: Document, rows: Rows, type: Any = Row) -> DecodedRows:
    """Parses some of a document's lines, the first of which has the number ``first``."""
    batch = _decoded(lines, first, document.name, "line", rows, type)
    if len(batch.values) < len(lines) and any(line.lstrip().startswith((b"<<<<<<< ", b"```")) for line in lines):
        jsontext.refuse_non_data(document.utf8, document.name)
    return batch


def _decoded(texts: Sequence[Any], first: int, file: str, unit: str, rows: Rows, type: Any) -> DecodedRows:
    try:
        values = list(map(_decoder(type).decode, texts))
        encoded = jsontext.encode_lines(values) if type == Row else None
        if encoded is None or not _may_repeat_keys(b"".join(texts), encoded):
            return DecodedRows(file, unit, range(first, first + len(texts)), values, encoded=encoded)
    except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError):
        pass
    numbers, values = [], []
    for number, text in enumerate(map(bytes, texts), first):
        place = f"{file}, {unit} {number}"
        try:
            if text.strip():
                values.append(_one(text, place, type))
                numbers.append(number)
        except SourceError as error:
            cause = str(error).removeprefix(place).removeprefix(", line 1").lstrip(":, ")
            rows.reject("syntax", place, cause, text.decode(errors="replace"))
    return DecodedRows(file, unit, numbers, values)


def _one(text: bytes, place: str, type: Any) -> Any:
    value = jsontext.decode(text, place, type)
    if type == Row and _may_repeat_keys(text, jsontext.encode(value)) and (keys := repeated_keys(text)):
        raise SourceError(f"{place}: the key '{keys[0]}' is repeated.")
    return value


def _may_repeat_keys(text: bytes, encoded: bytes) -> bool:
    """The parser keeps the last of two equal keys, which leaves the values a colon short of their text."""
    return encoded.count(b":") != text.count(b":")


def repeated_keys(text: bytes) -> list[str]:
    found: list[str] = []

    def look(pairs: list[tuple[str, Any]]) -> None:
        found.extend(key for key, count in Counter(key for key, _ in pairs).items() if count > 1)

    json.loads(text, object_pairs_hook=look)
    return found


@cache
def _decoder(type: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(type)
