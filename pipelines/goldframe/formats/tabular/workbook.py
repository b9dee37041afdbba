"""Excel workbooks, which need the ``xlsx`` extra."""

import datetime
import importlib
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, islice
from types import ModuleType
from typing import Any, BinaryIO

import polars as pl

from goldframe.errors import GoldframeError, OutputError, SourceError, UsageError, suggest
from goldframe.formats import syntax
from goldframe.formats.base import OutputFile
from goldframe.formats.document import Document
from goldframe.formats.records import DecodedRows
from goldframe.formats.tabular import grid
from goldframe.formats.tabular.batch import RowBatch, Scan
from goldframe.formats.tabular.container import Container, IsHeader, Records
from goldframe.formats.tabular.flat import FlatTable, ValueKind
from goldframe.formats.tabular.layout import parse_map
from goldframe.io import jsontext

MAX_UNPACKED_BYTES = 1 << 28
MAX_EXPANSION = 100
_FREE_BYTES = 1 << 24  # Up to this size, content may be any multiple of the file.
_SHEET_ROWS = 1 << 20
_BATCH_CELLS = 1 << 17  # A row may be 16,384 cells wide, however few are filled.
_NATIVE: tuple[ValueKind, ...] = ("score",)
_COMPUTED = re.compile(rb"</f><v>(?!0?<)")
_TIMES: dict[str, Any] = {kind.__name__: kind for kind in (datetime.datetime, datetime.date, datetime.time)}


class Workbook(Container):
    suffixes = (".xlsx",)

    def columns(self, document: Document, is_header: IsHeader) -> list[str]:
        if document.data[:4] != b"PK\x03\x04" or not (document.suffix == ".xlsx" or _has_sheets(document)):
            return []
        with _opened(document) as book:
            _, top, index = _sheet(book, document, is_header)
            return grid.names_of(top[index])

    def scan(self, document: Document, is_header: IsHeader) -> Scan:
        record: dict[str, Any] = {"syntax": "xlsx", "has_header": not document.reading.get("no_header")}
        batches = _batches(document, is_header, record)
        first = list(islice(batches, 1))  # This finds the sheet and its header.
        return Scan({"record": record}, chain(first, batches))

    def write(self, table: FlatTable, file: BinaryIO, target: OutputFile) -> None:
        def rows(cells: Sequence[pl.Series]) -> Iterator[Sequence[Any]]:
            return zip(*(values.to_list() for values in cells), strict=True)

        batches = map(rows, table.cells(_NATIVE))
        file.write(sheet_bytes("cases", chain([table.names(_NATIVE)], chain.from_iterable(batches)), target.path))

    def can_restore(self, header: Any, target: OutputFile) -> bool:
        return header.get("syntax") == "xlsx" and target.suffix in self.suffixes

    def restore(self, header: Any, records: Records, file: BinaryIO, target: OutputFile) -> None:
        rows = (list(map(_revived, record)) for batch in records() for record in syntax.decoded(batch))
        names = [header["columns"]] if header.get("has_header", True) else []
        file.write(sheet_bytes(header["sheet"], chain(names, rows), target.path))


class _Exact(float):
    """XlsxWriter formats a number to 16 digits, and some need 17."""

    def __format__(self, _: str) -> str:
        return repr(self)


