"""Turns Arrow arrays into columns and records, and records back into arrays of their own types."""

import base64
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from goldframe.errors import SourceError
from goldframe.formats.document import Document
from goldframe.formats.tabular.batch import BATCH_BYTES, RowBatch
from goldframe.formats.tabular.columns import Column, lists_of

MAX_EXPANSION = 1000
FREE_BYTES = 1 << 28  # Up to this size, the values may be any multiple of the file.
_VALUE_BYTES = 8


def refuse_expansion(size: int, document: Document) -> None:
    """Raises if values of ``size`` bytes are more than a file this small may hold."""
    if size > max(FREE_BYTES, MAX_EXPANSION * len(document.data)):
        raise SourceError(
            f"{document.name}: the values expand to more than {FREE_BYTES >> 20} MiB and {MAX_EXPANSION:,} times the "
            "file's size, which is the limit. Leave out the column that repeats a long value, or divide the file."
        )


def size_of(array: Any) -> int:
    """About how many bytes an array takes once each row has its own copy of its values."""
    kind = array.type
    if pa.types.is_dictionary(kind) and ("string" in str(kind.value_type) or "binary" in str(kind.value_type)):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0) + len(array)
    if isinstance(kind, pa.BaseExtensionType):
        return size_of(array.storage)
    if pa.types.is_struct(kind):
        return sum(map(size_of, array.flatten()))
    if pa.types.is_map(kind):
        start, end = array.offsets[0].as_py(), array.offsets[-1].as_py()
        return size_of(array.values.slice(start, end - start))
    if pa.types.is_nested(kind) and hasattr(kind, "value_type"):
        return size_of(array.flatten())
    return max(int(array.nbytes), _VALUE_BYTES * len(array))


def row_batches(batches: Iterator[Any], schema: Any, document: Document) -> Iterator[RowBatch]:
    """Cuts Arrow's batches to a bounded size. ``schema`` has the file's own types, without dictionaries added."""
    first, total = 1, 0
    for whole in batches:
        size = sum(map(size_of, whole.columns))
        refuse_expansion(total := total + size, document)
        for part in _halved(whole, size):
            yield _row_batch(part, schema, document.name, first)
            first += part.num_rows


def restored(values: list[Any], kind: Any) -> Any:
    """Makes an array of the type ``kind`` from the values that records hold."""
    plain = _plain(kind, _as_kept)
    if "binary" in str(plain) or "map<" in str(plain):
        values = [_revived(value, plain) for value in values]
    return pa.array(values, plain).cast(kind)


def _halved(batch: Any, size: int) -> Iterator[Any]:
    if size <= 2 * BATCH_BYTES or batch.num_rows < 2:
        yield batch
        return
    for half in (batch.slice(0, batch.num_rows // 2), batch.slice(batch.num_rows // 2)):
        yield from _halved(half, sum(map(size_of, half.columns)))


def _row_batch(batch: Any, schema: Any, file: str, first: int) -> RowBatch:
    columns: dict[str, Callable[[], Column]] = {
        field.name: cache(partial(_column, array, field.type, _as_read, maps="lossy"))
        for array, field in zip(batch.columns, schema, strict=True)
    }

    def records() -> pl.Series:
        cells = []
        for array, field in zip(batch.columns, schema, strict=True):
            is_as_read = _plain(field.type, _as_read) == _plain(field.type, _as_kept) and "map<" not in str(field.type)
            column = columns[field.name]() if is_as_read else _column(array, field.type, _as_kept, maps=None)
            cells.append(column.json.fill_null("null"))
        return lists_of(cells)

    return RowBatch(file, "row", batch.num_rows, columns, partial(range, first, first + batch.num_rows), records)


def _column(array: Any, kind: Any, leaf: Callable[[Any], Any], maps: str | None) -> Column:
    plain = _plain(kind, leaf)
    array = array.cast(plain)
    if _is_text(plain.value_type if pa.types.is_large_list(plain) else plain) or _is_number(plain):
        return Column.typed(pl.Series(array.cast(pa.float64()) if pa.types.is_floating(plain) else array))
    return Column.of(array.to_pylist(maps_as_pydicts=maps))


def _is_text(kind: Any) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind))


def _is_number(kind: Any) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind))


def _as_read(kind: Any) -> Any:
    """The type in which a value is read: times and decimals become text, since JSON has neither."""
    if pa.types.is_duration(kind):
        return pa.int64()
    return pa.string() if pa.types.is_temporal(kind) or pa.types.is_decimal(kind) else kind


def _as_kept(kind: Any) -> Any:
    """The type in which a record keeps a value.

    Floats become text too, since JSON has no NaN. A time of day is its number, since Arrow cannot parse its text.
    """
    if pa.types.is_time(kind):
        return pa.int32() if pa.types.is_time32(kind) else pa.int64()
    return pa.string() if pa.types.is_floating(kind) else _as_read(kind)


def _plain(kind: Any, leaf: Callable[[Any], Any]) -> Any:
    """A type without dictionaries or extensions, with ``leaf`` applied to the types inside it."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_plain(field.type, leaf)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(_plain(kind.key_type, leaf), _plain(kind.item_type, leaf))
    if pa.types.is_dictionary(kind):
        return _plain(kind.value_type, leaf)
    if isinstance(kind, pa.BaseExtensionType):
        return _plain(kind.storage_type, leaf)
    return pa.large_list(_plain(kind.value_type, leaf)) if hasattr(kind, "value_type") else leaf(kind)


def _revived(value: Any, kind: Any) -> Any:
    """Undoes what JSON made of bytes and of a map's pairs."""
    if value is None:
        return None
    if pa.types.is_struct(kind):
        return {field.name: _revived(value[field.name], field.type) for field in kind}
    if pa.types.is_map(kind):
        return [(_revived(key, kind.key_type), _revived(item, kind.item_type)) for key, item in value]
    if pa.types.is_large_list(kind):
        return [_revived(item, kind.value_type) for item in value]
    return base64.b64decode(value) if "binary" in str(kind) else value
