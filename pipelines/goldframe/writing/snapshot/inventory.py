"""Tracks which files a snapshot has read, and so which it must read now. The lists live in DuckDB."""

import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import duckdb
import msgspec
import polars as pl

from goldframe.formats.assemble import ids_may_repeat
from goldframe.formats.registry import FORMATS
from goldframe.io import files, storage
from goldframe.loading.discovery import File as Found
from goldframe.loading.discovery import real
from goldframe.loading.snapshot.manifest import INVENTORY, File, Manifest
from goldframe.loading.snapshot.read import stored
from goldframe.sql.database import Database
from goldframe.sql.files import sql_beside
from goldframe.writing.snapshot.parts import RECEIPT, Receipt
from goldframe.writing.snapshot.staging import Staging

_sql = sql_beside(__file__)

MARKS = f"{INVENTORY}/marks.cache"

# Formats whose files hold many traces, each with an id that finds it again in another file.
LOG_FORMATS = [format.name for format in FORMATS if format.holds == "traces" and not ids_may_repeat(format.name)]

BATCH_FILES = 10_000
BATCH_BYTES = 1 << 26

# Hashing this little again is quick, and a small snapshot then holds nothing that depends on a clock.
_UNMARKED_FILES = 100
_UNMARKED_BYTES = 1 << 24
_CLOCK_TICK_NS = 2 * 10**9

Pending = list[tuple[str, str, str | None]]


class Origin(NamedTuple):
    """A source's hash, and the number of the given source that has its files: None when they are all gone."""

    hash: str
    named_by: int | None


class FileCounts(NamedTuple):
    """What became of the files. ``stale`` counts those that cannot be read now, and whose earlier rows stay."""

    files: int
    read: int
    replaced: int
    broken: int
    changed: int
    stale: int
    pruned: int


