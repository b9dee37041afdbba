"""Another tool's dataset is a table whose field names are fixed."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from goldframe.formats.base import Format, OutputFile, Writer
from goldframe.formats.document import Document
from goldframe.formats.records import DecodedRows, Row
from goldframe.formats.rows import Rows
from goldframe.formats.tabular import documents, flat, tables
from goldframe.formats.tabular.batch import RowBatch
from goldframe.formats.tabular.container import Container
from goldframe.formats.tabular.layout import Layout, companions_among, normal, usual_field
from goldframe.formats.tabular.reading import TableReader
from goldframe.io import jsontext
from goldframe.model.case import Case


@dataclass(frozen=True)
class Dialect:
    """How another tool spells a table of cases.

    ``marks`` tells the tool's rows by their keys. ``fields`` maps goldframe's fields to the tool's keys, and
    ``extras`` are its other keys. ``has_unique_marks`` says that nobody would give a table of their own those keys.

    Both hooks take a row and the file's header record, and raise ValueError to reject the row. ``expand`` gives the
    rows that one row stands for, each of which becomes a case with itself as its record. ``prepare`` then rewrites
    a row where the tool spells things in its own way. ``prepared_keys`` are the only keys that call for it, if
    there are such: rows without them stay in columns.
    """

    containers: tuple[Container, ...]
    marks: Callable[[set[str]], bool]
    fields: Mapping[str, str]
    extras: tuple[str, ...] = ()
    prepare: Callable[[Row, Row], Row] | None = None
    has_unique_marks: bool = False
    expand: Callable[[Row, Row], list[Row]] | None = None
    prepared_keys: tuple[str, ...] | None = None

    def format(self, name: str, title: str, writer: Writer | None = None) -> Format:
        suffixes = tuple(suffix for container in self.containers for suffix in container.suffixes)
        return Format(name, title, "cases", suffixes, self.recognises, self.read, writer=writer, put_back=self.put_back)

    def recognises(self, document: Document) -> bool:
        if documents.JSON in self.containers and isinstance(document.head, dict):
            return False  # The tool reads a bare list. Rows keyed by id, or under some key, are the user's own.
        found = (container.columns(document, self._is_header) for container in self.containers)
        return any(columns and self._is_header(columns) and not self._is_users_table(columns) for columns in found)

    def read(self, document: Document, rows: Rows) -> None:
        holding = (container for container in self.containers if container.columns(document, self._is_header))
        named = (container for container in self.containers if document.suffix in container.suffixes)
        container = next(holding, None) or next(named, self.containers[0])
        vocabulary = {field: [(normal(key),)] for field, key in self.fields.items()}
        TableReader(rows, Layout(), vocabulary, self.extras).read(self._batches(container, document, rows))

    def put_back(self, header: Any, cases: pl.DataFrame, target: OutputFile) -> bytes | None:
        written = (container.put_back(header, cases, target) for container in self.containers)
        return next((data for data in written if data is not None), None)

    def own_and_metadata(self, case: Case) -> tuple[Row, Row | None]:
        """The tool's own fields that a case has, and everything else as its metadata."""
        extra = case.extra or {}
        return {key: extra[key] for key in self.extras if key in extra}, flat.other_fields(case, self.extras) or None

    @cached_property
    def _known(self) -> dict[str, str]:
        return {normal(key): key for key in (*self.fields.values(), *self.extras)}

    def _spellings(self, names: Iterable[str]) -> dict[str, str]:
        return {name: self._known.get(normal(name), name) for name in names}

    def _is_users_table(self, columns: Sequence[str]) -> bool:
        """Whether a table's usual names find a field, or a part of the input, that the tool's own keys would miss."""
        keys = set(self._spellings(columns).values())
        missed = {usual_field(key) for key in keys} - {field for field, key in self.fields.items() if key in keys}
        parts = companions_among(sorted(keys.difference(self.extras, self.prepared_keys or ())))
        return tables.has_own_columns(columns) or ((any(missed) or bool(parts)) and not self.has_unique_marks)

    def _is_header(self, names: Sequence[str]) -> bool:
        return self.marks(set(self._spellings(names).values()))

    def _batches(self, container: Container, document: Document, rows: Rows) -> Iterator[RowBatch]:
        if self.prepared_keys is None:
            yield from map(RowBatch.of, self._prepared(container.batches(document, rows, self._is_header), rows))
            return
        scan = container.scan(document, self._is_header)
        rows.header |= scan.header
        for batch in scan.batches:
            spellings = self._spellings(batch.columns)
            if all(name == own and own not in self.prepared_keys for name, own in spellings.items()):
                yield batch
            else:
                yield RowBatch.of(next(self._prepared([batch.decoded()], rows)), batch.rejected)

    def _expanded(self, batch: DecodedRows, rows: Rows) -> DecodedRows:
        if not self.expand or batch.columns:
            return batch
        numbers: list[int] = []
        values: list[Row] = []
        for index, row in enumerate(batch.values):
            try:
                values += self.expand(row, rows.header["record"])
            except ValueError as error:
                rows.reject("shape", batch.place(index), str(error), jsontext.text(row))
            numbers += [batch.numbers[index]] * (len(values) - len(numbers))
        return replace(batch, numbers=numbers, values=values, records=None, encoded=None)

    def _prepared(self, batches: Iterable[DecodedRows], rows: Rows) -> Iterator[DecodedRows]:
        for batch in (self._expanded(batch, rows) for batch in batches):
            spellings = self._spellings(batch.columns or set[str]().union(*batch.values))
            is_respelt = list(spellings) != list(spellings.values())
            if not self.prepare and not is_respelt:
                yield batch
                continue
            records = batch.records or batch.values
            kept: dict[int, Row] = {}
            for index, row in enumerate(batch.values):
                row = {spellings[key]: value for key, value in row.items()} if is_respelt else dict(row)
                try:
                    kept[index] = self.prepare(row, rows.header["record"]) if self.prepare else row
                except ValueError as error:
                    rows.reject("shape", batch.place(index), str(error), jsontext.text(records[index]))
            numbers = [batch.numbers[index] for index in kept]
            yield replace(
                batch, numbers=numbers, values=list(kept.values()), records=[records[i] for i in kept], columns=()
            )


def given(**fields: Any) -> Row:
    return {key: value for key, value in fields.items() if value is not None}


def is_cells(header: Row) -> bool:
    return "delimiter" in header
