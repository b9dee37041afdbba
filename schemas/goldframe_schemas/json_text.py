"""Tells which cells of a text column are JSON."""

import msgspec
import polars as pl

_VALUES = msgspec.json.Decoder(list[msgspec.Raw])
_VALUE = msgspec.json.Decoder(msgspec.Raw)
_CELLS_AT_ONCE = 5000


def is_json(column: pl.Series) -> pl.Series:
    """True for each cell that is null or holds exactly one JSON value."""
    cells = column.drop_nulls()
    if all(_are_json(cells.slice(start, _CELLS_AT_ONCE)) for start in range(0, len(cells), _CELLS_AT_ONCE)):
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
