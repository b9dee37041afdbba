"""Writes the cases of some tables as one file, in any writable format."""

import io
import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, BinaryIO

import msgspec
import polars as pl

from goldframe.errors import OutputError, UsageError
from goldframe.formats import registry
from goldframe.formats.base import Format, OutputFile
from goldframe.formats.tabular.container import Container
from goldframe.formats.tabular.flat import FlatTable
from goldframe.formats.tabular.tables import CONTAINERS
from goldframe.io import compression, files
from goldframe.io.paths import StrPath, as_given
from goldframe.model.case import Case
from goldframe.model.identity import lone_text, numbered
from goldframe.model.tables import Header, Tables
from goldframe.writing import targets
from goldframe.writing.losses import is_read_as, lost_fields, read_back, surplus_results
from goldframe.writing.settings import left_behind, settings_of

log = logging.getLogger(__name__)

# A file's format is recognised by this many of its first rows.
_TELLING_CASES = 50


@dataclass(frozen=True)
class WrittenCases:
    """A file of cases. ``losses`` counts what its format could not hold."""

    path: str
    format: str
    count: int
    losses: Mapping[str, int] = field(default_factory=dict)


def write_cases(
    tables: Tables,
    output: StrPath,
    *,
    to: str | None = None,
    force: bool = False,
    allow_loss: bool = False,
    raw: bool = False,
    inputs: Iterable[StrPath] = (),
) -> WrittenCases:
    """Writes the cases in the sources' own format, unless ``to`` or the output's extension names another.

    Raises:
        OutputError: The format would lose something and ``allow_loss`` is off, or the file may not be replaced.
    """
    with files.writing_output(output, force=force, inputs=[*inputs, *tables.files]) as path, path.open("wb") as file:
        return write_cases_to(file, tables, output, to=to, allow_loss=allow_loss, raw=raw)


def write_cases_to(
    file: BinaryIO,
    tables: Tables,
    output: StrPath,
    *,
    to: str | None = None,
    allow_loss: bool = False,
    raw: bool = False,
) -> WrittenCases:
    """``write_cases`` into an open file, which the caller will give the name ``output``."""
    if compression.is_compressed(name := as_given(output)):
        raise UsageError(
            f"{name}: goldframe reads compressed files but does not write them. Name {compression.plain_name(name)}."
        )
    writing = _CaseWriter(tables, name, allow_loss, raw)
    if (own := _own_format(tables, to)) and writing.restore(own, file):
        return WrittenCases(name, own.name, tables.count())
    format = registry.named(to) if to else targets.format_for(os.fspath(output), tables)
    losses = writing.translate(format, file)
    return WrittenCases(name, format.name, tables.count(), dict(losses))


def is_restorable(tables: Tables, output: StrPath, to: str | None = None) -> bool:
    """Whether writing these cases, or some of them, takes nothing but the one source's header and ``cases.record``."""
    own = _own_format(tables, to)
    if own is None or own.name not in CONTAINERS or len(tables.headers) > 1:
        return False
    return _CaseWriter(tables, as_given(output), allow_loss=False, raw=False).has_records_for(own)


def _own_format(tables: Tables, to: str | None) -> Format | None:
    own = targets.own_format(tables)
    return own if to is None or registry.named(to) == own else None


