"""Cuts CSV and TSV text into batches of rows.

Polars parses a piece of text once a regular expression has shown that every row is well formed. A piece with
anything odd in it goes through Python's ``csv`` module, which can say what is wrong and on which line.
"""

import csv
import io
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate, chain, compress, islice, zip_longest
from typing import Any, Literal

import polars as pl

from goldframe.errors import SourceError
from goldframe.formats.document import Document
from goldframe.formats.tabular import formulas, grid
from goldframe.formats.tabular.batch import BATCH_BYTES, RowBatch
from goldframe.formats.tabular.columns import Column, is_blank, json_series, lists_of, without
from goldframe.formats.tabular.json_lines import matches
from goldframe.formats.tabular.threads import in_threads
from goldframe.io import files, jsontext
from goldframe.io.text import counted
from goldframe.model.findings import Finding

log = logging.getLogger(__name__)

Cells = list[str]

_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_MOST_COLUMNS = 256  # Wider rows make too large a regular expression.
_CONFLICT = "<<<<<<< "


@dataclass(frozen=True)
class CsvDialect:
    """How cells are separated. ``is_spaced`` says that a space follows each delimiter."""

    delimiter: str
    is_quoted: bool = True
    is_spaced: bool = False

    def reader(self, lines: Iterable[str], strict: bool) -> Any:
        csv.field_size_limit(2**31 - 1)
        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if self.is_quoted else csv.QUOTE_NONE
        return csv.reader(
            lines, delimiter=self.delimiter, quoting=quoting, skipinitialspace=self.is_spaced, strict=strict
        )

    def top(self, sample: str) -> list[Cells]:
        """The rows among which the header is looked for."""
        return list(islice(self.reader(io.StringIO(sample, newline=""), strict=False), grid.HEADER_WITHIN))

    def is_regular(self, text: bytes, width: int) -> bool:
        """Whether every line is empty or a row of ``width`` cells that any parser reads alike."""
        if self.is_spaced or width > _MOST_COLUMNS:
            return False
        delimiter = rf"\x{ord(self.delimiter):02x}"
        cell = rf'(?:[^"{delimiter}\r\n]*|"(?:[^"]|"")*")' if self.is_quoted else rf"[^{delimiter}\r\n]*"
        return matches(text, rf"(?:(?:{cell}(?:{delimiter}{cell}){{{width - 1}}})?\r?\n)+")


@dataclass(frozen=True)
class _Parsed:
    """A regular piece of text: its columns, which of its rows are cases, and its number of lines."""

    columns: list[pl.Series]
    is_kept: pl.Series
    lines: int


@dataclass(frozen=True)
class _Cells:
    """One column's cells, as they are written and as they are meant: without the escape before a formula."""

    values: pl.Series

    @cached_property
    def written(self) -> Column:
        return Column(without(self.values, ""))

    def meant(self) -> Column:
        values = formulas.unescaped(self.written.values)
        return self.written if values is self.written.values else Column(values)


