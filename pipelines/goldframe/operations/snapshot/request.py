"""What a run of ``snapshot`` is asked to do, and what it reports."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from goldframe.io import storage
from goldframe.io.paths import StrPath, as_given
from goldframe.io.text import counted
from goldframe.io.workers import Workers
from goldframe.loading import discovery
from goldframe.loading.snapshot.manifest import digest
from goldframe.model.options import Reading
from goldframe.model.outcome import Block, Line, Outcome
from goldframe.model.tables import Tables


@dataclass(frozen=True)
class Request:
    """The arguments of a run.

    Attributes:
        output: The snapshot's folder as the user named it.
        folder: Its real path.
        listings: The files of each source that is a file, a folder or a glob.
        snapshots: The sources that are snapshots themselves.
        tables: The sources that are in memory.
    """

    output: str
    folder: str
    listings: Mapping[StrPath, Iterable[discovery.File]]
    snapshots: Sequence[StrPath]
    tables: Tables | None
    workers: Workers
    reading: Reading
    prune: bool
    force: bool

    def locate(self, name: str) -> str:
        """The path that opens a file which the snapshot knows by ``name``."""
        return discovery.located(next(iter(self.listings), ""), name)

    def place_of(self, source: StrPath) -> str | None:
        """Stands for the folder that a relative path starts from, as seen from the snapshot."""
        if storage.is_remote(name := as_given(source)) or os.path.isabs(name):  # noqa: PTH117
            return None
        base = discovery.real(discovery.located(source, os.curdir))
        with suppress(ValueError):  # On Windows they may be on two drives.
            base = base if storage.is_remote(self.folder) else os.path.relpath(base, self.folder)
        return digest(base)


@dataclass(frozen=True)
class Snapshot(Outcome):
    """What a run of ``snapshot`` did.

    Attributes:
        output: The snapshot's folder.
        rows: The number of rows that it now holds in each table.
        sources: The number of its sources.
        new: The number of files that were read for the first time.
        changed: The number that were read again.
        unchanged: The number that needed no reading.
        kept: The number that are gone or outside the days, and whose rows stay.
        pruned: The number whose rows were dropped.
        rejected: The number that could not be read.
        resumed: The number of batches that an interrupted run had finished.
    """

    output: str
    rows: dict[str, int]
    sources: int
    new: int
    changed: int
    unchanged: int
    kept: int
    pruned: int
    rejected: int
    resumed: int

    def describe(self) -> Iterator[Block]:
        rows = ", ".join(f"{count} {table}" for table, count in self.rows.items() if table != "sources")
        yield Line(f"Snapshot {self.output}: {counted(self.sources, 'source')}; rows: {rows}.", "good")
        yield Line(f"Files: {self.new} new, {self.changed} changed, {self.unchanged} unchanged.")
        if self.resumed:
            yield Line(f"Went on from {counted(self.resumed, 'finished batch', 'finished batches')} of an earlier run.")
        if self.kept:
            yield Line(
                f"Kept the rows of {counted(self.kept, 'file')} no longer among the sources; --prune drops them."
            )
        if self.pruned:
            yield Line(f"Pruned the rows of {counted(self.pruned, 'file')}.")
        if self.rejected:
            yield Line(f"Left out {counted(self.rejected, 'unreadable file')}.", "warning")
