"""``sql``."""

import logging
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, Unpack

import duckdb

from goldframe.errors import UsageError
from goldframe.formats.tabular.cells import FORMULA
from goldframe.io import dependencies, files, jsontext
from goldframe.io.text import counted, shortened
from goldframe.loading.sources import find_files, read
from goldframe.model.options import Destination, Reading, Source, Sources, listed
from goldframe.model.outcome import Block, Grid, Line, Outcome
from goldframe.model.projection import Projection
from goldframe.sql.database import JSON_COLUMNS, Database, identifier

log = logging.getLogger(__name__)

_SHOWN_ROWS = 200
_CELL_WIDTH = 300
_COPY_OPTIONS = {
    ".csv": "format csv",
    ".tsv": "format csv, delimiter '\t'",
    ".json": "format json, array true",
    ".jsonl": "format json",
    ".parquet": "format parquet, compression zstd",
}


@dataclass(frozen=True)
class Answer(Outcome):
    columns: Sequence[str]
    rows: Sequence[dict[str, Any]]

    def to_json(self) -> Any:
        return self.rows

    def describe(self) -> Iterator[Block]:
        rows = self.rows[:_SHOWN_ROWS]
        numeric = [name for name in self.columns if any(type(row[name]) in (int, float) for row in rows)]
        if self.columns:
            yield Grid(self.columns, [list(map(_cell, row.values())) for row in rows], numeric=numeric)
        more = (
            f"; the first {_SHOWN_ROWS} are shown. --json and --output give all" if len(rows) < len(self.rows) else ""
        )
        yield Line(counted(len(self.rows), "row") + more, "dim")


@dataclass(frozen=True)
class Assertion(Answer):
    @property
    def passed(self) -> bool:
        return not self.rows

    def describe(self) -> Iterator[Block]:
        if self.rows:
            yield from super().describe()
        yield (
            Line("The assertion holds.", "good") if self.passed else Line("The assertion failed on these rows.", "bad")
        )


@dataclass(frozen=True)
class Exported(Outcome):
    path: str
    rows: int

    def describe(self) -> Iterator[Block]:
        yield Line(f"Wrote {counted(self.rows, 'row')}: {self.path}", "good")


def query(
    query: str | None = None,
    sources: Sources = (),
    *,
    file: Source | None = None,
    output: Destination | None = None,
    param: Mapping[str, Any] | None = None,
    raw: bool = False,
    tables: bool = False,
    **reading: Unpack[Reading],
) -> Answer | Exported:
    """Runs DuckDB SQL over the five tables of some sources. ``tables`` describes those instead."""
    if tables:
        return _described()
    if output is not None:
        if PurePath(output).suffix.lower() not in _COPY_OPTIONS:
            raise UsageError(f"{output}: the name must end in one of {', '.join(_COPY_OPTIONS)}.")
        if os.path.lexists(output):
            files.refuse_input(output, (path for source in listed(sources) for path in find_files(source)))
    with _asked(query, file, sources, param, reading) as (database, relation):
        if relation is None:
            return Answer([], [])
        return _answer(relation) if output is None else _export(database, relation, os.fspath(output), raw)


def assert_no_rows(
    query: str | None = None,
    sources: Sources = (),
    *,
    file: Source | None = None,
    param: Mapping[str, Any] | None = None,
    **reading: Unpack[Reading],
) -> Assertion:
    """Fails when a query returns rows, and shows them."""
    with _asked(query, file, sources, param, reading) as (_, relation):
        if relation is None:
            raise UsageError("An assertion needs a query that selects the rows at fault.")
        answer = _answer(relation)
    return Assertion(answer.columns, answer.rows)


@contextmanager
def _asked(
    query: str | None, file: Source | None, sources: Sources, param: Mapping[str, Any] | None, reading: Reading
) -> Iterator[tuple[Database, duckdb.DuckDBPyRelation | None]]:
    if file is not None and query is None:
        query = files.as_text(files.read_bytes(file), os.fspath(file))
    elif query is None or file is not None:
        raise UsageError('Give one query, as in `goldframe sql "select * from cases" golden.json`, or --file.')
    named = [table for table in JSON_COLUMNS if re.search(rf"\b{table}\b", query, re.IGNORECASE)]
    tables = read(sources, Projection.of(*named, "cases.case_id"), reading)
    with Database(tables.parts) as database, database.explaining(query):
        yield database, database.connection.sql(query, params=dict(param) if param else None)


def _answer(relation: duckdb.DuckDBPyRelation) -> Answer:
    # DuckDB's own JSON keeps JSON columns nested, and gives dates, decimals and intervals a text form.
    unique = relation.set_alias("goldframe$row")
    texts = unique.project('to_json("goldframe$row")').fetchall()
    rows = jsontext.decode("[" + ",".join([text for (text,) in texts]) + "]", "The query's result")
    return Answer(list(rows[0]) if rows else relation.columns, rows)


def _export(database: Database, relation: duckdb.DuckDBPyRelation, path: str, raw: bool) -> Exported:
    suffix = PurePath(path).suffix.lower()
    relation.create("answer")
    answer = database.connection.table("answer")
    if suffix in (".csv", ".tsv") and not raw:
        escaped = 0
        for name, type in zip(answer.columns, answer.types, strict=True):
            if str(type) == "VARCHAR":
                column = identifier(name)
                update = f"update answer set {column} = '''' || {column} where regexp_matches({column}, $formula)"
                escaped += database.connection.execute(update, {"formula": f"^{FORMULA}"}).fetchall()[0][0]
        if escaped:
            log.info(
                "Put ' before %s that a spreadsheet would run as a formula; --raw does not.", counted(escaped, "cell")
            )
    with files.replacing(path) as temporary:
        copy = f"copy answer to $path ({_COPY_OPTIONS[suffix]}, use_tmp_file false)"
        ((count,),) = database.connection.execute(copy, {"path": str(temporary)}).fetchall()
        if dependencies.vouched(path):
            # Query results are replaced freely, but a pipeline knows when one of its own was edited.
            files.check_output(path, files.read_bytes(temporary))
    return Exported(path, count)


def _described() -> Answer:
    import polars as pl

    from goldframe.formats.rows import dtypes
    from goldframe.schemas import MODELS

    with Database({table: [pl.DataFrame(schema=dtypes(table))] for table in MODELS}) as database:
        rows = [
            {
                "table": table,
                "column": name,
                "type": str(type),
                "meaning": str(column.description).removeprefix("JSON. "),
            }
            for table, model in MODELS.items()
            for (name, column), type in zip(
                model.to_schema().columns.items(), database.connection.table(table).types, strict=True
            )
        ]
    return Answer(list(rows[0]), rows)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.12g}"
    return "" if value is None else shortened(value if isinstance(value, str) else jsontext.text(value), _CELL_WIDTH)
