"""An in-memory DuckDB database whose views are the five tables."""

import glob
import os
import re
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from goldframe.errors import QueryError
from goldframe.io import dependencies, jsontext
from goldframe.sql.files import shared_sql
from goldframe.sql.parts import JSON_COLUMNS, ArrowStream, Parts, Spooled, Stored
from goldframe.sql.usage import is_deterministic, usage_of

if TYPE_CHECKING:
    import duckdb
    import polars as pl

# DuckDB gives each of its threads one Arrow batch at a time.
_ARROW_BATCH_ROWS = 122_880
_HINT = "Read a key of a JSON column as metadata->>'KEY'. In --where, each dimension is a column too."


class _SpooledStream:
    """Hands over the batches of a large source, reading each only when a scan reaches it, and no column of nulls."""

    def __init__(self, parts: Sequence[Spooled]) -> None:
        self._parts = parts
        self._names = [name for name in parts[0].schema if any(name in part.columns for part in parts)] or ["source"]

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        if sum(part.height for part in self._parts) <= _ARROW_BATCH_ROWS:
            import polars as pl

            # These rows make one batch, and importing PyArrow would take longer than scanning them.
            return pl.concat(part.read(self._names) for part in self._parts).__arrow_c_stream__()
        import pyarrow as pa

        schema = pa.table(ArrowStream(self._parts[0].schema.to_frame()[self._names])).schema
        tables = (pa.table(ArrowStream(part.read(self._names))) for part in self._parts)
        batches = (batch for table in tables for batch in table.to_batches(_ARROW_BATCH_ROWS))
        return pa.RecordBatchReader.from_batches(schema, batches).__arrow_c_stream__()


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    """Quotes a text as SQL, for the few places, such as a view, where DuckDB takes no parameter."""
    return "'" + text.replace("'", "''") + "'"


