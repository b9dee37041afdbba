"""Reads the columns of a batch as names, numbers and JSON, and notes each row in which one cannot be read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from goldframe.errors import SourceError
from goldframe.formats.tabular import cells
from goldframe.formats.tabular.batch import RowBatch, ready
from goldframe.formats.tabular.columns import Column, by_distinct, is_blank, json_series, patched, spread, where
from goldframe.formats.tabular.layout import JSON_MARK
from goldframe.formats.values import shown
from goldframe.io import jsontext

_NO_ERROR = ["none", "null", "nan", "n/a", "na", "-", "false", "no", "0", "ok", "{}", "[]"]


@dataclass(frozen=True)
class Fault:
    rule: str
    message: str


class CellValues:
    """The values of one batch.

    Attributes:
        batch: The rows, with each column ``NAME:json`` decoded under the name ``NAME``.
        faults: The first fault of each row that has one, by the row's index.
    """

    def __init__(self, batch: RowBatch, has_decimal_commas: bool = False) -> None:
        self.faults: dict[int, Fault] = {}
        self._has_decimal_commas = has_decimal_commas
        self.batch = batch
        if any(name.endswith(JSON_MARK) for name in batch.columns):
            self.batch = replace(batch, columns=self._unmarked(batch), objects=None)

    def given(self, name: str | None) -> Column:
        """A column, with JSON null taken for no value. It is empty if there is no such column."""
        return self.batch.column(name).given if name else Column.empty(self.batch.height)

    def names(self, name: str | None) -> pl.Series:
        """A column of ids or models as text. A blank one is none."""
        column = self.given(name)
        texts = column.texts.zip_with(column.starts_with('"'), column.values) if column.is_json else column.values
        return where(~is_blank(texts), texts)

    def errors(self, name: str | None) -> pl.Series:
        """A column of error messages. Null where a cell says that there was none."""
        texts = self.names(name)
        return where(~texts.str.to_lowercase().is_in(_NO_ERROR).fill_null(True), texts) if name else texts

    def tags(self, name: str) -> pl.Series:
        def parsed(values: list[Any]) -> pl.Series:
            return json_series(list(map(cells.tags, values))).str.json_decode(pl.List(pl.String))

        return by_distinct(self.given(name), parsed)

    def numbers(self, name: str | None) -> pl.Series:
        """A column of scores or amounts. Null where a cell says that there is none."""
        column = self.given(name)
        numbers = column.values.cast(pl.Float64, strict=False)
        is_odd = column.is_present & ~numbers.is_finite().fill_null(False)
        if not is_odd.any():
            return numbers
        odd = column.filter(is_odd)
        parsed = by_distinct(odd, partial(self._parsed_numbers, str(name))).struct.unnest()
        messages = spread(parsed["fault"], is_odd)
        self.refuse(messages.is_not_null(), "score-type", messages.__getitem__)
        return patched(numbers, is_odd, parsed["number"])

    def number(self, index: int, name: str, value: Any) -> float | None:
        """One score from inside a row's object."""
        try:
            return cells.score(value, self._has_decimal_commas)
        except ValueError as error:
            self.faults.setdefault(index, Fault("score-type", f"'{name}' {error}"))
            return None

    def refuse(self, mask: pl.Series, rule: str, message: Callable[[int], str]) -> None:
        """Notes a fault in each row that ``mask`` picks. ``message`` is given the row's index."""
        for index in mask.arg_true():
            self.faults.setdefault(index, Fault(rule, message(index)))

    def _parsed_numbers(self, name: str, values: list[Any]) -> pl.Series:
        parsed: list[tuple[float | None, str | None]] = []
        for value in values:
            try:
                parsed.append((cells.score(value, self._has_decimal_commas), None))
            except ValueError as error:
                parsed.append((None, f"'{name}' {error}"))
        return pl.DataFrame(parsed, {"number": pl.Float64, "fault": pl.String}, orient="row").to_struct()

    def _unmarked(self, batch: RowBatch) -> dict[str, Callable[[], Column]]:
        columns: dict[str, Callable[[], Column]] = {}
        for name in batch.columns:
            bare = name.removesuffix(JSON_MARK)
            if bare == name:
                columns.setdefault(name, partial(batch.column, name))
                continue
            decoded = self._decoded(name, batch.column(name))
            if bare in batch.columns:
                decoded = decoded.zip_with(decoded.is_not_null(), batch.column(bare).json)
            columns |= ready({bare: Column(decoded, is_json=True)})
        return columns

    def _decoded(self, name: str, column: Column) -> pl.Series:
        """Compact JSON for the texts of a column that is marked as JSON. Its other values are JSON already."""

        def compact(text: str) -> str | None:
            try:
                return jsontext.text(jsontext.decode(text, name))
            except SourceError:
                return None

        texts = column.texts
        decoded = by_distinct(Column(texts), lambda values: pl.Series(list(map(compact, values)), dtype=pl.String))
        is_broken = texts.is_not_null() & decoded.is_null()
        self.refuse(is_broken, "syntax", lambda index: f"'{name}' is {shown(texts[index])}, which is not JSON.")
        return decoded.zip_with(texts.is_not_null(), column.values)
