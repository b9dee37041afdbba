"""Makes parts: the work that is spread over processes or machines, and written straight to the store."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import chdir, contextmanager
from dataclasses import dataclass

import msgspec
import polars as pl

from goldframe.errors import SourceError
from goldframe.formats import registry
from goldframe.formats.assemble import assemble
from goldframe.formats.base import Format
from goldframe.formats.rows import Rows
from goldframe.io import storage
from goldframe.io.files import Buffer
from goldframe.loading.batches import Reader, unreadable
from goldframe.loading.snapshot.manifest import TABLES, File, Part, Source
from goldframe.model.findings import Finding
from goldframe.model.options import Reading
from goldframe.model.projection import Projection
from goldframe.schemas import MODELS
from goldframe.writing.snapshot.staging import Staging

RECEIPT = ".receipt"

_ONE_FOLDER_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Batch:
    """Some files of one source: each a path, a stamp of its size and time, and its hash if it was read before.

    ``first_position`` is a guess that spares a rewrite if right.
    """

    source: str
    files: list[tuple[str, str, str | None]]
    first_position: int
    reading: Reading
    staging: Staging
    working_folder: str


class Receipt(msgspec.Struct):
    """What a finished batch wrote. ``inventory`` has a row for each of its files."""

    source: str
    first_path: str
    inventory: File
    sources: list[Source]
    attempts: list[str]
    broken: list[Finding]
    redacted: int


def write_batch(batch: Batch) -> Receipt:
    """Reads, checks and writes a batch. Its receipt comes last, and lets a killed job go on without redoing it."""
    with _within(batch):
        receipt = _Writer(batch).run()
        storage.put(f"{batch.staging.folder}/{receipt.inventory.name}{RECEIPT}", msgspec.json.encode(receipt))
    return receipt


@contextmanager
def _within(batch: Batch) -> Iterator[None]:
    """A cluster's workers start in another folder, and relative paths are the names that the tables must hold."""
    is_relative = not (storage.is_remote(batch.source) or os.path.isabs(batch.source))  # noqa: PTH117
    if not is_relative:
        yield
        return
    with _ONE_FOLDER_AT_A_TIME, chdir(batch.working_folder):
        yield


class _Writer:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._reader = Reader(batch.source, Projection(checks=True), batch.reading)
        self._sources: dict[tuple[str, str], Source] = {}
        self._attempts: list[str] = []
        self._broken: list[Finding] = []
        self._redacted = 0
        self._background = ThreadPoolExecutor(1)
        self._writing: list[Future[None]] = []
        self._path = ""
        self._data: Buffer = b""

    def run(self) -> Receipt:
        batch = self._batch
        contents = storage.read_each([path for path, _, _ in batch.files])
        with self._background:
            inventory = [self._take(*file, data) for file, data in zip(batch.files, contents, strict=True)]
        for name, rows in self._reader.pools.items():
            self._finish(registry.named(name), rows)
        columns = ("path", "stamp", "hash", "state", "origin", "format")
        frame = pl.DataFrame(
            dict(zip(columns, zip(*inventory, strict=True), strict=True)), schema=dict.fromkeys(columns, pl.String)
        )
        sources = list(self._sources.values())
        file = batch.staging.add(frame)
        return Receipt(batch.source, batch.files[0][0], file, sources, self._attempts, self._broken, self._redacted)

    def _take(self, path: str, stamp: str, known: str | None, data: Buffer | SourceError) -> tuple[str | None, ...]:
        """Reads a file, and gives its row of the inventory."""
        if isinstance(data, SourceError):
            # With no stamp it is tried again, since the fault may pass.
            return self._refuse(path, None, data)
        digest = storage.content_hash(data)
        if digest == known:
            return path, stamp, digest, "same", None, None
        self._path, self._data = path, data
        try:
            # A large file is a batch by itself, so what it has drained can be dropped if it fails later.
            read = self._reader.read(path, data, self._drain if len(self._batch.files) == 1 else None)
        except SourceError as error:
            if len(self._batch.files) == 1:
                self._wait()
                self._sources.clear()
            return self._refuse(path, stamp, error)
        if read is None:
            return path, stamp, digest, "read", None, None
        format, rows = read
        self._wait()
        if not format.pooled:
            self._finish(format, rows)
        elif rows.findings:
            self._note(format, rows)
        return path, stamp, digest, "read", self._batch.source if format.pooled else path, format.name

    def _refuse(self, path: str, stamp: str | None, error: SourceError) -> tuple[str | None, ...]:
        if path == self._batch.source:
            raise error
        self._broken.append(unreadable(error))
        return path, stamp, None, "broken", None, None

    def _source(self, format: Format) -> Source:
        origin = self._batch.source if format.pooled else self._path
        if (origin, format.name) not in self._sources:
            self._sources[origin, format.name] = Source(
                origin=origin, kind="pool" if format.pooled else "file", header={}
            )
        return self._sources[origin, format.name]

    def _note(self, format: Format, rows: Rows) -> None:
        self._source(format).findings += [(rows.file, finding) for finding in rows.findings]
        rows.findings.clear()

    def _drain(self, format: Format, full: Rows) -> None:
        """Checking and compressing a part is mostly Polars' work, so it can go on while the next one is parsed."""
        self._wait()
        self._writing.append(self._background.submit(self._write_part, format, full))

    def _wait(self) -> None:
        while self._writing:
            self._writing.pop().result()

    def _finish(self, format: Format, rows: Rows) -> None:
        self._write_part(format, rows)
        self._redacted += rows.redacted
        if format.repeats == "attempts":
            self._attempts.append(self._path)

    def _write_part(self, format: Format, rows: Rows) -> None:
        source = self._source(format)
        frames = assemble(source.origin, format, rows)
        self._note(format, rows)
        # The settling of the source adds the models that its parts turn out to hold.
        source.header = frames.pop("sources").row(0, named=True) | {"models": list(rows.header.get("models", ()))}
        first = (self._batch.first_position if format.pooled else 1) + sum(part.cases for part in source.parts)
        if frames["cases"].height:
            frames["cases"] = frames["cases"].with_columns(pl.col("position") + first - 1)
            written = {table: self._batch.staging.add(frame) for table, frame in frames.items() if frame.height}
            source.parts.append(Part(first, _models(frames["results"]), written))
        storage.release(self._data)


