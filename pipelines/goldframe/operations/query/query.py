"""Runs a user's SQL over the five tables, loading only what it reads."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

from goldframe.errors import UsageError
from goldframe.io import files, jsontext
from goldframe.io.text import counted, shortened
from goldframe.loading.sources import read
from goldframe.model.options import Destination, InputFile, Reading, Sources, listed
from goldframe.model.outcome import Block, Grid, Line, Outcome
from goldframe.model.projection import EVERYTHING, Projection
from goldframe.model.tables import NAMES, Tables
from goldframe.operations.query.export import check_name, export
from goldframe.sql.database import Database
from goldframe.sql.usage import QueryUsage, usage_of

if TYPE_CHECKING:
    import duckdb

_SHOWN_ROWS = 200
_CELL_WIDTH = 300


@dataclass(frozen=True)
class Answer(Outcome):
    """The result of a query: its column names, and a dict for each row."""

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
    """The rows that break an assertion. It has passed when there are none."""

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
    """The file that a query's result went to, and its number of rows."""

    path: str
    rows: int

    def describe(self) -> Iterator[Block]:
        yield Line(f"Wrote {counted(self.rows, 'row')}: {self.path}", "good")


def query(
    query: str | None = None,
    sources: Sources = (),
    *,
    file: InputFile | None = None,
    output: Destination | None = None,
    param: Mapping[str, Any] | None = None,
    raw: bool = False,
    tables: bool = False,
    force: bool = False,
    **reading: Unpack[Reading],
) -> Answer | Exported:
    """Runs DuckDB SQL over the tables ``sources``, ``cases``, ``expected``, ``results`` and ``scores``.

    To get a Polars frame, use ``goldframe.load(...).sql(...)``.

    Args:
        query: The SQL.
        sources: Paths, frames, tables or outcomes.
        file: A file that holds the SQL, in place of ``query``.
        output: A .csv, .tsv, .json, .jsonl, .parquet or .xlsx file to write the rows to.
        param: The value of each ``$name`` in the query.
        raw: Do not escape CSV cells that a spreadsheet would run as formulas.
        tables: Describe the tables' columns in place of running a query.
        force: Replace an output that is not an unedited result of a query.
        **reading: How to read the sources, as in ``load``.

    Returns:
        The rows or, with ``output``, how many were written.

    Raises:
        QueryError: DuckDB refused the query.
        OutputError: The output may not be replaced.
    """
    if tables:
        return _described()
    if output is not None:
        check_name(output)
    with _running(_text(query, file), sources, param, reading) as (loaded, database, relation):
        if output is None:
            return Answer([], []) if relation is None else _answer(relation)
        if relation is None:
            raise UsageError("The last statement gives no rows, so there is nothing to write to --output.")
        inputs = [*loaded.files, *listed(file or ())]
        return Exported(os.fspath(output), export(database, relation, output, raw=raw, force=force, inputs=inputs))


def assert_no_rows(
    query: str | None = None,
    sources: Sources = (),
    *,
    file: InputFile | None = None,
    param: Mapping[str, Any] | None = None,
    **reading: Unpack[Reading],
) -> Assertion:
    """Runs a query that selects the rows at fault, and fails if there are any.

    Args:
        query: DuckDB SQL over the five tables.
        sources: Paths, frames, tables or outcomes.
        file: A file that holds the SQL, in place of ``query``.
        param: The value of each ``$name`` in the query.
        **reading: How to read the sources, as in ``load``.

    Returns:
        The rows at fault. ``passed`` is true when there are none.

    Raises:
        QueryError: DuckDB refused the query.
    """
    with _running(_text(query, file), sources, param, reading) as (_, _, relation):
        if relation is None:
            raise UsageError("An assertion needs a query that selects the rows at fault.")
        answer = _answer(relation)
    return Assertion(answer.columns, answer.rows)


def _text(query: str | None, file: InputFile | None) -> str:
    if file is not None and query is None:
        return files.as_text(files.read_bytes(file), os.fspath(file))
    if query is None or file is not None:
        raise UsageError('Give one query, as in `goldframe sql "select * from cases" golden.json`, or --file.')
    return query


@contextmanager
def _running(
    query: str, sources: Sources, param: Mapping[str, Any] | None, reading: Reading
) -> "Iterator[tuple[Tables, Database, duckdb.DuckDBPyRelation | None]]":
    values = dict(param or {})
    with Database() as database:
        tables = read(sources, _projection(usage_of(database.connection, query)), reading)
        database.attach("main", tables.parts)
        with database.explaining(query, parameters=values.values()):
            yield tables, database, database.connection.sql(query, params=values or None)


def _projection(usage: QueryUsage) -> Projection:
    if usage.has_unnamed_tables or not usage.tables.issubset(NAMES):
        return EVERYTHING
    tables = usage.tables
    # A source's list of models is completed from its results.
    models = ["results.model"] if "sources" in tables else []
    if usage.has_unnamed_columns:
        return Projection.of(*tables, *models, "cases.case_id")
    parts = {f"{table}.{column}" for table in tables for column in ("source", *usage.columns)}
    if usage.columns & {"case_id", "input_hash", "attempt"}:
        return Projection.of(*parts, *models, "cases.case_id")
    if tables <= {"results", "scores"}:
        return Projection(frozenset(parts), rows_only=True)
    return Projection.of(*parts, *models, "cases.name")


def _answer(relation: "duckdb.DuckDBPyRelation") -> Answer:
    # DuckDB's own JSON keeps JSON columns nested, and gives dates, decimals and intervals a text form.
    unique = relation.set_alias("goldframe$row")
    texts = unique.project('to_json("goldframe$row")').fetchall()
    rows = jsontext.decode("[" + ",".join([text for (text,) in texts]) + "]", "The query's result")
    return Answer(list(rows[0]) if rows else relation.columns, rows)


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
