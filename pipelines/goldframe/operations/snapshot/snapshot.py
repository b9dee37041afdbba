"""The ``snapshot`` operation."""

import datetime
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Unpack

from goldframe.errors import OutputError, UsageError
from goldframe.io import dependencies, storage
from goldframe.io.text import counted
from goldframe.io.workers import Cluster, Workers
from goldframe.loading import discovery
from goldframe.loading.discovery import Days
from goldframe.loading.snapshot.manifest import NAME, is_snapshot
from goldframe.loading.sources import check_options, rejects_of
from goldframe.model.options import Destination, Reading, Sources
from goldframe.model.outcome import Block, Line, Outcome


@dataclass(frozen=True)
class Snapshot(Outcome):
    """The counts are of files. ``kept`` are those that are gone or outside the days, and whose rows stay."""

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


def snapshot(
    sources: Sources,
    output: Destination,
    *,
    since: str | None = None,
    until: str | None = None,
    prune: bool = False,
    scheduler: str | None = None,
    force: bool = False,
    **reading: Unpack[Reading],
) -> Snapshot:
    """Writes the sources' tables as Parquet, or brings a snapshot up to date by reading only new and changed files.

    ``since`` and ``until`` are the first and last day to read, by the date in each file's path.
    ``scheduler`` is the address of a Dask scheduler, whose workers must reach the sources and the output.
    """
    check_options(reading)
    names, days = discovery.names_of(sources), _days(since, until)
    if not os.fspath(output):
        raise UsageError("The output is blank. Name a folder.")
    shown = storage.normalised(os.fspath(output))
    folder = discovery.real(shown)
    for name in names:
        if Path(discovery.real(name)).is_relative_to(folder):
            raise OutputError(f"{name} is a source, and lies in the output {shown}. Choose another output.")
    with Cluster(scheduler) if scheduler else Workers("goldframe.writing.snapshot.parts") as workers:
        listings = {name: _listing(name, days, folder, reading, workers) for name in names}

        from goldframe.operations.snapshot.update import update

        counts = update(folder, listings, workers, reading, prune=prune, force=force)
    dependencies.wrote(f"{shown}/{NAME}")
    return Snapshot(shown, **counts)


def _listing(
    source: str, days: Days | None, folder: str, reading: Reading, workers: Workers
) -> Iterator[discovery.File] | None:
    """None for a snapshot. The listing is begun here, so that a wrong path is named before anything is written."""
    if is_snapshot(source):
        return None
    found = discovery.walk(source, days, [folder, *rejects_of(reading)], workers.start)
    return chain([next(found)], found)


def _days(since: str | None, until: str | None) -> Days | None:
    given = {}
    for option, text in (("since", since), ("until", until)):
        if text is not None:
            try:
                given[option] = datetime.date.fromisoformat(str(text)).isoformat()
            except ValueError:
                raise UsageError(f"--{option} is '{text}'. Give a day, as in 2026-06-09.") from None
    days = Days(**given)
    if days.since > days.until:
        raise UsageError(f"--since {since} is after --until {until}. Swap them.")
    return days if given else None
