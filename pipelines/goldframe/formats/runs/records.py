"""The records of a file, whether it holds one, an array of them or one on each line."""

from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec

from goldframe import jsontext
from goldframe.errors import SourceError
from goldframe.files import Buffer
from goldframe.formats.document import Document
from goldframe.formats.rows import Rows

T = TypeVar("T")


def first_record(document: Document) -> dict[str, Any]:
    head = document.head
    first = head[0] if isinstance(head, list) and head else head
    return first if isinstance(first, dict) else {}


def records(document: Document, rows: Rows, kind: type[T]) -> Iterator[tuple[str, T]]:
    if document.syntax == "jsonl":
        lines = enumerate(bytes(document.utf8).split(b"\n"), 1)
        yield from decoded(((f"{document.name}, line {n}", line) for n, line in lines if line.strip()), rows, kind)
    elif isinstance(document.head, list):
        items = enumerate(jsontext.decode(document.utf8, document.name, list[msgspec.Raw]), 1)
        yield from decoded(((f"{document.name}, item {n}", memoryview(raw)) for n, raw in items), rows, kind)
    else:
        yield document.name, jsontext.decode(document.utf8, document.name, kind)


def decoded(texts: Iterator[tuple[str, Buffer]], rows: Rows, kind: type[T]) -> Iterator[tuple[str, T]]:
    for place, text in texts:
        try:
            yield place, jsontext.decode(text, place, kind)
        except SourceError as error:
            rows.reject("unreadable", "", str(error))