class Inventory:
    """The working tables of a run. A file that was read under other ``options`` is read again."""

    def __init__(self, database: Database, options: str) -> None:
        self.database, self._options = database, options
        self._began = time.time_ns()
        self._batches = 0
        self.pending_files = 0
        self._is_worth_marking = False
        database.run(_sql("start"))

    def insert(self, table: str, columns: str, paths: Sequence[str]) -> None:
        """Adds columns of Parquet files, on a disk or on S3, to a working table."""
        scan = self.database.scan("incoming", stored(paths))
        self.database.connection.execute(f"insert into {table} by name select {columns} from {scan}")

    def recall(self, folder: str, manifest: Manifest) -> None:
        self.insert("known", "*", [f"{folder}/{INVENTORY}/{manifest.files[INVENTORY].name}"])
        if storage.entry(f"{folder}/{MARKS}"):
            try:
                self.insert("marks", "mark", [f"{folder}/{MARKS}"])
            except (duckdb.Error, ValueError, OSError):
                return  # Without the cache every file is hashed, which is only slower.

    def add(self, source: int, place: str | None, found: Iterable[Found]) -> None:
        """Lists the files of a source. ``place`` stands for the folder that their paths start from."""
        found = iter(found)
        while chunk := [*islice(found, 20_000)]:
            paths, sizes, times = zip(*chunk, strict=True)
            self.database.register("incoming", pl.DataFrame({"path": paths, "size": sizes, "changed": times}))
            self.database.connection.execute("insert into listing select ?, ?, * from incoming", [source, place])

    def compare(self) -> None:
        """Finds the files that must be opened."""
        pending = self.database.run(_sql("pending"), options=self._options)
        ((self.pending_files, size),) = pending.fetchall()
        self._is_worth_marking = self.pending_files > _UNMARKED_FILES or size > _UNMARKED_BYTES

    def resume(self, staging: Staging) -> Sequence[Receipt]:
        """The batches that an interrupted run finished, and whose files are as they were."""
        sizes = {f"{staging.folder}/{name}": size for name, size, _ in storage.entries(staging.folder)}
        receipts = []
        for path in sorted(path for path in sizes if path.endswith(RECEIPT)):
            try:
                receipt = msgspec.json.decode(storage.read(path), type=Receipt)
            except msgspec.DecodeError:
                continue
            parts = [file for source in receipt.sources for part in source.parts for file in part.files.values()]
            spans = [file for source in receipt.sources for file in source.spans]
            if all(sizes.get(staging.path(file)) == file.bytes for file in (receipt.inventory, *parts, *spans)):
                receipts.append(receipt)
        if not receipts:
            return []
        self.record(staging, receipts)
        return [receipts[number] for (number,) in self.database.run(_sql("resume")).fetchall()]

    def batches(self) -> Iterator[tuple[int, Pending]]:
        """The pending files in order, with the number of their source. A large file is a batch by itself."""
        cursor = self.database.connection.cursor()
        cursor.execute("select source, size, path, stamp, hash from pending order by source, path")
        batch: Pending = []
        current = total = 0
        while rows := cursor.fetchmany(BATCH_FILES):
            for source, size, path, stamp, digest in rows:
                total += size
                if batch and (source != current or total > BATCH_BYTES or len(batch) == BATCH_FILES):
                    yield current, batch
                    batch, total = [], size
                current = source
                batch.append((path, stamp, digest))
        if batch:
            yield current, batch

    def record(self, staging: Staging, receipts: Sequence[Receipt]) -> None:
        for receipt in receipts:
            self.insert("opened", f"{self._batches} as batch, *", [staging.path(receipt.inventory)])
            self._batches += 1

    def misplaced(self) -> str | None:
        """A changed file whose path was read from another folder before, and so may be another file."""
        return next((path for (path,) in self.database.run(_sql("misplaced")).fetchall()), None)

    def update(self, prune: bool, locate: Callable[[str], str]) -> FileCounts:
        """Takes in what the batches read, and counts the files by what became of them."""
        rows = groupby(iter(self.database.run(_sql("gone")).fetchone, None), itemgetter(0))
        copied = [path for path, pairs in rows if _is_still_there(locate(path), [locate(p) for _, p in pairs if p])]
        self.database.connection.execute("insert into copied select unnest($paths::varchar[])", {"paths": copied})
        (counts,) = self.database.rows(_sql("replaced"), prune=prune, options=self._options, log_formats=LOG_FORMATS)
        return FileCounts(**counts)

    def kept(self) -> int:
        """The number of files that are not among the sources, and whose rows stay."""
        query = "select count(*) from known anti join listing using (path)"
        return int(self.database.connection.execute(query).fetchall()[0][0])

    def barren_sources(self) -> list[int]:
        return [number for (number,) in self.database.run(_sql("barren")).fetchall()]

    def losing_rows(self) -> set[tuple[str, str]]:
        """The origin and format of each source that holds rows of a replaced file."""
        return set(self.database.connection.execute("select distinct origin, format from replaced").fetchall())

    def replaced(self, paths: Iterable[str | None]) -> set[str]:
        """Those of the paths whose rows go."""
        query = "select path from replaced where path in (select unnest($paths::varchar[]))"
        return {path for (path,) in self.database.connection.execute(query, {"paths": [*paths]}).fetchall()}

    def origins(self) -> dict[tuple[str, str], Origin]:
        """Each source that still has a file, by its origin and format."""
        return {
            (origin, format): Origin(only if count == 1 else files.content_hash(total.encode()), named_by)
            for origin, format, count, only, total, named_by in self.database.run(_sql("origins")).fetchall()
        }

    def stage(self, staging: Staging) -> tuple[File, File | None]:
        """Writes the inventory, and the marks if they would spare the next run much."""
        with tempfile.TemporaryDirectory(prefix="goldframe-") as scratch:
            paths = {name: str(Path(scratch, name)) for name in ("inventory", "marks")}
            marking = {"with_marks": self._is_worth_marking, "settled_before": self._began - _CLOCK_TICK_NS}
            ((rows,),) = self.database.run(_sql("inventory"), **paths, **marking, salt=staging.salt).fetchall()
            inventory = staging.add_bytes(storage.read(paths["inventory"]), rows)
            return inventory, staging.add_bytes(storage.read(paths["marks"]), 0) if self._is_worth_marking else None


def _is_still_there(path: str, namesakes: Iterable[str]) -> bool:
    """Tells a file with a copy, such as yesterday's equal report, from one that was renamed or is spelt otherwise."""
    return storage.entry(path) is not None and real(path) not in map(real, namesakes)
