"""CSV and TSV, as programs write them and as spreadsheets save them."""

import codecs
import csv
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any, BinaryIO, Literal

import polars as pl

from goldframe.errors import SourceError
from goldframe.formats.base import OutputFile
from goldframe.formats.document import Document
from goldframe.formats.tabular import formulas, grid
from goldframe.formats.tabular.batch import Scan
from goldframe.formats.tabular.columns import without
from goldframe.formats.tabular.container import Container, IsHeader, Records
from goldframe.formats.tabular.csv_rows import Cells, CsvDialect, CsvRows
from goldframe.formats.tabular.flat import FlatTable
from goldframe.formats.tabular.threads import ahead
from goldframe.io import jsontext
from goldframe.io.text import counted

log = logging.getLogger(__name__)

# Yields the columns of each batch of rows, anew on each call.
_CellBatches = Callable[[], Iterator[Sequence[pl.Series]]]

_DELIMITERS = ",;\t|"
_SAMPLE_BYTES = 1 << 16
# Tab-separated text whose every quote is one that a writer would have added, round a cell that needs it.
_QUOTED_CELL = r'(?<![^\t\r\n])"(?=[^"]*?(?:[,\t\r\n]|""))(?![^"\n]*\t[^"]*\n)(?:[^"]++|"")*+(?:"(?![^\t\r\n])|\Z)'
_QUOTED_TSV = re.compile(rf'(?:[^"]*+{_QUOTED_CELL})++[^"]*+'.encode())


@dataclass(frozen=True)
class Delimited(Container):
    """CSV or TSV. ``delimiter`` is the usual one; a file may use another."""

    suffixes: tuple[str, ...]
    delimiter: str

    def columns(self, document: Document, is_header: IsHeader) -> list[str]:
        is_named = document.suffix in self.suffixes
        if document.syntax != "other" or (not is_named and document.suffix in (".csv", ".tsv", ".xlsx", ".parquet")):
            return []
        dialect, top, index = self._header(document, is_header)
        if index is None:
            return []
        is_shown = is_header(top[index]) and len(top[index]) > 1 and (dialect.delimiter == "\t") == (self is TSV)
        return grid.names_of(top[index]) if is_named or is_shown else []

    def scan(self, document: Document, is_header: IsHeader) -> Scan:
        _refuse_non_table(document)
        has_header = not document.reading.get("no_header")
        dialect, top, index = self._header(document, is_header if has_header else lambda _: False)
        if index is None:
            raise SourceError(f"{document.name}: the file has only empty cells.")
        if dialect.delimiter == "\t" and not _quotes_cells(document):
            dialect = CsvDialect("\t", is_quoted=False)
        rows = CsvRows(document, dialect, index + 1 if has_header else 0, len(top[index]))
        if has_header:
            grid.check_header(rows.header, top[:index], f"{document.name}, line {rows.line}")
        record = {
            "syntax": "tsv" if self is TSV else "csv",
            "columns": rows.header,
            "delimiter": dialect.delimiter,
            "line_end": "\r\n" if re.match(rb"[^\n]*\r\n", document.utf8[:_SAMPLE_BYTES]) else "\n",
            "bom": document.data[:3] == codecs.BOM_UTF8,
            "is_quoted": dialect.is_quoted,
            "is_spaced": dialect.is_spaced,
            "has_header": has_header,
        }
        return Scan({"record": record}, rows.batches())

    def write(self, table: FlatTable, file: BinaryIO, target: OutputFile) -> None:
        names = table.names(native=())

        def batches() -> Iterator[Sequence[pl.Series]]:
            return chain([_as_row(names)], ahead(table.cells(native=())))

        _write(batches, formulas.escaped, self.delimiter, "\n", file, target)

    def can_restore(self, header: Any, target: OutputFile) -> bool:
        return target.suffix in self.suffixes and f".{header.get('syntax')}" == self.suffixes[0]

    def restore(self, header: Any, records: Records, file: BinaryIO, target: OutputFile) -> None:
        def batches() -> Iterator[Sequence[pl.Series]]:
            if header.get("has_header", True):
                yield _as_row(header["columns"])
            for batch in records():
                cells = batch.str.json_decode(pl.List(pl.String))
                yield [cells.list.get(number, null_on_oob=True) for number in range(len(header["columns"]))]

        file.write(codecs.BOM_UTF8 if header["bom"] else b"")
        _write(lambda: ahead(batches()), formulas.escaped_once, header["delimiter"], header["line_end"], file, target)

    def _header(self, document: Document, is_header: IsHeader) -> tuple[CsvDialect, list[list[str]], int | None]:
        """Finds the dialect, the first rows, and the index of the header among them.

        The sniffer is misled by titles and by prose, so a delimiter that gives known names goes before its guess.
        """
        sample = str(document.utf8[:_SAMPLE_BYTES], "utf-8", "replace")
        known: list[tuple[int, int, str, list[Cells], int]] = []
        for delimiter in dict.fromkeys(self.delimiter + _DELIMITERS):
            top = CsvDialect(delimiter).top(sample)
            if (index := grid.find_header(top, is_header)) is not None:
                known.append((-grid.filled(top[index]), len(known), delimiter, top, index))
        if known:
            *_, delimiter, top, index = min(known)
        else:
            delimiter = self._delimiter_of(sample)
            top = CsvDialect(delimiter).top(sample)
            index = grid.first_filled(top)
        later = top[index][1:] if index is not None else []
        return CsvDialect(delimiter, is_spaced=bool(later) and all(cell.startswith(" ") for cell in later)), top, index

    def _delimiter_of(self, sample: str) -> str:
        """The first delimiter that gives rows of one width, else the one that the first line suggests."""
        for delimiter in dict.fromkeys(self.delimiter + _DELIMITERS):
            rows = CsvDialect(delimiter).top(sample)
            widths = {len(row) for row in rows[: -1 if len(rows) > 2 else None] if row}
            if len(widths) == 1 and widths != {1}:
                return delimiter
        with suppress(csv.Error):
            return csv.Sniffer().sniff(sample[:1000].lstrip().partition("\n")[0], _DELIMITERS).delimiter
        return self.delimiter


