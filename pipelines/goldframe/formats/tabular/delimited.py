"""CSV and TSV, as programs write them and as spreadsheets save them."""

import codecs
import csv
import io
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, chain, compress, islice, repeat
from typing import Any, Literal

import polars as pl

from goldframe.errors import SourceError
from goldframe.formats.base import Target
from goldframe.formats.document import Document
from goldframe.formats.records import BATCH_ROWS, DecodedRows, Row
from goldframe.formats.rows import Rows
from goldframe.formats.tabular import flat, grid
from goldframe.formats.tabular.cells import FORMULA
from goldframe.formats.tabular.container import IsHeader
from goldframe.io import jsontext
from goldframe.io.text import counted
from goldframe.model.case import Case

log = logging.getLogger(__name__)

Cells = list[str]

_DELIMITERS = ",;\t|"
_SAMPLE_BYTES = 1 << 16
_BATCH_CHARACTERS = 1 << 22
_NUMBER = r"^[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?$"
_ESCAPED = re.compile(f"'{FORMULA}")
# Tab-separated text whose every quote is one that a writer would have added, round a cell that needs it.
_QUOTED_CELL = r'(?<![^\t\r\n])"(?=[^"]*?(?:[,\t\r\n]|""))(?![^"\n]*\t[^"]*\n)(?:[^"]++|"")*+(?:"(?![^\t\r\n])|\Z)'
_QUOTED_TSV = re.compile(rf'(?:[^"]*+{_QUOTED_CELL})++[^"]*+'.encode())


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    is_quoted: bool = True
    is_spaced: bool = False

    def reader(self, lines: Iterator[str], strict: bool) -> Any:
        csv.field_size_limit(2**31 - 1)
        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if self.is_quoted else csv.QUOTE_NONE
        return csv.reader(
            lines, delimiter=self.delimiter, quoting=quoting, skipinitialspace=self.is_spaced, strict=strict
        )

    def top(self, sample: str) -> list[list[str]]:
        return list(islice(self.reader(io.StringIO(sample, newline=""), strict=False), grid.HEADER_WITHIN))


@dataclass(frozen=True)
class Delimited:
    """``delimiter`` is the usual one. A file may use another."""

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

    def batches(self, document: Document, rows: Rows, is_header: IsHeader) -> Iterator[DecodedRows]:
        _refuse_non_table(document)
        dialect, top, index = self._header(document, is_header)
        if index is None:
            raise SourceError(f"{document.name}: the file has only empty cells.")
        if dialect.delimiter == "\t" and not _quotes_cells(document):
            dialect = _Dialect("\t", is_quoted=False)
        parts = _parts(document, dialect, index + 1)
        (*_, line), (*_, header) = next(parts)
        grid.check_header(header, top[:index], f"{document.name}, line {line}")
        rows.header["record"] = {
            "syntax": "tsv" if self is TSV else "csv",
            "columns": header,
            "delimiter": dialect.delimiter,
            "line_end": "\r\n" if re.match(rb"[^\n]*\r\n", document.utf8[:_SAMPLE_BYTES]) else "\n",
            "bom": document.data[:3] == codecs.BOM_UTF8,
        }
        short: list[int] = []
        for lines, records in parts:
            batch = _batch(lines, records, header, document.name, rows)
            short += _short_rows(batch, header)
            yield batch
        if short:
            log.warning(
                "%s, line %d: the row has fewer fields than the header (%s in all), so its last cells are empty. "
                "If a cell runs over several lines, put quotes round it.",
                *(document.name, short[0], counted(len(short), "such row")),
            )

    def put_back(self, header: Any, cases: pl.DataFrame, target: Target) -> bytes | None:
        if target.suffix not in self.suffixes or f".{header.get('syntax')}" != self.suffixes[0]:
            return None
        cells = cases["record"].str.json_decode(pl.List(pl.String))
        columns = [(name, cells.list.get(n, null_on_oob=True)) for n, name in enumerate(header["columns"])]
        bom = codecs.BOM_UTF8 if header["bom"] else b""
        return bom + _written(columns, header["delimiter"], header["line_end"])

    def write(self, cases: Sequence[Case], target: Target) -> bytes:
        columns = [(name, pl.Series(values, dtype=pl.String)) for name, values in flat.cells(cases, target).items()]
        if not target.raw:
            columns = _escaped(columns, target.path)
        return _written(columns, self.delimiter, "\n")

    def _header(self, document: Document, is_header: IsHeader) -> tuple[_Dialect, list[list[str]], int | None]:
        """The sniffer is misled by titles and by prose, so a delimiter that gives known names goes before its guess."""
        sample = str(document.utf8[:_SAMPLE_BYTES], "utf-8", "replace")
        known: list[tuple[int, int, str, list[Cells], int]] = []
        for delimiter in dict.fromkeys(self.delimiter + _DELIMITERS):
            top = _Dialect(delimiter).top(sample)
            if (index := grid.find_header(top, is_header)) is not None:
                known.append((-grid.filled(top[index]), len(known), delimiter, top, index))
        if known:
            *_, delimiter, top, index = min(known)
        else:
            delimiter = self.delimiter
            with suppress(csv.Error):
                delimiter = csv.Sniffer().sniff(sample[:1000].lstrip().partition("\n")[0], _DELIMITERS).delimiter
            top = _Dialect(delimiter).top(sample)
            index = grid.first_filled(top)
        later = top[index][1:] if index is not None else []
        return _Dialect(delimiter, is_spaced=bool(later) and all(cell.startswith(" ") for cell in later)), top, index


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
    chunk = next((chunk for chunk in document.chunks() if b'"' in chunk), b"")
    return bool(_QUOTED_TSV.fullmatch(chunk))