class _CaseWriter:
    """Writes one output. Nothing reaches the file before it is known what would be lost."""

    def __init__(self, tables: Tables, path: str, allow_loss: bool, raw: bool) -> None:
        self._tables, self._path, self._allow_loss, self._raw = tables, path, allow_loss, raw
        self._settings = settings_of(tables)

    def has_records_for(self, format: Format) -> bool:
        """Whether every case has a record, of a syntax that the output may take."""
        headers, container = self._tables.headers, CONTAINERS.get(format.name)
        if not (container.can_restore(_record(headers[0]), self._target(format)) if container else format.put_back):
            return False
        return all(header.holds == "cases" for header in headers) and not any(map(pl.Series.has_nulls, self._records()))

    def restore(self, format: Format, file: BinaryIO) -> bool:
        """Writes the cases exactly as they were read, if their records suit the output and mean the same there."""
        if not self.has_records_for(format):
            return False
        tables, target, container = self._tables, self._target(format), CONTAINERS.get(format.name)
        header, is_merged = tables.headers[0].record, len(tables.headers) > 1
        if is_merged and (self._new_ids is not None or not _are_alike(tables.headers, is_plain=bool(container))):
            return False
        if container:
            container.restore(header, self._records, file, target)
            return True
        data = format.put_back(header, tables.cases, target) if format.put_back else None
        if data is None or (is_merged and not self._means_the_same(data, target)):
            return False
        file.write(data)
        return True

    def translate(self, format: Format, file: BinaryIO) -> Counter[str]:
        """Writes the cases in any format, and gives what was lost."""
        target = self._target(format)
        writer = targets.writer_of(format, target)
        if writer.write is None:
            return self._write_table(format, CONTAINERS[format.name], file, target)
        cases = self._tables.whole_cases()
        target = replace(target, text_key=_text_key(cases) or target.text_key)
        data = writer.write(self._with_new_ids(cases), target)
        losses = Counter(writer.losses(cases) if writer.losses else {})
        if cases:
            found = read_back(data, target, len(cases))
            losses += lost_fields(cases, found.whole_cases()) + surplus_results(self._tables)
            losses = self._accepted(losses, format, found.header)
        file.write(data)
        return losses

    def _write_table(self, format: Format, container: Container, file: BinaryIO, target: OutputFile) -> Counter[str]:
        blank = _blank_columns(self._tables.headers)
        table = FlatTable(self._tables, target.text_key, self._new_ids, blank, container.has_header)
        losses = table.losses + surplus_results(self._tables)
        if self._new_ids is not None:
            losses["ids"] = int((self._new_ids != self._tables.frame("cases", ["name"])["name"]).sum())
        losses |= self._misread(table, format, container, target)
        losses = self._accepted(losses, format, None, table.blank_columns)
        container.write(table, file, target)
        return losses

    def _misread(self, table: FlatTable, format: Format, container: Container, target: OutputFile) -> Counter[str]:
        """What the first cases would lose if their names or cells made the table look like something else."""
        batch = next((batch for batch in self._tables.batches() if batch.count()), None)
        if batch is None or format.name in ("parquet", "xlsx"):
            return Counter()
        first = batch.filter(pl.int_range(batch.count(), eager=True) < _TELLING_CASES)
        start = io.BytesIO()
        container.write(table.of_first(first), start, replace(target, is_trial=True, raw=False))
        if is_read_as(format, start.getvalue(), target, table.names(native=()) if container.has_header else None):
            return Counter()
        return lost_fields(first.whole_cases(), read_back(start.getvalue(), target, first.count()).whole_cases())

    def _accepted(
        self, losses: Counter[str], format: Format, written: Header | None, kept_columns: Iterable[str] = ()
    ) -> Counter[str]:
        """Adds the settings that were lost, and raises unless all of it may be. Says what else is left behind."""
        losses += self._settings.lost_in(written)
        listing = ", ".join(f"{loss} ({count})" for loss, count in losses.items())
        if losses and not self._allow_loss:
            advice = "Leave a source out" if self._settings.conflicts else "Choose another format"
            raise OutputError(
                f"{self._path}: the {format.name} format cannot hold {listing}. "
                f"{advice}, or pass --allow-loss to write the rest."
            )
        if losses:
            log.warning("%s: left out %s.", self._path, listing)
        self._mention_left_behind(written)
        if blank := [name for name in _blank_columns(self._tables.headers) if name not in kept_columns]:
            log.warning("%s: left out the columns that have no values: %s.", self._path, ", ".join(blank))
        return losses

    def _mention_left_behind(self, written: Header | None) -> None:
        if keys := left_behind(self._tables, written):
            log.warning("%s: only the cases were written, without these settings: %s.", self._path, ", ".join(keys))

    def _means_the_same(self, data: bytes, target: OutputFile) -> bool:
        """Whether the records of several sources, under the first one's header, are still the same cases."""
        try:
            found = read_back(data, target, self._tables.count())
        except OutputError:
            return False
        if self._settings.lost_in(found.header) or lost_fields(self._tables.whole_cases(), found.whole_cases()):
            return False
        self._mention_left_behind(found.header)
        return True

    @cached_property
    def _new_ids(self) -> pl.Series | None:
        """Each case's id, if some must become ``ID#2`` because an earlier case has it."""
        if len(self._tables.headers) == 1:
            is_repeated = any(finding.rule == "duplicate-id" for finding in self._tables.findings)
            if self._tables.header.holds == "cases" and not is_repeated:
                return None
        names = self._tables.frame("cases", ["name"])["name"]
        ids = numbered(names)
        return ids if (ids != names).any() else None

    def _with_new_ids(self, cases: list[Case]) -> list[Case]:
        if self._new_ids is None:
            return cases
        pairs = zip(cases, self._new_ids, strict=True)
        return [
            case if new == case.name else msgspec.structs.replace(case, name=new, case_id=new) for case, new in pairs
        ]

    def _records(self) -> Iterator[pl.Series]:
        return (batch["record"] for batch in self._tables.column_batches("cases", ["record"]))

    def _target(self, format: Format) -> OutputFile:
        return targets.target_for(self._path, format, self._tables, self._settings, self._raw)


def _are_alike(headers: Iterable[Header], is_plain: bool) -> bool:
    """Whether the records of several sources can stand under one header: a row of cells means nothing under another."""

    def shape(header: Header) -> list[Any]:
        record = _record(header)
        keys = ("syntax", "columns", "schema", *(("read_as", "keyed", "document") if is_plain else ()))
        return [header.type, header.scale, *map(record.get, keys)]

    first, *others = headers
    is_known = not is_plain or "read_as" in _record(first)
    return is_known and all(shape(header) == shape(first) for header in others)


def _blank_columns(headers: Iterable[Header]) -> list[str]:
    return list(dict.fromkeys(name for header in headers for name in _record(header).get("blank_columns", ())))


def _record(header: Header) -> dict[str, Any]:
    return header.record if isinstance(header.record, dict) else {}


def _text_key(cases: list[Case]) -> str | None:
    first = cases[0].input if cases else None
    return next(iter(first)) if type(first) is dict and lone_text(first) is not None else None
