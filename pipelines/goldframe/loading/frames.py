"""Presents a frame or a list of dicts as a table file, so that the same code reads both."""

import io
import json
import sys
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import msgspec
import polars as pl

from goldframe.errors import SourceError
from goldframe.formats.document import Document
from goldframe.formats.tabular.layout import JSON_MARK
from goldframe.model.options import Frame, LazyFrame
from goldframe.sql.parts import JSON_COLUMNS


def as_document(source: Any, name: str) -> Document:
    """Returns typed columns as Parquet, and Python objects as JSON Lines, where nested values keep their own keys."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(source, pandas.DataFrame):
        source = _from_pandas(source, name)
    elif isinstance(source, LazyFrame) and not isinstance(source, Frame):
        source = source.collect()
    is_typed = isinstance(source, Frame)
    document = Document(name, _parquet(source, name) if is_typed else _lines(source, name))
    document.suffix, document.location = ".parquet" if is_typed else ".jsonl", ""
    return document


def _from_pandas(frame: Any, name: str) -> Any:
    import pyarrow as pa

    named = [level for level in frame.index.names if level is not None and level not in frame.columns]
    frame = (frame.reset_index(named) if named else frame).rename(columns=str)
    if not frame.columns.is_unique:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise SourceError(f"{name}: two columns are called '{repeated}'. Give each column its own name.")
    names = _table_names(frame.columns)
    frame = frame[list(names)].rename(columns=names)
    if not any(dtype == "object" for dtype in frame.dtypes):
        return pa.Table.from_pandas(frame, preserve_index=False)
    missing = frame.isna().to_numpy()
    return [
        {key: value for (key, value), is_missing in zip(row.items(), gaps, strict=True) if not is_missing}
        for row, gaps in zip(frame.to_dict("records"), missing, strict=True)
    ]


def _parquet(frame: Any, name: str) -> bytes:
    buffer = io.BytesIO()
    try:
        frame = pl.DataFrame(frame)
        frame = pl.DataFrame({new: frame[old] for old, new in _table_names(frame.columns).items()})
        frame.write_parquet(buffer, compression="uncompressed", statistics=False)
    except (pl.exceptions.PolarsError, TypeError, ValueError) as error:
        raise SourceError(f"{name}: the frame cannot be read as a table: {error}") from None
    return buffer.getvalue()


def _table_names(columns: Collection[str]) -> dict[str, str]:
    """Returns the columns to read, each with its name in a table file.

    Rows of ``cases`` itself must be read as the cases that they are, and not as texts that look like JSON.
    """
    if not {"case_id", "input", "input_hash"} <= set(columns):
        return {name: name for name in columns}
    derived = ("source", "case_id", "position", "text", "input_hash", "record", "file")
    names = {"name": "id"} | {name: name + JSON_MARK for name in JSON_COLUMNS["cases"]}
    return {name: names.get(name, name) for name in columns if name not in derived}


def _lines(rows: Iterable[Any], name: str) -> bytes:
    encoder = msgspec.json.Encoder(enc_hook=_plain, decimal_format="number")
    lines = bytearray()
    for number, row in enumerate(rows, 1):
        try:
            lines += encoder.encode(row)
        except UnicodeEncodeError:
            lines += json.dumps(row, default=_plain).encode()  # Half a character is escaped, as in a file.
        except (TypeError, ValueError, RecursionError) as error:
            raise SourceError(f"{name}, line {number}: the row cannot be held as JSON: {error}.") from None
        lines += b"\n"
    return bytes(lines)


def _plain(value: Any) -> Any:
    """Converts what JSON lacks but has a plain equivalent: NumPy's values, pandas' times, paths and other mappings."""
    if isinstance(value, Mapping):
        return dict(value)
    for method in ("tolist", "isoformat", "__fspath__"):
        if hasattr(value, method):
            return getattr(value, method)()
    raise TypeError(f"it has a value of type {type(value).__name__}")
