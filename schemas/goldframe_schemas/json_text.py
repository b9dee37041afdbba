"""Tells which cells of a text column are JSON."""

from concurrent.futures import ThreadPoolExecutor

import msgspec
import polars as pl

_VALUES = msgspec.json.Decoder(list[msgspec.Raw])
_VALUE = msgspec.json.Decoder(msgspec.Raw)
_CELLS_AT_ONCE = 5000


def is_json(column: pl.Series) -> pl.Series:
    """True for each cell that is null or holds exactly one JSON value."""
    cells = column.drop_nulls()
    slices = (cells.slice(start, _CELLS_AT_ONCE) for start in range(0, len(cells), _CELLS_AT_ONCE))
    # One thread parses while the other joins, for which Polars releases the GIL.
    with ThreadPoolExecutor(2) as pool:
        if all(pool.map(_are_json, slices)):
            return pl.Series([True]).new_from_index(0, len(column))
    return pl.Series([cell is None or _is_json(cell) for cell in column])


def _are_json(cells: pl.Series) -> bool:
    """Parses many cells as one array, which is several times quicker than parsing each."""
    try:
        values = _VALUES.decode(b"[%b]" % cells.str.join("\n,").cast(pl.Binary).item())
    except (msgspec.DecodeError, RecursionError):
        return False
    return len(values) == len(cells)


def _is_json(cell: str) -> bool:
    try:
        _VALUE.decode(cell)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True
