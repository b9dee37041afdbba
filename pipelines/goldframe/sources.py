"""Loads files, folders and globs into the five tables."""

import glob
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, replace
from pathlib import Path, PurePath
from typing import Unpack

from goldframe import files, jsontext, progress
from goldframe.errors import SourceError, UsageError
from goldframe.findings import Finding
from goldframe.need import EVERYTHING, Need
from goldframe.options import Reading, Sources, StrPath, listed
from goldframe.outcome import counted
from goldframe.tables import Tables

log = logging.getLogger(__name__)

_remembered: ContextVar[dict[object, Tables] | None] = ContextVar("remembered", default=None)


def load(*sources: StrPath, **reading: Unpack[Reading]) -> Tables:
    """Reads files, folders, globs and snapshots, in any readable format, into the five tables."""
    return read(sources, EVERYTHING, reading)


def read(sources: Sources, need: Need, reading: Reading) -> Tables:
    """Reads what an operation needs. An unreadable record stops it, unless ``rejects`` names a file for those."""
    tables = read_leniently(sources, need, reading)
    unreadable = [finding for finding in tables.findings if finding.unreadable]
    if rejects := reading.get("rejects"):
        files.refuse_input(rejects, listed(sources))
        files.write(rejects, jsontext.encode_lines(list(map(asdict, unreadable))))
        log.info("Set aside %s, listed in %s.", counted(len(unreadable), "unreadable record"), rejects)
    elif unreadable:
        more = f" {len(unreadable) - 1} more like it." if len(unreadable) > 1 else ""
        raise SourceError(f"{unreadable[0]}{more} Fix the source, or pass --rejects FILE to go on without it.")
    return tables


def read_leniently(sources: Sources, need: Need, reading: Reading) -> Tables:
    """Reads what can be read, and leaves the rest in ``findings``."""
    if unknown := reading.keys() - Reading.__annotations__.keys():
        raise UsageError(f"Unknown option: {', '.join(sorted(unknown))}.")
    names = dict.fromkeys(PurePath(os.path.normpath(source)).as_posix() for source in listed(sources))
    if not names:
        raise UsageError("No source was given. Name a file, a folder, a glob or a snapshot.")
    return Tables.union([_read_source(name, need, reading) for name in names])


@contextmanager
def remembering() -> Iterator[None]:
    """Within this, a source is read once, whole, for as long as its files stay as they are."""
    token = _remembered.set({})
    try:
        yield
    finally:
        _remembered.reset(token)


def find_files(source: str) -> list[str]:
    """The files of a source, in a fixed order."""
    if Path(source).is_dir():
        from goldframe.formats.registry import FORMATS

        suffixes = tuple({suffix for format in FORMATS for suffix in format.suffixes})
        found = glob.glob(f"{glob.escape(source)}/**", recursive=True)  # noqa: PTH207
        found = [path for path in found if path.lower().endswith(suffixes)]
    elif not Path(source).exists() and glob.has_magic(source):
        found = glob.glob(source, recursive=True)  # noqa: PTH207
    else:
        return [source]
    if not (found := sorted(filter(os.path.isfile, found))):
        raise SourceError(f"{source} holds no file that goldframe reads. Check the path.")
    return found


def _read_source(source: str, need: Need, reading: Reading) -> Tables:
    paths = find_files(source)
    remembered = _remembered.get()
    if remembered is None or not all(map(os.path.isfile, paths)):
        return read_files(source, paths, need, reading)
    states = tuple(
        (path, state.st_ino, state.st_size, state.st_mtime_ns) for path in paths for state in [Path(path).stat()]
    )
    key = (source, states, repr(sorted((name, value) for name, value in reading.items() if value)))
    if key not in remembered:
        remembered[key] = read_files(source, paths, replace(EVERYTHING, checks=True), reading)
    return remembered[key]


def read_files(source: str, paths: Sequence[str], need: Need, reading: Reading) -> Tables:
    """Reads the files of one source. Where there are several, one that cannot be read becomes a finding."""
    from goldframe.formats import registry
    from goldframe.formats.assemble import assemble
    from goldframe.formats.base import Format
    from goldframe.formats.document import Document
    from goldframe.formats.rows import Rows

    forced = registry.named(name) if (name := reading.get("from_")) else None
    groups: dict[tuple[str, Format], Rows] = {}
    broken: list[Finding] = []
    with progress.track(f"Reading {source}", len(paths)) as advance:
        for path in paths:
            try:
                document = Document(path, encoding=reading.get("encoding"))
                format = forced or registry.recognise(document)
                key = (source if format.pooled else path, format)
                rows = groups.get(key) or Rows(need, reading)
                rows.file = path if format.pooled else None
                format.read(document, rows)
                groups[key] = rows
            except SourceError as error:
                if path == source:
                    raise
                broken.append(Finding("error", "unreadable", "", str(error), unreadable=True))
            advance(1)
    if not groups:
        raise SourceError(str(broken[0]))
    loaded = [Tables.of(assemble(name, format, rows), rows.findings) for (name, format), rows in groups.items()]
    tables = Tables.union(loaded)
    return replace(tables, findings=[*broken, *tables.findings])
