"""Plain text with one prompt a line."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from goldframe.formats import syntax
from goldframe.formats.base import Format, Target, Writer
from goldframe.formats.document import Document
from goldframe.formats.rows import Rows
from goldframe.io import jsontext
from goldframe.model.case import Case


def _recognises(document: Document) -> bool:
    return document.suffix == ".txt" and document.syntax == "other"


def _read(document: Document, rows: Rows) -> None:
    jsontext.refuse_non_data(document.utf8, document.name)
    rows.header = {"extra": {"input_column": "prompt"}, "record": {}}
    for text in document.texts():
        lines = list(filter(str.strip, text.replace("\r", "\n").split("\n")))
        prompts = list(map(str.strip, lines))
        rows.cases(len(lines), text=prompts, input=prompts, record=lines)
        rows.checkpoint()


def _write(cases: Sequence[Case], target: Target) -> bytes:
    return "".join((case.text or "").replace("\r", " ").replace("\n", " ") + "\n" for case in cases).encode()


def _put_back(header: Any, cases: pl.DataFrame, target: Target) -> bytes | None:
    return (
        "".join(line + "\n" for line in syntax.decoded(cases["record"])).encode() if target.suffix == ".txt" else None
    )


FORMAT = Format(
    "text",
    "Text, one prompt a line",
    "cases",
    (".txt",),
    _recognises,
    _read,
    writer=Writer((".txt",), _write),
    put_back=_put_back,
)
