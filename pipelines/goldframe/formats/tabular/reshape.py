"""``--reshape``: runs the user's DuckDB query over a file, and gives its result as a table."""

import tempfile
from pathlib import Path

import polars as pl

from goldframe.errors import QueryError, SourceError
from goldframe.formats.document import Document
from goldframe.formats.tabular import delimited, documents, grid, parquet, workbook
from goldframe.formats.tabular.container import Container
from goldframe.formats.tabular.layout import JSON_MARK, is_header, parse_map
from goldframe.io import files
from goldframe.sql.database import Database, identifier, literal


def reshaped(container: Container, document: Document, query: str) -> Document:
    """The result of a query over the view ``raw``, as a document in Parquet."""
    import duckdb

    with Database() as database, tempfile.TemporaryDirectory(prefix="goldframe-") as folder:
        try:
            _attach_raw(database, container, document, Path(folder))
        except duckdb.Error as error:
            raise SourceError(f"{document.name}: DuckDB cannot read the file for --reshape. {error}") from None
        path = Path(folder, "reshaped.parquet")
        try:
            with database.explaining(query, "raw"):
                result = database.connection.sql(query)
                if result is None:
                    raise QueryError("It gives no rows. Write a query, as in: select * from raw")
                grid.check_header(result.columns, (), f"{document.name}, after --reshape")
                columns = map(_selected, result.columns, map(str, result.types))
                result.project(", ".join(columns)).write_parquet(str(path))
        except QueryError as error:
            raise QueryError(f"{document.name}: --reshape failed. {error.message}") from None
        table = Document(document.name, files.read_bytes(path))
    table.reading = document.reading
    return table


def _attach_raw(database: Database, container: Container, document: Document, folder: Path) -> None:
    if container is parquet.ARROW:
        database.connection.register("raw", parquet.open_arrow(document).read_all())
        return
    if container is workbook.XLSX:
        database.register("raw", _sheet(document))
        return
    # A plain name of its own keeps DuckDB from taking the file's for a glob, or its folders for partitions.
    path = folder / "raw"
    if container is not parquet.PARQUET and (document.encoding or document.syntax == "yaml"):
        path.write_bytes((documents.as_json(document) if document.syntax == "yaml" else document).utf8)
    elif isinstance(container, documents.Documents) and len(document.utf8) < len(document.data):
        path.write_bytes(document.utf8)  # DuckDB's JSON reader refuses a BOM.
    else:
        path.symlink_to(Path(document.path).resolve())
    name = literal(str(path))
    if container is parquet.PARQUET:
        source = f"read_parquet({name})"
    elif not isinstance(container, delimited.Delimited):
        size = len(document.utf8) * 2 if document.syntax != "jsonl" else 0
        source = f"read_json({name}, sample_size = -1, maximum_object_size = {min(max(size, 1 << 24), 1 << 31)})"
    elif document.reading.get("no_header"):
        width = len(database.connection.sql(f"from read_csv({name}, header = false)").columns)
        source = f"read_csv({name}, sample_size = -1, header = false, names = {grid.numbered_names(width)})"
    else:
        source = f"read_csv({name}, sample_size = -1, header = true)"
    database.connection.execute(f"create view raw as from {source}")


def _sheet(document: Document) -> pl.DataFrame:
    mapped = parse_map(document.map)
    batches = workbook.XLSX.scan(document, lambda names: is_header(names, mapped)).batches
    frames = (pl.DataFrame({name: batch.column(name).texts for name in batch.columns}) for batch in batches)
    return pl.concat(frames, how="diagonal")


def _selected(name: str, kind: str) -> str:
    """A column in a type that Parquet gives back as the same JSON value."""
    column = identifier(name)
    if kind.startswith("DECIMAL"):
        return f"{column}::double as {column}"
    if "JSON" in kind or "HUGEINT" in kind or kind.startswith(("UUID", "INTERVAL")):
        return f"to_json({column})::varchar as {identifier(name.removesuffix(JSON_MARK) + JSON_MARK)}"
    return column