class Database:
    """A connection with views of tables: ``cases`` for ``Database(parts)``, ``a.cases`` for ``Database(a=parts)``."""

    def __init__(self, main: Parts | None = None, **schemas: Parts) -> None:
        import duckdb

        spill = Path(tempfile.gettempdir(), f"goldframe-{uuid.uuid4().hex}")
        settings = {"autoinstall_known_extensions": False, "python_enable_replacements": False}
        self.connection = duckdb.connect(config={**settings, "temp_directory": str(spill)})
        self.connection.execute("set enable_progress_bar = false; set timezone = 'UTC'")
        self.connection.execute(shared_sql("macros"))
        for schema, parts in ({"main": main} if main else {}).items():
            self.attach(schema, parts)
        for schema, parts in schemas.items():
            self.attach(schema, parts)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    def attach(self, schema: str, parts: Parts) -> None:
        self.connection.execute(f"create schema if not exists {schema}")
        for table, json_columns in JSON_COLUMNS.items():
            scans = list(self._scans(f"_{schema}_{table}", parts[table]))
            casts = ", ".join(f"{column}::json as {column}" for column in json_columns)
            union = " union all by name ".join(f"from {scan}" for scan in scans)
            self.connection.execute(
                f"create view {schema}.{table} as select * {casts and f'replace ({casts})'} from ({union})"
            )

    def register(self, name: str, frame: "pl.DataFrame") -> None:
        self.connection.register(name, ArrowStream(frame))

    def run(self, script: str, **values: Any) -> "duckdb.DuckDBPyConnection":
        """Runs the statements of a ``.sql`` file, and gives the cursor of the last."""
        for statement in self.connection.extract_statements(script):
            self.connection.execute(statement, {key: values[key] for key in statement.named_parameters})
        return self.connection

    def rows(self, script: str, **values: Any) -> list[dict[str, Any]]:
        """Runs a ``.sql`` file, and returns the rows of its last statement, with JSON columns decoded."""
        cursor = self.run(script, **values)
        columns = {column[0]: str(column[1]) == "JSON" for column in cursor.description}
        return [
            {
                key: jsontext.decode(value, key) if is_json and value is not None else value
                for (key, is_json), value in zip(columns.items(), row, strict=True)
            }
            for row in cursor.fetchall()
        ]

    def frame(self, script: str, **values: Any) -> "pl.DataFrame":
        """Runs a ``.sql`` file, and returns the rows of its last statement as a Polars frame."""
        import polars as pl

        *steps, last = self.connection.extract_statements(script)
        for statement in steps:
            self.connection.execute(statement, {key: values[key] for key in statement.named_parameters})
        return pl.DataFrame(self.connection.sql(last.query, params={key: values[key] for key in last.named_parameters}))

    @contextmanager
    def explaining(self, query: str, *views: str, parameters: Iterable[object] = ()) -> Iterator[None]:
        """Surrounds the running of a user's query, and turns DuckDB's complaint into one that lists the columns.

        In a pipeline, it also tells the step whether the query can be skipped, and has files found from its folder.
        ``views`` are the tables that the query sees beside the five.
        """
        import duckdb

        try:
            if step := dependencies.current():
                usage = usage_of(self.connection, query)
                reaches_out = usage.reaches_beyond({*JSON_COLUMNS, *views})
                if reaches_out or not is_deterministic(self.connection, usage):
                    dependencies.unrepeatable()
                if reaches_out and step.base:
                    self._find_files_in(step.base, query, parameters)
            yield
        except duckdb.Error as error:
            raise QueryError("\n".join([str(error).strip(), *self._offer(query, views)])) from None

    def _offer(self, query: str, views: Sequence[str]) -> list[str]:
        import duckdb

        named = [table for table in JSON_COLUMNS if re.search(rf"\b{table}\b", query, re.IGNORECASE)]
        try:
            offer = [
                f"  {view.replace('filterable', 'a case')}: {', '.join(self.connection.table(view).columns)}"
                for view in views or named or JSON_COLUMNS
            ]
        except duckdb.Error:
            return []  # The query dropped a view, or failed within its own transaction.
        return ["", "Columns on offer:", *offer, _HINT]

    def _find_files_in(self, folder: str, query: str, parameters: Iterable[object]) -> None:
        """DuckDB looks in the working directory first, and writes there. Where that would matter, it is refused."""
        import duckdb

        if os.path.samefile(folder, "."):  # noqa: PTH121
            return
        self.connection.execute(f"set file_search_path = {literal(os.path.realpath(folder))}")
        data = query.encode()
        starts = [start for start, _ in duckdb.tokenize(query)]
        words = [data[start:end].decode(errors="replace").strip() for start, end in pairwise([*starts, None])]
        for before, name in [*pairwise(words), *(("", str(value)) for value in parameters)]:
            is_written = before.lower() in ("to", "attach") and name.startswith("'") and "similar" not in words
            name = name.strip("'\"")
            if not os.path.isabs(name) and (is_written or ("." in name[1:] and glob.glob(name))):  # noqa: PTH117, PTH207
                raise QueryError(
                    f"The query would take '{name}' from the working directory, and not from the pipeline's folder. "
                    f"Run the pipeline from {folder}, or give the file's full path."
                )

    def _scans(self, prefix: str, parts: "Sequence[pl.DataFrame | Spooled | Stored]") -> Iterator[str]:
        """Neighbouring parts of one kind share a scan, since each scan costs time to plan and memory to run."""
        for number, (kind, group) in enumerate(groupby(parts, type)):
            name = f"{prefix}_{number}"
            run: list[Any] = list(group)
            if kind is Stored:
                yield from (self.scan(f"{name}_{index}", part) for index, part in enumerate(run))
            elif kind is Spooled:
                # The empty frame supplies the columns that the stream leaves out, and their order.
                yield self.scan(f"{name}_columns", run[0].schema.to_frame())
                if filled := [part for part in run if part.height]:
                    self.connection.register(name, _SpooledStream(filled))
                    yield name
            else:
                import polars as pl

                yield self.scan(name, pl.concat(run, rechunk=True))

    def scan(self, name: str, part: "pl.DataFrame | Stored") -> str:
        if not isinstance(part, Stored):
            self.register(name, part)
        elif part.filesystem is not None:
            self.connection.register(name, part.dataset())
        else:
            paths = (literal(re.sub(r"[*?\[]", r"[\g<0>]", path)) for path in part.paths)
            return f"read_parquet([{', '.join(paths)}], hive_partitioning = false)"
        return name
