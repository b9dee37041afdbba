"""Parquet. A row's record spells each value so that the column's own type can be restored."""

import base64
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl

from goldframe.errors import SourceError
from goldframe.formats import syntax
from goldframe.formats.base import Target
from goldframe.formats.document import Document
from goldframe.formats.records import BATCH_ROWS, DecodedRows
from goldframe.formats.rows import Rows
from goldframe.formats.tabular import flat, grid
from goldframe.formats.tabular.container import IsHeader
from goldframe.formats.values import only
from goldframe.io import jsontext
from goldframe.model.case import Case


class Parquet:
    suffixes: tuple[str, ...] = (".parquet",)

    def columns(self, document: Document, is_header: IsHeader) -> list[str]:
        if document.data[:4] != b"PAR1":
            return []
        with _opened(document) as file:
            return list(file.schema_arrow.names)

    def batches(self, document: Document, rows: Rows, is_header: IsHeader) -> Iterator[DecodedRows]:
        with _opened(document) as file:
            schema, first = file.schema_arrow, 1
            names = schema.names
            grid.check_header(names, (), document.name)
            rows.header["record"] = {"syntax": "parquet", "schema": base64.b64encode(schema.serialize()).decode()}
            for batch in file.iter_batches(BATCH_ROWS):
                cells = [_cast(column, _as_read).to_pylist(maps_as_pydicts="lossy") for column in batch.columns]
                values = [
                    {name: cell for name, cell in zip(names, row, strict=True) if cell is not None}
                    for row in zip(*cells, strict=True)
                ]
                records = _records(batch.columns, cells) if rows.projection.wants("cases", "record") else None
                yield DecodedRows(document.name, "row", range(first, first + len(values)), values, records, names)
                first += len(values)

    def put_back(self, header: Any, cases: pl.DataFrame, target: Target) -> bytes | None:
        if header.get("syntax") != "parquet" or target.suffix not in self.suffixes:
            return None
        import pyarrow as pa
        import pyarrow.parquet as pq

        schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(header["schema"])))
        records = syntax.decoded(cases["record"])
        arrays = [_restored([record[n] for record in records], field.type) for n, field in enumerate(schema)]
        buffer = io.BytesIO()
        pq.write_table(pa.Table.from_arrays(arrays, schema=schema), buffer, compression="zstd")
        return buffer.getvalue()

    def write(self, cases: Sequence[Case], target: Target) -> bytes:
        columns = flat.cells(cases, target, _is_native)
        buffer = io.BytesIO()
        pl.DataFrame(columns).cast({pl.Null: pl.String}).write_parquet(buffer)
        return buffer.getvalue()


@contextmanager
def _opened(document: Document) -> Iterator[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    if document.data[:4] != b"PAR1":
        jsontext.refuse_non_data(document.data, document.name)
    try:
        yield pq.ParquetFile(pa.BufferReader(document.data), pre_buffer=False)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise SourceError(f"{document.name}: the Parquet file cannot be read; it may be cut short. {error}") from None


def _is_native(name: str, values: list[Any]) -> bool:
    if only(values, int):
        return all(-(2**63) <= value < 2**63 for value in values)
    if only(values, list):
        return any(values) and all(only(value, str) for value in values)
    return any(only(values, kind) for kind in (str, float, bool))


def _as_read(kind: Any) -> Any:
    """Times and decimals become text, since JSON has neither."""
    import pyarrow as pa

    if pa.types.is_duration(kind):
        return pa.int64()
    return pa.string() if pa.types.is_temporal(kind) or pa.types.is_decimal(kind) else kind


def _as_kept(kind: Any) -> Any:
    """Floats too, since JSON has no NaN. A time of day is its number, since Arrow cannot parse its text."""
    import pyarrow as pa

    if pa.types.is_time(kind):
        return pa.int32() if pa.types.is_time32(kind) else pa.int64()
    return pa.string() if pa.types.is_floating(kind) else _as_read(kind)


def _plain(kind: Any, leaf: Callable[[Any], Any]) -> Any:
    import pyarrow as pa

    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_plain(field.type, leaf)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(_plain(kind.key_type, leaf), _plain(kind.item_type, leaf))
    if pa.types.is_dictionary(kind):
        return _plain(kind.value_type, leaf)
    if isinstance(kind, pa.BaseExtensionType):
        return _plain(kind.storage_type, leaf)
    return pa.large_list(_plain(kind.value_type, leaf)) if hasattr(kind, "value_type") else leaf(kind)


def _cast(column: Any, leaf: Callable[[Any], Any]) -> Any:
    return column.cast(_plain(column.type, leaf))


def _records(columns: Sequence[Any], cells: list[list[Any]]) -> list[Any]:
    """Most columns are kept as they were read."""
    kept = []
    for column, read in zip(columns, cells, strict=True):
        is_same = _plain(column.type, _as_read) == _plain(column.type, _as_kept) and "map<" not in str(column.type)
        kept.append(read if is_same else _cast(column, _as_kept).to_pylist())
    return list(zip(*kept, strict=True))


def _restored(values: list[Any], kind: Any) -> Any:
    import pyarrow as pa

    plain = _plain(kind, _as_kept)
    if "binary" in str(plain) or "map<" in str(plain):
        values = [_revived(value, plain) for value in values]
    return pa.array(values, plain).cast(kind)


def _revived(value: Any, kind: Any) -> Any:
    """Undoes what JSON made of bytes and of a map's pairs."""
    import pyarrow as pa

    if value is None:
        return None
    if pa.types.is_struct(kind):
        return {field.name: _revived(value[field.name], field.type) for field in kind}
    if pa.types.is_map(kind):
        return [(_revived(key, kind.key_type), _revived(item, kind.item_type)) for key, item in value]
    if pa.types.is_large_list(kind):
        return [_revived(item, kind.value_type) for item in value]
    return base64.b64decode(value) if "binary" in str(kind) else value


PARQUET = Parquet()
