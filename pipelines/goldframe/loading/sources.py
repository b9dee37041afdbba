"""Loads files, folders, globs and snapshots into the five tables."""

import logging
import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from goldframe.errors import OutputError, SourceError, UsageError
from goldframe.io import files, jsontext, progress
from goldframe.io.paths import StrPath
from goldframe.io.text import counted
from goldframe.io.workers import LARGE_FILE, MANY_FILES, Workers
from goldframe.loading import discovery
from goldframe.loading.snapshot.manifest import is_snapshot
from goldframe.loading.snapshot.read import open_snapshot
from goldframe.model.findings import Finding
from goldframe.model.options import Reading, Sources, listed
from goldframe.model.projection import EVERYTHING, Projection
from goldframe.model.tables import Tables

if TYPE_CHECKING:
    from goldframe.formats.assemble import Frames

log = logging.getLogger(__name__)

_BATCHES = 32
_FILES_PER_BATCH = 1000

_remembered: ContextVar[tuple[Collection[str], dict[object, Tables]] | None] = ContextVar("remembered", default=None)


@dataclass(frozen=True)
class _Unchecked:
    """The frames of some sources, which wait to be checked together."""

    frames: list["Frames"]
    findings: list[Finding]


def load(*sources: StrPath, **reading: Unpack[Reading]) -> Tables:
    """Reads files, folders, globs and snapshots, in any readable format, into the five tables."""
    return read(sources, EVERYTHING, reading)


def read(sources: Sources, projection: Projection, reading: Reading) -> Tables:
    """Reads what an operation needs. An unreadable record stops it, unless ``rejects`` names a file for those."""
    tables = read_leniently(sources, projection, reading)
    set_aside([finding for finding in tables.findings if finding.unreadable], sources, reading)
    return tables


def set_aside(unreadable: Sequence[Finding], sources: Sources, reading: Reading) -> None:
    """Lists the records in the ``rejects`` file, or raises if there is none."""
    if rejects := reading.get("rejects"):
        files.refuse_input(rejects, listed(sources))
        if Path(rejects).is_file() and bytes(files.read_bytes(rejects)[:12]) not in (b"", b'{"severity":'):
            raise OutputError(f"{rejects} already exists, and is no list of rejects. Give --rejects another file.")
        files.write(rejects, jsontext.encode_lines(list(map(asdict, unreadable))))
        log.info("Set aside %s, listed in %s.", counted(len(unreadable), "unreadable record"), rejects)
    elif unreadable:
        more = f" {len(unreadable) - 1} more like it." if len(unreadable) > 1 else ""
        raise SourceError(f"{unreadable[0]}{more} Fix the source, or pass --rejects FILE to go on without it.")


def read_leniently(sources: Sources, projection: Projection, reading: Reading) -> Tables:
    """Reads what can be read, and leaves the rest in ``findings``. A file that two sources name is read once."""
    check_options(reading)
    names = discovery.names_of(sources)
    with Workers() as workers:
        found = list(_read_each(names, projection, reading, workers))
    loaded: list[Tables] = []
    for is_checked, group in groupby(found, lambda each: isinstance(each, Tables)):
        run: list[Any] = list(group)
        loaded += run if is_checked else [_checked(run)]
    tables = Tables.union(loaded)
    refuse_repeated_names(header.source for header in tables.headers)
    return tables


def _read_each(
    names: list[str], projection: Projection, reading: Reading, workers: Workers
) -> Iterator[Tables | _Unchecked]:
    seen: set[str] = set()
    for source in names:
        if is_snapshot(source):
            yield open_snapshot(source, reading)
            continue
        found = discovery.walk(source, skipping=rejects_of(reading), on_many=workers.start)
        if new := sorted(file for file in found if file[0] not in seen):
            seen.update(path for path, _, _ in new)
            yield _read_source(source, new, projection, reading, workers)


def check_options(reading: Reading) -> None:
    if unknown := reading.keys() - Reading.__annotations__.keys():
        raise UsageError(f"Unknown option: {', '.join(sorted(unknown))}.")


def rejects_of(reading: Reading) -> list[str]:
    """The ``rejects`` file, which is no source even if it lies among them."""
    return listed(reading.get("rejects") or ())


def refuse_repeated_names(names: Iterable[str]) -> None:
    """Every join goes by ``source``, so two of one name would mix their rows."""
    for name, count in Counter(names).items():
        if count > 1:
            raise SourceError(
                f"Two of the sources are called {name}: a snapshot keeps the names of what it was made from. "
                "Leave one of them out."
            )


@contextmanager
def remembering(shared: Collection[str]) -> Iterator[None]:
    """Within this, a source whose real path is in ``shared`` is read once, whole, until its files change."""
    token = _remembered.set((shared, {}))
    try:
        yield
    finally:
        _remembered.reset(token)


def find_files(source: str) -> list[str]:
    """The files of a source, in a fixed order."""
    return sorted(path for path, _, _ in discovery.walk(source))


def _read_source(
    source: str, found: list[discovery.File], projection: Projection, reading: Reading, workers: Workers
) -> Tables | _Unchecked:
    paths = [path for path, _, _ in found]
    if any(size > LARGE_FILE and path.endswith(".json") for path, size, _ in found):
        workers.start()
    shared, remembered = _remembered.get() or ((), {})
    if os.path.realpath(source) not in shared or Path(source).is_fifo():
        return _read_files(source, paths, projection, reading, workers)
    key = (source, tuple(found), repr(sorted((name, value) for name, value in reading.items() if value)))
    if key not in remembered:
        remembered[key] = _checked([_read_files(source, paths, replace(EVERYTHING, checks=True), reading, workers)])
    return remembered[key]


def read_files(source: str, paths: Sequence[str], projection: Projection, reading: Reading) -> Tables:
    """Reads the files of one source. Where there are several, one that cannot be read becomes a finding."""
    with Workers() as workers:
        if len(paths) >= MANY_FILES:
            workers.start()
        return _checked([_read_files(source, list(paths), projection, reading, workers)])


def _read_files(
    source: str, paths: list[str], projection: Projection, reading: Reading, workers: Workers
) -> _Unchecked:
    from goldframe.loading import batches

    size = min(len(paths) // _BATCHES + 1, _FILES_PER_BATCH)
    shares = [paths[start : start + size] for start in range(0, len(paths), size)]
    with progress.track(f"Reading {source}", len(paths)) as advance:
        loads = workers.map(
            partial(batches.load_batch, source, projection, reading), shares, lambda done: advance(len(done))
        )
    broken = [finding for loaded in loads for finding in loaded.broken]
    assembled = batches.assembled(source, loads)
    if not (assembled or broken):
        raise discovery.nothing_in(source)
    return _Unchecked([frames for frames, _ in assembled], [*broken, *chain.from_iterable(own for _, own in assembled)])


def _checked(run: list[_Unchecked]) -> Tables:
    from goldframe.formats.assemble import checked

    frames = [frames for each in run for frames in each.frames]
    findings = [finding for each in run for finding in each.findings]
    if not frames:
        raise SourceError(str(findings[0]))
    refuse_repeated_names(each["sources"]["source"].item() for each in frames)
    return Tables.of(checked(frames), findings)
