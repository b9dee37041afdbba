"""Splits JSON Lines into columns in Polars, where every line has the same keys with values of the same types."""

import re
from typing import Any

import msgspec
import polars as pl

from goldframe.formats.tabular.columns import Column
from goldframe.formats.values import only

_HEX = "[0-9a-fA-F]"
_CHARACTER = rf"[0-9a-ce-fA-CE-F]{_HEX}{{3}}|[dD][0-7]{_HEX}{{2}}|[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}}"
_TEXT = rf'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u(?:{_CHARACTER}))*"'
_EXPONENT = "[eE][+-]?[0-9]{1,2}"
# What Polars parses exactly: any other value, such as a long integer, leaves the lines to the general parser.
_VALUES: dict[type, tuple[str, pl.DataType]] = {
    str: (_TEXT, pl.String()),
    int: ("0|-?[1-9][0-9]{0,17}", pl.Int64()),
    float: (rf"-?(?:0|[1-9][0-9]{{0,17}})(?:\.[0-9]{{1,24}}(?:{_EXPONENT})?|{_EXPONENT})", pl.Float64()),
    bool: ("true|false", pl.Boolean()),
    list: (rf"\[(?:{_TEXT}(?:, ?{_TEXT})*)?\]", pl.List(pl.String)),
}
_PLAIN_KEY = re.compile(r"\w[\w .:-]*", re.ASCII)
_MOST_KEYS = 64
_SAMPLE_BYTES = 1 << 14


def split(lines: bytes) -> dict[str, Column] | None:
    """The columns of lines that all have one shape, or None if they do not.

    Polars' parser alone would coerce types, merge repeated keys and take a missing key for null. So the shape is
    first checked with one regular expression, which only valid JSON of that shape matches.
    """
    types = _types(lines[: lines.find(b"\n", _SAMPLE_BYTES) + 1 or len(lines)])
    if not types:
        return None
    members = (f'"{pl.escape_regex(key)}": ?(?:{_VALUES[kind][0]}|null)' for key, kind in types.items())
    row = rf"\{{{', ?'.join(members)}\}}"
    if not matches(lines, rf"(?:{row}(?:\r?\n|\z))+"):
        return None
    frame = pl.read_ndjson(lines, schema={key: _VALUES[kind][1] for key, kind in types.items()})
    return {values.name: _with_json_nulls(Column.typed(values)) for values in frame}


def matches(data: bytes, pattern: str) -> bool:
    """Whether all of ``data`` is UTF-8 that matches a pattern. Polars does this far faster than ``re``."""
    try:
        return bool(pl.Series([data], dtype=pl.Binary).cast(pl.String).str.contains(rf"\A{pattern}\z").item())
    except pl.exceptions.PolarsError:
        return False


def _types(sample: bytes) -> dict[str, type] | None:
    try:
        rows = msgspec.json.Decoder(dict[str, Any]).decode_lines(sample)
    except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError):
        return None
    if not rows or len(rows[0]) > _MOST_KEYS or not all(map(_PLAIN_KEY.fullmatch, rows[0])):
        return None
    firsts = {key: next((row[key] for row in rows if row.get(key) is not None), "") for key in rows[0]}
    is_flat = all(only(value, str) if type(value) is list else type(value) in _VALUES for value in firsts.values())
    return {key: type(value) for key, value in firsts.items()} if is_flat else None


def _with_json_nulls(column: Column) -> Column:
    return Column(column.json.fill_null("null"), is_json=True) if column.values.has_nulls() else column
