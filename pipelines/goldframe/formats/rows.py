"""Collects the rows that a reader finds, given one at a time or a column at a time."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import cache
from typing import Any
from uuid import uuid4

import msgspec
import polars as pl

from goldframe.formats.values import DEFAULT_MODEL, column_of, text_of
from goldframe.io import jsontext
from goldframe.model.findings import Finding, Severity
from goldframe.model.identity import input_hashes
from goldframe.model.options import Reading
from goldframe.model.projection import EVERYTHING, Projection
from goldframe.schemas import MODELS
from goldframe.sql.parts import JSON_COLUMNS

# In a JSON column None is SQL's null, meaning absent. This is the value null, present.
JSON_NULL = msgspec.Raw(b"null ")

Adder = Callable[["Rows", list[Any]], None]

_DEFAULTS = {"model": DEFAULT_MODEL, "attempt": 1}
_ALWAYS = {"position", "model", "attempt", "status", "dimension", "score", "file"}
_FLUSH_AT = 10_000
_ADD_AT = 2500
PART_CASES = 100_000
PART_BYTES = 1 << 26


@cache
def dtypes(table: str) -> dict[str, pl.DataType]:
    columns = MODELS[table].to_schema().columns
    return {name: column.dtype.type for name, column in columns.items()}


class Rows:
    """The rows of one source. Those of the other tables name their case by its ``position``.

    JSON columns take decoded values, or a Series of compact JSON text. Ids are given out later, by ``assemble``.
    """

    def __init__(self, projection: Projection = EVERYTHING, reading: Reading | None = None) -> None:
        self.projection = projection
        self.reading: Reading = reading or {}
        self.header: dict[str, Any] = {}  # Columns of `sources`.
        self.findings: list[Finding] = []
        self.read_as: list[str] = []  # Lines that say which of a table's columns became which fields.
        self.file: str | None = None  # The file being read, where the source has several.
        self.count = 0
        self.is_held_whole = False  # The reader has had every row in memory at once, so spooling would save none.
        self.redacted = 0
        self.drain: Callable[[Rows], None] | None = None
        self.batch_cases = PART_CASES
        self._drained = 0
        self._waiting: dict[Adder, list[Any]] = {}
        self._held: dict[Adder, list[Any]] = {}
        self._frames: dict[str, list[pl.DataFrame]] = {table: [] for table in MODELS if table != "sources"}
        self._pending: dict[str, list[dict[str, Any]]] = {table: [] for table in self._frames}

    def case(self, *, input: Any, **columns: Any) -> int:
        """Adds a case and gives its position."""
        self.count += 1
        if "text" not in columns and self.projection.wants("cases", "text"):
            columns["text"] = text_of(input)
        self.add("cases", self.count, input=input, file=self.file, **columns)
        return self.count

    def cases(self, count: int, **columns: Any) -> range:
        """Adds ``count`` cases by columns, and gives their positions."""
        positions = range(self.count + 1, self.count + count + 1)
        self.count += count
        self.extend("cases", positions, **{"file": self.file, **columns})
        return positions

    def add(self, table: str, position: int, **columns: Any) -> None:
        columns["position"] = position
        pending = self._pending[table]
        pending.append(columns)
        if len(pending) >= _FLUSH_AT:
            self._flush(table)

    def extend(self, table: str, position: Sequence[int] | pl.Series, **columns: Any) -> None:
        """Adds rows by columns. A column is a list, a Series, one value for all, or a function that gives one of
        these and is called only if the column is needed."""
        self._flush(table)
        if not len(position) or not (table == "cases" or self.projection.wants(table)):
            return
        frame = {"position": pl.Series(position, dtype=pl.Int64)}
        for name, values in columns.items():
            if name in _ALWAYS or self.projection.wants(table, name):
                frame[name] = series(table, name, values() if callable(values) else values, len(position))
        self._frames[table].append(pl.DataFrame(frame))

    def later(self, add: Adder, item: Any, *, all_at_once: bool = False) -> None:
        """Has ``add(rows, items)`` called with many items at once, so that small files are added by columns too.

        It is the last thing that a reader does with a file, and ``add`` cannot refuse one. With ``all_at_once``, it
        is called only once, with the items of every file of the source.
        """
        waiting = (self._held if all_at_once else self._waiting).setdefault(add, [])
        waiting.append(item)
        if len(waiting) >= _ADD_AT and not all_at_once:
            self._add_waiting()

    def take_later(self, add: Adder) -> list[Any]:
        """Removes and returns the items that wait for ``add``."""
        return [*self._held.pop(add, ()), *self._waiting.pop(add, ())]

    def _add_waiting(self) -> None:
        while self._waiting:
            add, items = self._waiting.popitem()
            add(self, items)

    def reject(self, rule: str, location: str, message: str, record: str | None = None) -> None:
        """Reports a record that could not be read whole."""
        self.findings.append(Finding("error", rule, location, message, unreadable=True, record=record))

    def note(self, severity: Severity, rule: str, location: str, message: str) -> None:
        """Reports a fault for ``validate`` in a record that was read."""
        self.findings.append(Finding(severity, rule, location, message))

    def absorb(self, other: "Rows") -> None:
        """Appends the rows that another process read of the same source."""
        if other.count:
            self._add_waiting()
        for add, items in other._waiting.items():
            self._waiting.setdefault(add, []).extend(items)
        for add, items in other._held.items():
            self._held.setdefault(add, []).extend(items)
        for table, frames in other._frames.items():
            if frames:
                self._flush(table)
                self._frames[table] += [frame.with_columns(pl.col("position") + self.count) for frame in frames]
            for row in other._pending[table]:
                row["position"] += self.count
            self._pending[table] += other._pending[table]
        self.count += other.count
        self.redacted += other.redacted
        self.findings += other.findings
        self.read_as += other.read_as
        self.header = other.header | self.header

    def roll_back(self, count: int, findings: int) -> None:
        """Forgets what was added since there were this many cases and findings."""
        del self.findings[findings:]
        if self.count > count:
            self.count = count
            for table, frames in self._frames.items():
                self._pending[table] = [row for row in self._pending[table] if row["position"] <= count]
                frames[:] = [frame.filter(pl.col("position") <= count) for frame in frames]

    def checkpoint(self) -> None:
        """Marks that every case so far has all of its rows. Once they make a batch, they move on to ``drain``."""
        if self.drain is None:
            return
        self.flush()
        size = sum(frame.estimated_size() for frames in self._frames.values() for frame in frames)
        has_first = self.projection.first is not None and self.count >= self.projection.first
        if has_first or self.count - self._drained >= self.batch_cases or size >= PART_BYTES:
            full = copy(self)
            full._pending, full._waiting, full._held = {table: [] for table in self._frames}, {}, {}
            full.header = dict(self.header)
            self._drained, self._frames, self.findings = self.count, {table: [] for table in self._frames}, []
            self.drain(full)
        if has_first:
            self.projection = Projection(frozenset({"cases.name"}), checks=self.projection.checks)

    def hash_inputs(self) -> None:
        """Hashes the inputs so far. ``assemble`` does the rest, but only in one process."""
        if not self.projection.wants("cases", "case_id"):
            return
        self._flush("cases")
        self._frames["cases"] = [
            frame.with_columns(input_hashes(frame["input"]))
            if "input" in frame and "input_hash" not in frame
            else frame
            for frame in self._frames["cases"]
        ]

    def flush(self) -> None:
        self._add_waiting()
        for table in self._frames:
            self._flush(table)

    def finish(self) -> None:
        """Adds the items that were held until the whole source had been read."""
        while self._held:
            add, items = self._held.popitem()
            add(self, items)
        self.flush()

    def frame(self, table: str) -> pl.DataFrame:
        """A table since the last drain, with ``position`` in place of ``source`` and ``case_id``."""
        self.finish()
        schema = {"position": pl.Int64()} | dtypes(table)
        del schema["source"], schema["case_id"]
        frame = pl.concat([pl.DataFrame(schema=schema), *self._frames[table]], how="diagonal")
        defaults = (pl.col(name).fill_null(value) for name, value in _DEFAULTS.items() if name in schema)
        return frame.with_columns(pl.col("position") - self._drained, *defaults)

    def _flush(self, table: str) -> None:
        if pending := self._pending[table]:
            self._pending[table] = []
            columns: dict[str, Any] = {name: column_of(pending, name) for name in set().union(*pending)}
            self.extend(table, **columns)


def series(table: str, name: str, values: Any, length: int) -> pl.Series:
    dtype = dtypes(table)[name]
    if isinstance(values, pl.Series):
        return values.cast(dtype)
    if not isinstance(values, list):
        return series(table, name, [values], 1).new_from_index(0, length)
    if name in JSON_COLUMNS[table]:
        # As bytes, since Python would widen a whole column for one letter beyond ASCII, and Polars narrow it again.
        texts: list[Any] = jsontext.encode_lines(values).split(b"\n")[:-1]
        if b"null" in texts or b"null " in texts:
            texts = [None if text == b"null" else text.rstrip() for text in texts]
        return pl.Series(texts, dtype=pl.Binary).cast(dtype)
    if dtype == pl.List:
        return _lists(values)
    return pl.Series(values, dtype=dtype)


def _lists(values: list[list[str] | None]) -> pl.Series:
    """Makes a Series of lists by splitting text, which is forty times quicker than having Polars take each list."""
    separator = uuid4().hex
    texts = pl.Series([None if each is None else separator.join(["", *each]) for each in values], dtype=pl.String)
    return texts.str.split(separator).list.slice(1)


def repeated(values: Sequence[Any] | pl.Series, counts: list[int]) -> pl.Series:
    """Repeats each value as many times as its count says: the parent's key for each of its children."""
    owners = pl.int_range(len(counts), dtype=pl.UInt32).repeat_by(pl.Series(counts, dtype=pl.UInt32)).explode()
    return pl.Series(values).gather(pl.select(owners).to_series())