def _extra(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise UsageError('Excel workbooks need an extra. In a clone of goldframe, run: pip install ".[xlsx]"') from None


def _has_sheets(document: Document) -> bool:
    return b"xl/workbook.xml" in bytes(document.data[-(1 << 16) :])


@contextmanager
def _opened(document: Document) -> Iterator[Any]:
    if document.data[:2] != b"PK":
        jsontext.refuse_non_data(document.data, document.name)
    openpyxl = _extra("openpyxl")
    file = io.BytesIO(document.data)
    try:
        with zipfile.ZipFile(file) as archive:
            _refuse_expansion(archive, document)
            has_values = _has_values(archive)
        # openpyxl warns of styles and extensions that it drops, none of which is read here.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")
            with closing(openpyxl.load_workbook(file, read_only=True, data_only=has_values, keep_links=False)) as book:
                yield book
    except GoldframeError:
        raise
    except Exception as error:  # A damaged workbook raises whatever the zip or XML parser meets first.
        raise SourceError(
            f"{document.name}: this cannot be read as an xlsx workbook ({error}). Save it again."
        ) from None


def _refuse_expansion(archive: zipfile.ZipFile, document: Document) -> None:
    size = sum(part.file_size for part in archive.infolist() if not part.filename.startswith("xl/media/"))
    if size > min(MAX_UNPACKED_BYTES, max(_FREE_BYTES, MAX_EXPANSION * len(document.data))):
        raise SourceError(
            f"{document.name}: the workbook unpacks to {size:,} bytes. The limits are {MAX_UNPACKED_BYTES >> 20} MiB "
            f"and {MAX_EXPANSION} times the file's size. Save it as CSV."
        )


def _has_values(archive: zipfile.ZipFile) -> bool:
    """Whether formulas have been worked out. pandas stores any text that starts with = as a formula worth 0 or
    nothing, and asks whoever opens the workbook to calculate."""
    names = archive.namelist()
    if "xl/workbook.xml" not in names or b'fullCalcOnLoad="1"' not in archive.read("xl/workbook.xml"):
        return True
    return any(_COMPUTED.search(archive.read(name)) for name in names if name.startswith("xl/worksheets/"))


def _sheet(book: Any, document: Document, is_header: IsHeader) -> tuple[Any, list[list[str]], int]:
    """The one sheet of cases, its first rows, and the index of its header."""
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if name := parse_map(document.map).fields.get("sheet"):
        if name not in sheets:
            raise SourceError(f"{document.name} has no sheet '{name}'. {suggest(name, sheets)}")
        sheets = {name: sheets[name]}
    tops = {name: [list(map(_text, row)) for row in islice(_rows(sheets[name]), grid.HEADER_WITHIN)] for name in sheets}
    known = {name: index for name, top in tops.items() if (index := grid.find_header(top, is_header)) is not None}
    if len(known) > 1:
        choices = " or ".join(f"--map 'sheet={name}'" for name in known)
        raise SourceError(f"{document.name}: several sheets hold cases. Choose with {choices}")
    known = known or {name: index for name, top in tops.items() if (index := grid.first_filled(top)) is not None}
    for name, index in known.items():
        return sheets[name], tops[name], index
    raise SourceError(f"{document.name}: the workbook is empty.")


def _rows(sheet: Any) -> Iterator[list[Any]]:
    from openpyxl.utils.escape import unescape

    # Some writers state a wrong size, which would cut the rows short.
    sheet.reset_dimensions()
    for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
        if number > _SHEET_ROWS:
            raise ValueError(f"it has more than the {_SHEET_ROWS:,} rows that a sheet holds")
        # An array formula comes as an object that holds its text.
        row = [unescape(cell) if type(cell) is str else getattr(cell, "text", cell) for cell in cells]
        while row and row[-1] is None:
            row.pop()
        yield row


def _batches(document: Document, is_header: IsHeader, record: dict[str, Any]) -> Iterator[RowBatch]:
    """Fills ``record`` with the sheet's name and header before the first batch."""
    with _opened(document) as book:
        sheet, top, index = _sheet(book, document, is_header)
        header, skipped = top[index], index + 1
        if record["has_header"]:
            grid.check_header(header, top[:index], f"{document.name}, row {skipped}")
        else:
            header, skipped = grid.numbered_names(max(map(len, top))), 0
        record |= {"sheet": sheet.title, "columns": header}
        part, cells = [], 0
        for number, row in enumerate(_rows(sheet), 1):
            if row and number > skipped:
                part.append((number, row))
                if (cells := cells + len(row)) >= _BATCH_CELLS:
                    yield RowBatch.of(_decoded(part, header, document.name))
                    part, cells = [], 0
        yield RowBatch.of(_decoded(part, header, document.name))


def _decoded(part: list[tuple[int, list[Any]]], header: list[str], file: str) -> DecodedRows:
    texts = [(number, list(map(_text, row)), row) for number, row in part]
    texts = [entry for entry in texts if grid.filled(entry[1]) and (entry[1] != header or len(header) == 1)]
    width = max((len(row) for *_, row in texts), default=0)
    names = grid.names_of(header + [""] * (width - len(header)))
    values = [{name: cell for name, cell in zip(names, cells, strict=False) if cell} for _, cells, _ in texts]
    records = [list(map(_kept, row)) for *_, row in texts]
    return DecodedRows(file, "row", [number for number, *_ in texts], values, records, names)


def _text(cell: Any) -> str:
    """A cell as the sheet would save it in CSV."""
    if type(cell) is bool:
        return str(cell).upper()
    if type(cell) is datetime.datetime and cell.time() == datetime.time():
        return cell.date().isoformat()
    return "" if cell is None else str(cell)


def _kept(cell: Any) -> Any:
    if isinstance(cell, datetime.timedelta):
        return {"timedelta": cell.total_seconds()}
    return {type(cell).__name__: cell.isoformat()} if type(cell).__name__ in _TIMES else cell


def _revived(cell: Any) -> Any:
    if type(cell) is not dict:
        return cell
    ((kind, value),) = cell.items()
    return _TIMES[kind].fromisoformat(value) if kind in _TIMES else datetime.timedelta(seconds=value)


def sheet_bytes(title: str, rows: Iterable[Sequence[Any]], path: str) -> bytes:
    """A workbook of one sheet, whose first row is the header. A text is never written as a formula."""
    file = io.BytesIO()
    with _extra("xlsxwriter").Workbook(file, {"in_memory": True}) as book:
        book.set_properties({"created": datetime.datetime(2000, 1, 1)})  # The same cases give the same bytes.
        sheet = book.add_worksheet(title)
        sheet.freeze_panes(1, 0)
        shapes = {datetime.time: "hh:mm:ss", datetime.timedelta: "[h]:mm:ss", datetime.date: "yyyy-mm-dd"}
        shapes[datetime.datetime] = "yyyy-mm-dd hh:mm:ss"
        styles = {kind: book.add_format({"num_format": shape}) for kind, shape in shapes.items()}
        for number, row in enumerate(rows):
            for column, cell in enumerate(row):
                write = sheet.write_string if cell and type(cell) is str else sheet.write
                if write(number, column, _Exact(cell) if type(cell) is float else cell, styles.get(type(cell))):
                    raise OutputError(
                        f"{path}, row {number + 1}: a sheet holds 1,048,576 rows, and a cell 32,767 characters. "
                        "Write CSV or Parquet instead."
                    )
    return file.getvalue()


XLSX = Workbook()