class CsvRows:
    """One pass over a document, whose header is the last of its first ``skipped`` rows, or absent if that is 0.

    Attributes:
        header: The header's cells. Without a header, ``column1`` and so on, as many as ``width``.
        line: The line on which the header starts.
    """

    def __init__(self, document: Document, dialect: CsvDialect, skipped: int, width: int) -> None:
        self._document, self._dialect = document, dialect
        self._chunks = document.chunks(BATCH_BYTES)
        self._waiting = next(self._chunks, b"")  # Text that has been taken and not yet parsed.
        self._next_line = 1
        self._short_lines: list[int] = []
        self.header, self.line = self._take_header(skipped) if skipped else (grid.numbered_names(width), 1)
        self._names = grid.names_of(self.header)

    def batches(self) -> Iterator[RowBatch]:
        chunks, self._waiting = chain([self._waiting], self._chunks), b""
        pieces = _whole_rows(chunks) if self._dialect.is_quoted else filter(None, chunks)
        for piece, parsed in in_threads(self._parsed, pieces):
            if parsed and not self._waiting:
                yield self._regular(piece, parsed)
                continue
            is_still_open = self._waiting and b'"' not in piece
            self._waiting += piece
            if not is_still_open:
                yield self._irregular(is_last=False)
        if self._waiting:
            yield self._irregular(is_last=True)
        if self._short_lines:
            log.warning(
                "%s, line %d: the row has fewer fields than the header (%s in all), so its last cells are empty. "
                "If a cell runs over several lines, put quotes round it.",
                *(self._document.name, self._short_lines[0], counted(len(self._short_lines), "such row")),
            )

    def _take_header(self, skipped: int) -> tuple[Cells, int]:
        lines = _LINE.finditer(self._waiting)
        reader = self._dialect.reader((self._decoded(line[0]) for line in lines), strict=True)
        cells: Cells = []
        for _ in range(skipped):
            line = reader.line_num + 1
            try:
                cells = next(reader, cells)
            except csv.Error as error:
                raise self._bad_quote(error, line) from None
        following = next(lines, None)
        self._waiting, self._next_line = self._waiting[following.start() :] if following else b"", reader.line_num + 1
        return cells, line

    def _parsed(self, piece: bytes) -> _Parsed | None:
        """Some rows as Polars parses them, or None if anything about them is odd."""
        dialect, width = self._dialect, len(self.header)
        # Given a header, Polars cannot take the first cell for a BOM or for the mark of a compressed file.
        header = dialect.delimiter.join(map(str, range(width))).encode()
        text = b"".join((header, b"\n", piece, b"" if piece.endswith(b"\n") else b"\n"))
        if not dialect.is_regular(text, width):
            return None
        quote = '"' if dialect.is_quoted else None
        frame = pl.read_csv(text, separator=dialect.delimiter, quote_char=quote, infer_schema=False)
        if frame.to_series().str.starts_with(_CONFLICT).any():
            return None
        is_kept = ~_is_blank_or_header(frame.get_columns(), self.header)
        return _Parsed((frame if is_kept.all() else frame.filter(is_kept)).get_columns(), is_kept, piece.count(b"\n"))

    def _regular(self, piece: bytes, parsed: _Parsed) -> RowBatch:
        first, self._next_line = self._next_line, self._next_line + parsed.lines
        cells = [_Cells(values) for values in parsed.columns]

        def numbers() -> list[int]:
            rows = self._dialect.reader(io.StringIO(piece.decode(), newline=""), strict=False)
            return list(compress(_starts(rows, first), parsed.is_kept))

        return self._batch(cells, numbers, lambda: lists_of([each.written.json.fill_null('""') for each in cells]))

    def _irregular(self, is_last: bool) -> RowBatch:
        """The waiting rows as ``csv`` parses them. A row whose quote is still open waits for more text."""
        lines, first = io.StringIO(self._decoded(self._waiting), newline="").readlines(), self._next_line
        rows: list[Cells] = []
        try:
            rows.extend(self._dialect.reader(lines, strict=True))
        except csv.Error as error:
            if is_last or "end of data" not in str(error):
                raise self._bad_quote(error, _starts(rows, first)[-1]) from None
        *starts, self._next_line = _starts(rows, first)
        self._waiting = "".join(lines[self._next_line - first :]).encode()
        rejected: list[Finding] = []
        is_kept = [self._is_case(row, line, rejected) for line, row in zip(starts, rows, strict=True)]
        starts, rows = list(compress(starts, is_kept)), list(compress(rows, is_kept))
        width = grid.extent(self.header)
        self._short_lines += [line for line, row in zip(starts, rows, strict=True) if len(row) < width]
        columns = islice(zip_longest(self.header, *rows, fillvalue=""), len(self.header))
        cells = [_Cells(pl.Series(column[1:], dtype=pl.String)) for column in columns]
        return self._batch(cells, lambda: starts, partial(json_series, rows), rejected)

    def _batch(
        self,
        cells: Sequence[_Cells],
        numbers: Callable[[], Sequence[int]],
        records: Callable[[], pl.Series],
        rejected: Sequence[Finding] = (),
    ) -> RowBatch:
        columns = {name: each.meant for name, each in zip(self._names, cells, strict=True)}
        return RowBatch(self._document.name, "line", len(cells[0].values), columns, numbers, records, rejected)

    def _is_case(self, cells: Cells, line: int, rejected: list[Finding]) -> bool:
        header = self.header
        if not "".join(cells).strip() or (cells == header and len(header) > 1):
            return False
        if cells[0].startswith(_CONFLICT) and "\n" not in cells[0]:
            raise SourceError(
                f"{self._document.name}, line {line}: there are merge-conflict markers. Resolve the conflict."
            )
        if len(cells) <= len(header) or not grid.filled(cells[len(header) :]):
            return True
        advice = "Put quotes round a cell that holds the separator."
        message = f"the row has {counted(len(cells), 'field')}, the header {len(header)}. {advice}"
        place = f"{self._document.name}, line {line}"
        rejected.append(Finding("error", "ragged-row", place, message, unreadable=True, record=jsontext.text(cells)))
        return False

    def _decoded(self, text: bytes) -> str:
        try:
            return text.decode()
        except UnicodeDecodeError:
            files.as_text(self._document.data, self._document.name)  # Decoding the whole names the line.
            raise

    def _bad_quote(self, error: csv.Error, line: int) -> SourceError:
        cause = "opens a quote that never closes" if "end of data" in str(error) else "goes on after its closing quote"
        return SourceError(
            f"{self._document.name}, line {line}: a cell {cause}. "
            'Put the whole cell in quotes, and double each " inside it.'
        )


def _whole_rows(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Cuts the text between rows, so that pieces can be parsed side by side.

    A quote inside a bare cell misleads this. The piece that holds it is then irregular, and ``csv`` finds its end.
    """
    rest = b""
    for chunk in chunks:
        text = rest + chunk
        end = _end_of_rows(text) or len(text)
        rest = text[end:]
        if end:
            yield text[:end]
    if rest:
        yield rest


def _end_of_rows(text: bytes) -> int:
    """Where the last whole row ends: before it, the quotes come in pairs."""
    end, quotes = len(text), text.count(b'"')
    while quotes % 2:
        start = text.rfind(b"\n", 0, text.rfind(b'"', 0, end)) + 1
        end, quotes = start, quotes - text.count(b'"', start, end)
    return end


def _is_blank_or_header(cells: Sequence[pl.Series], header: Cells) -> pl.Series:
    """The first column nearly always settles it, so the others are seldom looked at."""
    is_empty, is_header = is_blank(cells[0]), (cells[0].fill_null("") == header[0]) & (len(header) > 1)
    for values, name in zip(cells[1:], header[1:], strict=True):
        if not (is_empty | is_header).any():
            break
        is_empty, is_header = is_empty & is_blank(values), is_header & (values.fill_null("") == name)
    return is_empty | is_header


def _starts(rows: Iterable[Cells], first: int) -> list[int]:
    """The line on which each row starts, and then the line after the last."""
    heights = (text.count("\n") + text.count("\r") - text.count("\r\n") + 1 for text in map(",".join, rows))
    return list(accumulate(heights, initial=first))
