"""Writes a query's result to a file, in the format that its extension names."""

import logging
import math
from collections.abc import Iterable
from itertools import chain
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from goldframe.errors import UsageError
from goldframe.io import files
from goldframe.io.paths import StrPath
from goldframe.io.text import counted
from goldframe.sql.database import Database, identifier

if TYPE_CHECKING:
    import duckdb

log = logging.getLogger(__name__)

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_COPY_OPTIONS = {
    ".json": "format json, array true",
    ".jsonl": "format json",
    ".parquet": "format parquet, compression zstd",
}
_SUFFIXES = (*_SEPARATORS, *_COPY_OPTIONS, ".xlsx")
_SHEET_TYPES = frozenset({"varchar", "boolean", "date", "time"})
_NUMBER_TYPES = frozenset({"float", "double", "decimal"})
# A spreadsheet keeps fifteen digits of a number.
_SHEET_DIGITS = 15
_BATCH_ROWS = 65_536


def check_name(output: StrPath) -> None:
    if PurePath(output).suffix.lower() not in _SUFFIXES:
        raise UsageError(f"{output}: the name must end in one of {', '.join(_SUFFIXES)}.")


def export(
    database: Database,
    relation: "duckdb.DuckDBPyRelation",
    output: StrPath,
    *,
    raw: bool,
    force: bool,
    inputs: Iterable[StrPath],
) -> int:
    """Writes the rows of a relation, and returns how many there are."""
    suffix = PurePath(output).suffix.lower()
    relation.create("goldframe_answer")
    answer = database.connection.table("goldframe_answer")
    with files.writing_output(output, force=force, inputs=inputs, kind="query") as temporary:
        if suffix in _SEPARATORS:
            _write_delimited(answer, temporary, _SEPARATORS[suffix], raw)
        elif suffix == ".xlsx":
            from goldframe.formats.tabular.workbook import sheet_bytes

            temporary.write_bytes(sheet_bytes("query", [answer.columns, *_sheet_rows(answer)], str(output)))
        else:
            copy = f"copy goldframe_answer to $path ({_COPY_OPTIONS[suffix]}, use_tmp_file false)"
            database.connection.execute(copy, {"path": str(temporary)}).fetchall()
    return int(answer.shape[0])


def _write_delimited(answer: "duckdb.DuckDBPyRelation", path: Path, separator: str, raw: bool) -> None:
    import polars as pl

    from goldframe.formats.tabular.formulas import escaped

    texts = answer.project(", ".join(f"{identifier(name)}::varchar as c{n}" for n, name in enumerate(answer.columns)))
    header = pl.DataFrame([answer.columns], schema=texts.columns, orient="row")
    count = 0
    with path.open("wb") as file:
        for frame in chain([header], pl.scan_arrow_c_stream(texts).collect_batches(chunk_size=_BATCH_ROWS)):
            safe = frame if raw else pl.DataFrame([escaped(column) for column in frame.get_columns()])
            count += sum((safe != frame).sum().row(0))
            safe.write_csv(file, include_header=False, separator=separator)
    if count:
        log.info("Put ' before %s that a spreadsheet would run as a formula; --raw does not.", counted(count, "cell"))


def _sheet_rows(answer: "duckdb.DuckDBPyRelation") -> list[list[Any]]:
    """Returns the rows with the values that a sheet can hold as they are, and the others as text."""
    columns = []
    for name, type in zip(map(identifier, answer.columns), answer.types, strict=True):
        if type.id.startswith("timestamp"):
            columns.append(f"{name}::timestamp")
        elif type.id in _NUMBER_TYPES:
            columns.append(f"{name}::varchar::double")
        else:
            is_held = type.id in _SHEET_TYPES or type.id.endswith(("int", "integer"))
            columns.append(name if is_held else f"{name}::varchar")
    return [list(map(_sheet_cell, row)) for row in answer.project(", ".join(columns)).fetchall()]


def _sheet_cell(value: Any) -> Any:
    is_too_long = type(value) is int and abs(value) >= 10**_SHEET_DIGITS
    return str(value) if is_too_long or (type(value) is float and not math.isfinite(value)) else value
