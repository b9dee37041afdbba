"""Reads a batch of files and stages their rows as parts. This is the work that is spread over processes or machines."""

from collections import defaultdict
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal

import msgspec
import polars as pl

from goldframe.errors import SourceError
from goldframe.formats import registry
from goldframe.formats.assemble import Assembly, frames_of, join_and_validate
from goldframe.formats.base import Format
from goldframe.formats.rows import Rows
from goldframe.formats.runs.trace import SPAN_FORMATS, add_spans
from goldframe.io import compression, files, storage
from goldframe.io.files import Buffer
from goldframe.io.paths import StrPath, as_given
from goldframe.loading.batches import Reader, unreadable
from goldframe.loading.discovery import located
from goldframe.loading.snapshot.manifest import OF_CASES, File, StoredSource
from goldframe.model.findings import Finding
from goldframe.model.options import Reading
from goldframe.model.projection import Projection
from goldframe.model.secrets import redact_finding
from goldframe.model.tables import Tables
from goldframe.sql.parts import Spool
from goldframe.writing.snapshot.span_parts import FileSpans, stage_spans
from goldframe.writing.snapshot.staging import Staging

RECEIPT = ".receipt"


class _OpenedFile(msgspec.Struct, gc=False):
    """A file's row of the inventory. ``origin`` and ``format`` name the source that has its rows, if it has any."""

    path: str
    stamp: str | None
    hash: str | None
    state: Literal["read", "same", "broken"]
    origin: str | None = None
    format: str | None = None


@dataclass(frozen=True)
class FileBatch:
    """Some files of one source: each a path, a stamp of its size and time, and its hash if it was read before.

    ``first_position`` is a guess that spares a rewrite if it is right.
    """

    source: StrPath
    files: list[tuple[str, str, str | None]]
    first_position: int
    reading: Reading
    staging: Staging


class Receipt(msgspec.Struct):
    """What a finished batch wrote. ``inventory`` has a row for each of its files."""

    source: str
    first_path: str
    inventory: File
    sources: list[StoredSource]
    broken: list[Finding]
    redacted: int


def write_batch(batch: FileBatch) -> Receipt:
    """Reads, checks and stages a batch. Its receipt comes last, and lets a killed job go on without redoing it."""
    receipt = _BatchWriter(batch).run()
    storage.put(f"{batch.staging.folder}/{receipt.inventory.name}{RECEIPT}", msgspec.json.encode(receipt))
    return receipt


def stage_pool_rows(source: StoredSource, format: Format, rows: Rows, first_position: int, staging: Staging) -> None:
    """Adds the rows of a pooled format to ``source`` as a part, with their header and findings."""
    frames = frames_of(source.origin, format, rows)
    source.header = frames.pop("sources").row(0, named=True)  # It is checked once, with the manifest.
    frames, broken = join_and_validate([frames])
    rows.findings += broken
    _take_findings(source, rows)
    if frames["cases"].height:
        frames["cases"] = frames["cases"].with_columns(pl.col("position") + first_position - 1)
        source.parts.append(staging.add_part(frames))


def stage_whole_source(tables: Tables, origin: str, staging: Staging) -> StoredSource:
    """Stages the tables of a file that is a source by itself."""
    batches = zip(*(tables.column_batches(table) for table in OF_CASES), strict=True)
    parts = [staging.add_part(dict(zip(OF_CASES, frames, strict=True))) for frames in batches]
    header = tables.sources.row(0, named=True)
    return StoredSource(origin=origin, kind="file", header=header, parts=[part for part in parts if part.files])


def _take_findings(source: StoredSource, rows: Rows) -> None:
    source.findings += [(rows.file, redact_finding(finding, rows.reading)) for finding in rows.findings]
    rows.findings.clear()


class _BatchWriter:
    def __init__(self, batch: FileBatch) -> None:
        self._batch, self._name = batch, as_given(batch.source)
        # A large file is a batch by itself, so the parts that it has drained can be dropped if it fails later.
        self._is_alone = len(batch.files) == 1
        self._reader = Reader(batch.source, Projection(checks=True), batch.reading, drains_pools=self._is_alone)
        self._whole: list[StoredSource] = []
        self._pools: dict[str, StoredSource] = {}
        self._spans: dict[str, list[FileSpans]] = defaultdict(list)
        self._broken: list[Finding] = []
        self._redacted = 0
        self._assembly: Assembly | None = None
        self._path = ""
        self._data: Buffer = b""

    def run(self) -> Receipt:
        batch = self._batch
        contents = storage.read_each([located(batch.source, path) for path, _, _ in batch.files])
        opened = [self._take(*file, data) for file, data in zip(batch.files, contents, strict=True)]
        for name, rows in self._reader.pools.items():
            self._drain(registry.named(name), rows)
            self._redacted += rows.redacted
        for name, spans in self._spans.items():
            self._pools[name].spans, count = stage_spans(spans, batch.reading, batch.staging)
            self._redacted += count
        columns = {name: list(map(attrgetter(name), opened)) for name in _OpenedFile.__struct_fields__}
        inventory = batch.staging.add(pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String)))
        sources = [*self._pools.values(), *self._whole]
        return Receipt(self._name, batch.files[0][0], inventory, sources, self._broken, self._redacted)

    def _take(self, path: str, stamp: str, known_hash: str | None, data: Buffer | SourceError) -> _OpenedFile:
        if isinstance(data, SourceError):
            return self._refuse(path, None, data)  # With no stamp it is tried again, since the fault may pass.
        digest = files.content_hash(data)
        if digest == known_hash:
            return _OpenedFile(path, stamp, digest, "same")
        if known_hash and not data and compression.plain_name(path).endswith((".jsonl", ".ndjson")):
            return _OpenedFile(path, stamp, digest, "read")  # A log that has just been emptied.
        self._path, self._data, self._assembly = path, data, None
        try:
            read = self._reader.read(path, data, self._drain)
            if read is None:
                return _OpenedFile(path, stamp, digest, "read")
            format, rows = read
            if not format.pooled:
                self._finish_whole(format, rows)
        except SourceError as error:
            if self._is_alone:
                self._pools.clear()
            return self._refuse(path, stamp, error)
        if format.pooled and rows.findings:
            _take_findings(self._pool(format), rows)
        if format.name in SPAN_FORMATS:
            self._spans[format.name] += rows.take_later(add_spans)
        return _OpenedFile(path, stamp, digest, "read", self._name if format.pooled else path, format.name)

    def _refuse(self, path: str, stamp: str | None, error: SourceError) -> _OpenedFile:
        if path == self._name:
            raise error
        self._broken.append(redact_finding(unreadable(error), self._batch.reading))
        return _OpenedFile(path, stamp, None, "broken")

    def _pool(self, format: Format) -> StoredSource:
        return self._pools.setdefault(format.name, StoredSource(origin=self._name, kind="pool", header={}))

    def _assembly_of(self, format: Format) -> Assembly:
        self._assembly = self._assembly or Assembly(self._path, format, Spool())
        return self._assembly

    def _drain(self, format: Format, rows: Rows) -> None:
        if format.pooled:
            source = self._pool(format)
            first = self._batch.first_position + sum(part.cases for part in source.parts)
            stage_pool_rows(source, format, rows, first, self._batch.staging)
        else:
            self._assembly_of(format).add(rows)
        files.release(self._data)

    def _finish_whole(self, format: Format, rows: Rows) -> None:
        source = stage_whole_source(self._assembly_of(format).tables(rows), self._path, self._batch.staging)
        _take_findings(source, rows)
        self._whole.append(source)
        self._redacted += rows.redacted
