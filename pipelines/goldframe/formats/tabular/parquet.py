"""Parquet, and Arrow's own files. A row's record spells each value so that the column's type can be restored."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

from goldframe.errors import OutputError, SourceError
from goldframe.formats import syntax
from goldframe.formats.base import OutputFile
from goldframe.formats.document import Document
from goldframe.formats.tabular import grid
from goldframe.formats.tabular.batch import BATCH_BYTES, RowBatch, Scan
from goldframe.formats.tabular.container import Container, IsHeader, Records
from goldframe.formats.tabular.flat import DTYPES, FlatTable
from goldframe.formats.tabular.threads import ahead
from goldframe.io import jsontext

_MOST_ROWS = 1 << 16
# Only a file this small can pass the limit on expansion soon enough to be worth measuring before it is read.
_MEASURED_BYTES = 1 << 22
_ARROW_FILE, _ARROW_STREAM = b"ARROW1", b"\xff\xff\xff\xff"


class Parquet(Container):
    suffixes = (".parquet",)

    def columns(self, document: Document, is_header: IsHeader) -> list[str]:
        return list(self._schema(document).names) if document.data[:4] == b"PAR1" else []

    def scan(self, document: Document, is_header: IsHeader) -> Scan:
        schema = self._schema(document)
        grid.check_header(schema.names, (), document.name)
        record = {"syntax": "parquet", "schema": base64.b64encode(schema.serialize()).decode()}
        return Scan({"record": record}, ahead(self._row_batches(document, schema)))

    def write(self, table: FlatTable, file: BinaryIO, target: OutputFile) -> None:
        schema = dict(zip(table.names(DTYPES), table.dtypes(DTYPES), strict=True))

        def frames(*_: object) -> Iterator[pl.DataFrame]:
            return (pl.DataFrame(dict(zip(schema, cells, strict=True))) for cells in table.cells(DTYPES))

        try:
            register_io_source(frames, schema=schema).sink_parquet(file)
        except pl.exceptions.ComputeError as error:  # Polars reports a full disk in this way too.
            raise OutputError(f"Cannot write {target.path}: {error}.") from None

    def can_restore(self, header: Any, target: OutputFile) -> bool:
        return header.get("syntax") == "parquet" and target.suffix in self.suffixes

    def restore(self, header: Any, records: Records, file: BinaryIO, target: OutputFile) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        from goldframe.formats.tabular.arrow_columns import restored

        schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(header["schema"])))
        with pq.ParquetWriter(file, schema, compression="zstd") as writer:
            for rows in filter(None, map(syntax.decoded, records())):
                arrays = [restored([row[number] for row in rows], field.type) for number, field in enumerate(schema)]
                writer.write_table(pa.Table.from_arrays(arrays, schema=schema))

    def _schema(self, document: Document) -> Any:
        with _explained(document):
            return _open_parquet(document).schema_arrow

    def _row_batches(self, document: Document, schema: Any) -> Iterator[RowBatch]:
        from goldframe.formats.tabular.arrow_columns import row_batches

        with _explained(document):
            if len(document.data) < _MEASURED_BYTES:
                for _ in row_batches(self._arrow_batches(document), schema, document):
                    pass
            yield from row_batches(self._arrow_batches(document), schema, document)

    def _arrow_batches(self, document: Document) -> Iterator[Any]:
        """Repeated values stay in their dictionaries, so that a batch can be measured before it expands."""
        from goldframe.formats.tabular.arrow_columns import refuse_expansion

        metadata = _open_parquet(document).metadata
        groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
        chunks = [[group.column(number) for number in range(group.num_columns)] for group in groups]
        refuse_expansion(sum(c.total_uncompressed_size + c.num_values for own in chunks for c in own), document)
        repeated = {chunk.path_in_schema for own in chunks for chunk in own if chunk.has_dictionary_page}
        file = _open_parquet(document, read_dictionary=sorted(repeated))
        for number, (group, own) in enumerate(zip(groups, chunks, strict=True)):
            size = sum(chunk.total_uncompressed_size + chunk.num_values for chunk in own)
            # This encoding repeats the start of each value for free, so the size that the file states tells nothing.
            most = 256 if any("DELTA_BYTE_ARRAY" in chunk.encodings for chunk in own) else _MOST_ROWS
            yield from file.iter_batches(min(most, group.num_rows * BATCH_BYTES // (size + 1) + 1), [number])


class Arrow(Parquet):
    """Arrow's file and stream formats, in which Hugging Face's ``save_to_disk`` keeps its rows. They are only read."""

    suffixes = (".arrow",)

    def columns(self, document: Document, is_header: IsHeader) -> list[str]:
        return list(self._schema(document).names) if document.data[:6] == _ARROW_FILE else []

    def _schema(self, document: Document) -> Any:
        with _explained(document):
            return open_arrow(document).schema

    def _arrow_batches(self, document: Document) -> Iterator[Any]:
        import pyarrow as pa

        # Hugging Face writes a thousand rows at a time, which is too few to be quick.
        waiting, size = [], 0
        for batch in open_arrow(document):
            waiting.append(batch)
            if (size := size + batch.nbytes) >= BATCH_BYTES:
                yield pa.concat_batches(waiting)
                waiting, size = [], 0
        if waiting:
            yield pa.concat_batches(waiting)


def open_arrow(document: Document) -> Any:
    """A reader of the batches of an Arrow file or stream."""
    import pyarrow as pa

    buffer = pa.py_buffer(document.data)
    if document.data[:6] != _ARROW_FILE:
        if document.data[:4] != _ARROW_STREAM:
            jsontext.refuse_non_data(document.data, document.name)
        return pa.ipc.open_stream(buffer)
    file = pa.ipc.open_file(buffer)
    return pa.RecordBatchReader.from_batches(file.schema, map(file.get_batch, range(file.num_record_batches)))


def _open_parquet(document: Document, read_dictionary: list[str] | None = None) -> Any:
    import pyarrow as pa
    import pyarrow.parquet as pq

    if document.data[:4] != b"PAR1":
        jsontext.refuse_non_data(document.data, document.name)
    return pq.ParquetFile(pa.BufferReader(document.data), pre_buffer=False, read_dictionary=read_dictionary)


@contextmanager
def _explained(document: Document) -> Iterator[None]:
    import pyarrow as pa

    try:
        yield
    except (pa.ArrowException, OSError, ValueError) as error:
        raise SourceError(f"{document.name}: the file cannot be read; it may be cut short. {error}") from None


PARQUET = Parquet()
ARROW = Arrow()
