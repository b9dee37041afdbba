"""A column of users' values, held as text or as JSON text so that no type is ever inferred."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import msgspec
import polars as pl

from goldframe.formats.values import only
from goldframe.io import jsontext

_ABSENT = msgspec.Raw(b"absent")


@dataclass(frozen=True, eq=False)
class Column:
    """The values of one column in a batch of rows.

    ``values`` are the texts themselves, or compact JSON if ``is_json``. Null means that the row has no value, which
    differs from the JSON value ``null``.
    """

    values: pl.Series
    is_json: bool = False

    @classmethod
    def of(cls, values: Sequence[Any], absent: object = None) -> Self:
        """Makes a column of Python values. Those that are ``absent`` become null."""
        if only(values, str):
            return cls(pl.Series(values, dtype=pl.String))
        encoded = json_series([_ABSENT if value is absent else value for value in values])
        return cls(without(encoded, "absent"), is_json=True)

    @classmethod
    def typed(cls, values: pl.Series) -> Self:
        """Makes a column of a Series of texts, numbers, Booleans or lists of texts."""
        if values.dtype == pl.String:
            return cls(values)
        encoded = _encoded(values)
        return cls(encoded.str.replace("e+", "e", literal=True) if values.dtype.is_float() else encoded, is_json=True)

    @classmethod
    def empty(cls, height: int) -> Self:
        return cls(pl.Series(dtype=pl.String).clear(height))

    @cached_property
    def json(self) -> pl.Series:
        """Each value as compact JSON."""
        return self.values if self.is_json else _encoded(self.values)

    @cached_property
    def texts(self) -> pl.Series:
        """The values that are texts, and null for all others."""
        if not self.is_json:
            return self.values
        return where(self.values.str.starts_with('"'), self.values).str.json_decode(pl.String)

    @property
    def given(self) -> "Column":
        """The column with JSON ``null`` taken for no value."""
        # Not cached: a column that held itself would keep its memory until the next garbage collection.
        return Column(without(self.values, "null"), is_json=True) if self.is_json else self

    @property
    def is_present(self) -> pl.Series:
        return self.values.is_not_null()

    @property
    def has_values(self) -> bool:
        return self.values.null_count() < len(self.values)

    def starts_with(self, opening: str) -> pl.Series:
        """Whether each value is the kind of JSON that opens so: ``{`` for objects, ``[`` for lists."""
        if not self.is_json:
            return self.is_present & (opening == '"')
        return self.values.str.starts_with(opening).fill_null(False)

    def decoded(self) -> list[Any]:
        """The values as Python objects, with None where there is none."""
        if not self.is_json:
            return self.values.to_list()
        values: list[Any] = msgspec.json.decode(b"[%b]" % joined(self.values.fill_null("null"), ","))
        return values

    def filter(self, mask: pl.Series) -> "Column":
        return Column(self.values.filter(mask), self.is_json)

    def changed(self, mask: pl.Series, change: Callable[[Any], Any]) -> "Column":
        """Puts the values that ``mask`` picks through a Python function, which gives None for no value."""
        if not mask.any():
            return self
        new = Column.of(list(map(change, self.filter(mask).decoded())))
        return Column(patched(self.json, mask, new.json), is_json=True)


def objects_of(columns: Mapping[str, Column], height: int) -> pl.Series:
    """Makes a JSON object of each row's values. A row with none gives null."""
    filled = {name: column.json for name, column in columns.items() if column.has_values}
    if not filled:
        return Column.empty(height).values
    frame = pl.DataFrame({str(number): values for number, values in enumerate(filled.values())})
    starts_alike = not frame["0"].has_nulls()
    pieces = []
    for number, (name, values) in enumerate(filled.items()):
        key = pl.lit(("{" if starts_alike and number == 0 else ",") + jsontext.text(name) + ":")
        value = pl.col(str(number))
        pieces += [pl.when(value.is_not_null()).then(key) if values.has_nulls() else key, value]
    text = frame.select(pl.concat_str(*pieces, pl.lit("}"), ignore_nulls=True)).to_series()
    return text if starts_alike else "{" + without(text, "}").str.strip_prefix(",")


def lists_of(cells: Sequence[pl.Series]) -> pl.Series:
    """Makes a JSON list of each row's JSON texts."""
    frame = pl.DataFrame({str(number): values for number, values in enumerate(cells)})
    pieces = [piece for name in frame.columns for piece in (pl.lit(","), pl.col(name))]
    return frame.select(pl.concat_str(pl.lit("["), *pieces[1:], pl.lit("]"))).to_series()


def json_series(values: Sequence[Any]) -> pl.Series:
    """Each Python value as compact JSON."""
    return pl.read_lines(jsontext.encode_lines(values)).to_series() if values else pl.Series(dtype=pl.String)


def joined(texts: pl.Series, separator: str) -> bytes:
    data: bytes = texts.str.join(separator).cast(pl.Binary).item()
    return data


def where(mask: pl.Series, values: pl.Series) -> pl.Series:
    """The values that ``mask`` picks, and null for the others."""
    return values if mask.all(ignore_nulls=False) else pl.select(pl.when(mask).then(values)).to_series()


def without(values: pl.Series, text: str) -> pl.Series:
    """The values with null in place of ``text``."""
    is_kept = values != text
    return values if is_kept.all() else where(is_kept, values)


def patched(values: pl.Series, mask: pl.Series, new: pl.Series) -> pl.Series:
    """The values with ``new``, in order, in place of those that ``mask`` picks."""
    return values.zip_with(~mask, spread(new, mask))


def spread(values: pl.Series, mask: pl.Series) -> pl.Series:
    """Undoes ``filter(mask)``, with null in the rows that it left out."""
    return values if len(values) == len(mask) else values.gather(where(mask, mask.cum_sum().cast(pl.Int64) - 1))


def is_blank(texts: pl.Series) -> pl.Series:
    return texts.str.contains(r"^[\s\x1c-\x1f]*$").fill_null(True)


def by_distinct(column: Column, convert: Callable[[list[Any]], pl.Series]) -> pl.Series:
    """Converts each distinct value once, for the conversions that only Python can do."""
    distinct = column.values.drop_nulls().unique()
    numbers = column.values.replace_strict(distinct, pl.int_range(len(distinct), eager=True), default=None)
    return convert(Column(distinct, column.is_json).decoded()).gather(numbers.cast(pl.Int64))


def _encoded(values: pl.Series) -> pl.Series:
    wrapped = values.to_frame("v").select(pl.struct("v").struct.json_encode()).to_series()
    return where(values.is_not_null(), wrapped.str.strip_prefix('{"v":').str.strip_suffix("}"))