def _refuse_non_table(document: Document) -> None:
    document.refuse_packed()
    start = bytes(document.utf8[:_SAMPLE_BYTES])
    if b"\0" in start[:4] or start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise SourceError(f"{document.name}: the text is UTF-16. Save it as UTF-8, or pass --encoding utf-16.")
    # Only the first line: further down, a quoted cell may hold anything.
    jsontext.refuse_non_data(start.lstrip().partition(b"\n")[0], document.name)
    if start.startswith(b"<<<<<<< "):
        jsontext.refuse_non_data(document.utf8, document.name)


def _quotes_cells(document: Document) -> bool:
    """TSV has two dialects: in one a quote is a character like any other, and in the other it is as in CSV."""
    if document.utf8[:1] == b'"':
        return True
    chunk = next((chunk for chunk in document.chunks(1 << 20) if b'"' in chunk), b"")
    return bool(_QUOTED_TSV.fullmatch(chunk))


def _as_row(names: Sequence[str]) -> list[pl.Series]:
    return [pl.Series([name]) for name in names]


def _write(
    batches: _CellBatches,
    escape: Callable[[pl.Series], pl.Series],
    delimiter: str,
    line_end: str,
    file: BinaryIO,
    target: OutputFile,
) -> None:
    style: Literal["necessary", "never", "always"] = "necessary"
    if delimiter == "\t":
        style = "always" if any(map(_needs_quotes, batches())) else "never"
    escapes = 0
    for cells in batches():
        safe = cells if target.raw else list(map(escape, cells))
        escapes += sum(int((new != old).sum()) for new, old in zip(safe, cells, strict=True) if new is not old)
        _frame(safe).write_csv(
            file, include_header=False, separator=delimiter, line_terminator=line_end, quote_style=style
        )
    if escapes and not target.is_trial:
        cells_escaped = counted(escapes, "cell")
        log.info(
            "%s: escaped %s that a spreadsheet would run as a formula; --raw does not.", target.path, cells_escaped
        )


def _needs_quotes(cells: Sequence[pl.Series]) -> bool:
    """Whether these cells of a TSV file would be read as something else if they were written bare."""
    if any(values.str.contains("[\t\r\n]").any() for values in cells):
        return True
    if not any(values.str.starts_with('"').any() for values in cells):
        return False
    bare = _frame(cells).write_csv(include_header=False, separator="\t", quote_style="never")
    return bool(re.search(_QUOTED_CELL, bare))


def _frame(cells: Sequence[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame({str(number): without(values, "") for number, values in enumerate(cells)})


CSV = Delimited((".csv",), ",")
TSV = Delimited((".tsv",), "\t")
