"""A batch of a table's rows, whose columns are made only when they are asked for."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, compress, repeat
from typing import Any, Self

import polars as pl
from msgspec import UNSET

from goldframe.formats.records import DecodedRows, Row
from goldframe.formats.tabular.columns import Column, json_series, objects_of, without
from goldframe.model.findings import Finding

BATCH_BYTES = 1 << 23


@dataclass(frozen=True, eq=False)
class RowBatch:
    """Some rows of a table.

    ``numbers`` gives each row's place in the file, counted in ``unit`` from 1; it may be slow, since only errors
    need it. ``records`` gives the rows as the file holds them, in JSON. ``rejected`` are the rows that did not get
    into the batch. ``objects`` is there when the rows were parsed into dicts, each of which may have its own keys.
    """

    file: str
    unit: str
    height: int
    columns: Mapping[str, Callable[[], Column]]
    numbers: Callable[[], Sequence[int]]
    records: Callable[[], pl.Series]
    rejected: Sequence[Finding] = ()
    objects: Sequence[Row] | None = None
    _made: dict[str, Column] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, rows: DecodedRows, rejected: Sequence[Finding] = ()) -> Self:
        """Makes a batch of rows that were parsed into dicts."""
        objects = rows.values

        def column(name: str) -> Callable[[], Column]:
            return lambda: Column.of(list(map(dict.get, objects, repeat(name), repeat(UNSET))), absent=UNSET)

        def records() -> pl.Series:
            is_encoded = rows.encoded and not rows.records
            return (
                pl.read_lines(rows.encoded or b"").to_series() if is_encoded else json_series(rows.records or objects)
            )

        columns = {name: column(name) for name in rows.columns or dict.fromkeys(chain.from_iterable(objects))}
        return cls(rows.file, rows.unit, len(objects), columns, lambda: rows.numbers, records, rejected, objects)

    def __post_init__(self) -> None:
        object.__setattr__(self, "numbers", cache(self.numbers))

    def column(self, name: str) -> Column:
        """The column of this name, which is empty if the batch has none."""
        if name not in self._made:
            self._made[name] = self.columns[name]() if name in self.columns else Column.empty(self.height)
        return self._made[name]

    def rest(self, taken: Collection[str]) -> pl.Series:
        """A JSON object of each row's other values, or null where it has none."""
        names = [name for name in self.columns if name not in taken]
        if self.objects is None or len(names) < 2:
            return objects_of({name: self.column(name) for name in names}, self.height)
        rest = [{key: value for key, value in row.items() if key not in taken} for row in self.objects]
        return without(json_series(rest), "{}")

    def place(self, index: int) -> str:
        return f"{self.file}, {self.unit} {self.numbers()[index]}"

    def decoded(self) -> DecodedRows:
        """The rows as dicts. An empty cell gives no key."""
        records = Column(self.records(), is_json=True).decoded()
        if self.objects is not None:
            return DecodedRows(self.file, self.unit, self.numbers(), list(self.objects), records)
        values: list[Row] = [{} for _ in range(self.height)]
        for name in self.columns:
            column = self.column(name)
            for row, cell in compress(zip(values, column.decoded(), strict=True), column.is_present.to_list()):
                row[name] = cell
        return DecodedRows(self.file, self.unit, self.numbers(), values, records, list(self.columns))


@dataclass(frozen=True)
class Scan:
    """One pass over a table. ``header`` has columns of ``sources``; its ``record`` is what writing it back needs."""

    header: dict[str, Any]
    batches: Iterator[RowBatch]
    has_fixed_columns: bool = True


def ready(columns: Mapping[str, Column]) -> dict[str, Callable[[], Column]]:
    """Columns that are made already, as a batch takes them."""
    return {name: repeat(column).__next__ for name, column in columns.items()}
