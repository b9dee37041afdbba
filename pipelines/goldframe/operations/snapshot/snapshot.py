"""Stores the tables of some sources as Parquet, and keeps them up to date."""

import datetime
import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Unpack

from goldframe.errors import OutputError, UsageError
from goldframe.io import dependencies, storage
from goldframe.io.paths import RelativePath, StrPath, as_given
from goldframe.io.workers import Cluster, Workers
from goldframe.loading import discovery
from goldframe.loading.discovery import Days
from goldframe.loading.snapshot.manifest import NAME, is_snapshot
from goldframe.loading.sources import check_options, read_leniently, rejects_of
from goldframe.model.options import Destination, Reading, Sources, each_source, is_in_memory, paths_of
from goldframe.model.projection import Projection
from goldframe.operations.snapshot.request import Request, Snapshot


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
    """Stores the sources' tables as Parquet, or brings a snapshot up to date by reading only new and changed files.

    Args:
        sources: Files, folders, globs or snapshots, on a disk or on S3; or frames, ``Tables`` or outcomes.
        output: A folder or an ``s3://`` prefix.
        since: The first day to read, as in ``"2026-06-09"``, by the date in each file's path.
        until: The last day to read.
        prune: Drop the rows of files that are gone, outside those days, or not among the sources.
        scheduler: The address of a Dask scheduler, whose workers must reach the sources and the output.
        force: Write into a folder that holds other files or a damaged snapshot, and replace the rows of another
            source that has the same name.
        **reading: How to read the sources, as for ``load``.

    Returns:
        The snapshot's row counts, and what became of the files.

    Raises:
        SourceError: A source is missing, or has a record that cannot be read and ``rejects`` is not given.
        OutputError: The output cannot be written, or writing it would lose rows or files.
    """
    check_options(reading)
    if not (given := each_source(sources)):
        raise discovery.no_source()
    paths, days = list(dict.fromkeys(map(discovery.normalised, paths_of(given)))), _days(since, until)
    if not as_given(output):
        raise UsageError("The output is blank. Name a folder.")
    shown = storage.normalised(os.fspath(output))
    folder = discovery.real(shown)
    for path in paths:
        if Path(discovery.real(os.fspath(path))).is_relative_to(folder):
            raise OutputError(f"{path} is a source, and lies in the output {shown}. Choose another output.")
    in_memory = list(filter(is_in_memory, given))
    tables = read_leniently(in_memory, Projection(checks=True), reading) if in_memory else None
    snapshots = [path for path in paths if is_snapshot(os.fspath(path))]
    with Cluster(scheduler) if scheduler else Workers("goldframe.writing.snapshot.parts") as workers:
        listings = {
            _anchored(path) if scheduler else path: _listing(path, days, folder, reading, workers)
            for path in paths
            if path not in snapshots
        }

        from goldframe.operations.snapshot.update import update

        outcome = update(Request(shown, folder, listings, snapshots, tables, workers, reading, prune, force))
    dependencies.wrote(f"{shown}/{NAME}")
    return outcome


def _anchored(path: StrPath) -> RelativePath:
    """The same path for a cluster's workers, which start in another folder."""
    return RelativePath(discovery.real(discovery.located(path, os.curdir)), as_given(path))


def _listing(
    source: StrPath, days: Days | None, folder: str, reading: Reading, workers: Workers
) -> Iterator[discovery.File]:
    """Begins to list a source, so that a wrong path is named before anything is written."""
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
