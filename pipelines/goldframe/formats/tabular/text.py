"""Plain text with one prompt a line."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from goldframe.formats import syntax
from goldframe.formats.base import Format, OutputFile, Writer
from goldframe.formats.document import Document
from goldframe.formats.rows import Rows
from goldframe.formats.tabular.columns import Column, is_blank
from goldframe.io import jsontext
from goldframe.model.case import Case


def _recognises(document: Document) -> bool:
    return document.suffix == ".txt" and document.syntax == "other"


def _read(document: Document, rows: Rows) -> None:
    jsontext.refuse_non_data(document.utf8, document.name)
    rows.header = {"extra": {"input_column": "prompt"}, "record": {}}
    for text in document.texts():
        lines = pl.Series([text.replace("\r", "\n")]).str.split("\n").explode()
        lines = lines.filter(~is_blank(lines))
        prompts = Column(lines.str.strip_chars())
        rows.cases(len(lines), text=prompts.values, input=prompts.json, record=Column(lines).json)
        rows.checkpoint()


def _write(cases: Sequence[Case], target: OutputFile) -> bytes:
    return "".join((case.text or "").replace("\r", " ").replace("\n", " ") + "\n" for case in cases).encode()


def _put_back(header: Any, cases: pl.DataFrame, target: OutputFile) -> bytes | None:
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