@dataclass(frozen=True)
class Rewrite:
    """Parts to be made into one that starts at ``first_position``, each with the paths of its files.

    ``edits`` has, for a part's number and a table, the rows to drop or to give another key.
    """

    parts: list[tuple[Part, dict[str, str]]]
    edits: dict[tuple[int, str], pl.DataFrame]
    first_position: int
    name: str | None
    staging: Staging


def rewrite(order: Rewrite) -> Part:
    """Writes again only the tables that change."""
    (first, _), *others = order.parts
    part = Part(order.first_position, first.models, dict(first.files))
    edited = {table for _, table in order.edits}
    changing = TABLES[1:] if others or order.name else [table for table in TABLES if table in {"cases", *edited}]
    frames = {}
    for table in changing:
        if pieces := [_edited(order, n, table) for n, (each, _) in enumerate(order.parts) if table in each.files]:
            frames[table] = pl.concat(pieces)
    if others:
        frames = _by_file(frames)
    frames["cases"] = frames["cases"].with_columns(position=pl.int_range(pl.len()) + order.first_position)
    for table, frame in frames.items():
        named = frame.with_columns(source=pl.lit(order.name)) if order.name else frame
        part.files.pop(table, None)
        if frame.height:
            part.files[table] = order.staging.add(MODELS[table].validate(named))
    part.files = {table: part.files[table] for table in TABLES if table in part.files}
    part.models = _models(frames["results"]) if "results" in frames else part.models
    return part


def _edited(order: Rewrite, number: int, table: str) -> pl.DataFrame:
    frame = pl.read_parquet(bytes(storage.read(order.parts[number][1][table])))
    if (edits := order.edits.get((number, table))) is None:
        return frame
    changes = {key: pl.coalesce(f"new_{key}", key) for key in ("case_id", "attempt", "file") if key in frame.columns}
    return (
        frame.with_columns(row=pl.int_range(1, pl.len() + 1))
        .join(edits, on="row", how="left", maintain_order="left")
        .filter(pl.col("is_dropped").is_null() | ~pl.col("is_dropped"))
        .with_columns(**changes)
        .select(frame.columns)
    )


def _by_file(frames: dict[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """The order that reading all the files at once would give."""
    owners = frames["cases"].select("case_id", owner="file")
    return {
        table: frame.join(owners, on="case_id", maintain_order="left").sort("owner", maintain_order=True).drop("owner")
        for table, frame in frames.items()
    }


def _models(results: pl.DataFrame) -> list[str]:
    return results["model"].unique(maintain_order=True).to_list()