def _parts(document: Document, dialect: _Dialect, first_size: int) -> Iterator[tuple[Sequence[int], list[Cells]]]:
    """Some rows at a time, with the line on which each starts. Long rows come in smaller numbers."""
    lines = chain.from_iterable(io.StringIO(text, newline="") for text in document.texts())
    reader, size = dialect.reader(lines, strict=True), first_size
    while True:
        first = reader.line_num + 1
        part: list[Cells] = []
        try:
            part.extend(islice(reader, size))
        except csv.Error as error:
            cause = (
                "opens a quote that never closes" if "end of data" in str(error) else "goes on after its closing quote"
            )
            raise SourceError(
                f"{document.name}, line {_starts(part, first)[-1]}: a cell {cause}. "
                'Put the whole cell in quotes, and double each " inside it.'
            ) from None
        if not part:
            return
        is_one_line_each = reader.line_num + 1 == first + len(part)
        yield range(first, first + len(part)) if is_one_line_each else _starts(part, first)[:-1], part
        width = sum(map(len, chain.from_iterable(part[:64]))) // len(part[:64]) + 1
        size = min(BATCH_ROWS, 64 * size, _BATCH_CHARACTERS // width + 1)


def _starts(part: list[Cells], first: int) -> list[int]:
    """The line of each row, and of the one after them."""
    heights = (text.count("\n") + text.count("\r") - text.count("\r\n") + 1 for text in map(",".join, part))
    return list(accumulate(heights, initial=first))


def _batch(lines: Sequence[int], records: list[Cells], header: Cells, file: str, rows: Rows) -> DecodedRows:
    names = grid.names_of(header)
    texts = list(map("".join, records))
    is_even = len(header) > 1 and set(map(len, records)) == {len(header)}
    if not is_even or header in records or not all(map(str.strip, texts)):
        kept = [_is_case(cells, header, file, line, rows) for line, cells in zip(lines, records, strict=True)]
        lines, records = list(compress(lines, kept)), list(compress(records, kept))
    cells = records
    if _ESCAPED.search("".join(texts)):
        cells = [[cell[1:] if _ESCAPED.match(cell) else cell for cell in row] for row in records]
    values: list[Row] = list(map(dict, map(zip, repeat(names), cells)))
    if not all(map(all, cells)):
        values = [{name: cell for name, cell in row.items() if cell} for row in values]
    return DecodedRows(file, "line", lines, values, records, names)


def _is_case(cells: list[str], header: list[str], file: str, line: int, rows: Rows) -> bool:
    if not "".join(cells).strip() or (cells == header and len(header) > 1):
        return False
    if cells[0].startswith("<<<<<<< ") and "\n" not in cells[0]:
        raise SourceError(f"{file}, line {line}: there are merge-conflict markers. Resolve the conflict.")
    if not grid.filled(cells[len(header) :]):
        return True
    advice = "Put quotes round a cell that holds the separator."
    message = f"the row has {counted(len(cells), 'field')}, the header {len(header)}. {advice}"
    rows.reject("ragged-row", f"{file}, line {line}", message, jsontext.text(cells))
    return False


def _short_rows(batch: DecodedRows, header: Cells) -> list[int]:
    """People leave the separators of empty last cells off, and so does Excel."""
    width, records = grid.extent(header), batch.records or []
    if min(map(len, records), default=width) >= width:
        return []
    return [line for line, cells in zip(batch.numbers, records, strict=True) if len(cells) < width]


def _escaped(columns: list[tuple[str, pl.Series]], path: str) -> list[tuple[str, pl.Series]]:
    safe, count = [], 0
    for name, cells in columns:
        is_formula = (cells.str.contains(f"^{FORMULA}") & ~cells.str.contains(_NUMBER)).fill_null(False)
        count += int(is_formula.sum())
        safe.append((name, ("'" + cells).zip_with(is_formula, cells)))
    if count:
        log.info(
            "%s: escaped %s that a spreadsheet would run as a formula; --raw does not.", path, counted(count, "cell")
        )
    return safe


def _written(columns: Sequence[tuple[str, pl.Series]], delimiter: str, line_end: str) -> bytes:
    frame = pl.DataFrame({str(n): pl.concat([pl.Series([name]), cells]) for n, (name, cells) in enumerate(columns)})
    frame = frame.select(pl.all().replace("", None))

    def text(style: Literal["necessary", "never", "always"]) -> bytes:
        buffer = io.BytesIO()
        frame.write_csv(buffer, include_header=False, separator=delimiter, line_terminator=line_end, quote_style=style)
        return buffer.getvalue()

    if delimiter != "\t":
        return text("necessary")
    needs_quotes = any(cells.str.contains("[\t\r\n]").any() for cells in frame)
    plain = b"" if needs_quotes else text("never")
    return text("always") if needs_quotes or _QUOTED_TSV.fullmatch(plain) else plain


CSV = Delimited((".csv",), ",")
TSV = Delimited((".tsv",), "\t")
