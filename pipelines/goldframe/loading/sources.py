"""Loads files, folders, globs, snapshots and frames into the five tables."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from goldframe.errors import SourceError, UsageError
from goldframe.io import compression, files, jsontext, progress
from goldframe.io.files import Buffer
from goldframe.io.paths import StrPath, as_given
from goldframe.io.text import counted
from goldframe.io.workers import LARGE_FILE, Workers
from goldframe.loading import discovery
from goldframe.loading.snapshot.manifest import is_snapshot
from goldframe.loading.snapshot.read import open_snapshot
from goldframe.model.findings import Finding
from goldframe.model.identity import numbered
from goldframe.model.options import FRAME_NAME, Reading, Source, Sources, each_source, listed, tables_of
from goldframe.model.projection import EVERYTHING, Projection
from goldframe.model.tables import Tables
from goldframe.sql.parts import Spool

if TYPE_CHECKING:
    from goldframe.formats.document import Document
    from goldframe.loading.batches import Loaded, SmallSource

log = logging.getLogger(__name__)

_BATCHES = 32
_FILES_PER_BATCH = 1000
# A larger file is read in this process, where its batches can be spooled. A helper would have to hold it whole.
_SPOOLED_BYTES = 1 << 25
_USUAL_EXPANSION = 8

_remembered: ContextVar[tuple[Collection[str], dict[object, Tables]] | None] = ContextVar("remembered", default=None)


def load(*sources: Source, **reading: Unpack[Reading]) -> Tables:
    """Reads sources of any readable format into the five tables.

    Args:
        *sources: Files, folders, globs or snapshots; Polars, pandas or Arrow frames or lists of dicts, which are read
            as table files are; ``Tables``; or outcomes that have ``tables``.
        **reading: How to read them, such as ``map=["input=question"]``, ``from_="csv"`` or ``rejects="bad.jsonl"``.

    Returns:
        The tables ``sources``, ``cases``, ``expected``, ``results`` and ``scores``.

    Raises:
        SourceError: A source is missing, or has a record that cannot be read and ``rejects`` is not given.
    """
    return read([each for source in sources for each in each_source(source)], EVERYTHING, reading)


def read(sources: Sources, projection: Projection, reading: Reading) -> Tables:
    """Reads what an operation needs. An unreadable record stops it, unless ``rejects`` names a file for those."""
    tables = read_leniently(sources, projection, reading)
    set_aside([finding for finding in tables.findings if finding.unreadable], sources, reading)
    return _settled(tables)


def read_in_stages(path: StrPath, projection: Projection, reading: Reading) -> tuple[Tables, Callable[[], Tables]]:
    """Reads a file as ``read`` does, and also returns a function that reads every column of the same bytes."""
    check_options(reading)
    source = discovery.normalised(path)
    stage = partial(_read_content, source, files.read_bytes(source), reading)
    return stage(projection, is_first=True), partial(stage, EVERYTHING, is_first=False)


def _read_content(source: StrPath, content: Buffer, reading: Reading, projection: Projection, is_first: bool) -> Tables:
    with Workers() as workers:
        loader = _Loader(projection, reading, workers)
        loader.add_content(source, content)
    tables = loader.tables()
    if is_first:
        set_aside([finding for finding in tables.findings if finding.unreadable], source, reading)
    return _settled(tables)


def _settled(tables: Tables) -> Tables:
    """Marks the unreadable records as dealt with, so that they stop no later operation that is given the tables."""
    return replace(tables, findings=[replace(finding, unreadable=False) for finding in tables.findings])


def set_aside(unreadable: Sequence[Finding], sources: Sources, reading: Reading) -> None:
    """Lists the records in the ``rejects`` file, or raises if there is none."""
    if rejects := reading.get("rejects"):
        lines = jsontext.encode_lines(list(map(asdict, unreadable)))
        files.write_output(rejects, lines, inputs=listed(sources), kind="rejects")
        log.info("Set aside %s, listed in %s.", counted(len(unreadable), "unreadable record"), rejects)
    elif unreadable:
        more = f" {len(unreadable) - 1} more like it." if len(unreadable) > 1 else ""
        raise SourceError(f"{unreadable[0]}{more} Fix the source, or pass --rejects FILE to go on without it.")


def read_leniently(sources: Sources, projection: Projection, reading: Reading, spool: Spool | None = None) -> Tables:
    """Reads what can be read, and leaves the rest in ``findings``. A file that two sources name is read once.

    Reads that are given one ``spool`` share its allowance of memory.
    """
    check_options(reading)
    if not (given := each_source(sources)):
        raise discovery.no_source()
    with Workers() as workers:
        loader = _Loader(projection, reading, workers, spool)
        for source in given:
            loader.add(source)
    return loader.tables()


def read_document(document: "Document", projection: Projection, reading: Reading) -> Tables:
    """Reads a file's content that is in memory. What cannot be read is left in ``findings``."""
    with Workers() as workers:
        loader = _Loader(projection, reading, workers)
        loader.add_document(document)
    return loader.tables()


class _Loader:
    """Reads the sources of one operation, and puts them together in the order given."""

    def __init__(self, projection: Projection, reading: Reading, workers: Workers, spool: Spool | None = None) -> None:
        self._projection, self._reading, self._workers = projection, reading, workers
        self._spool = spool or Spool()
        self._found: list[Tables | SmallSource] = []
        self._broken: list[Finding] = []
        self._files: dict[str, None] = {}

    def add(self, source: Source) -> None:
        if isinstance(source, str | os.PathLike):
            self._add_path(discovery.normalised(source))
        elif tables := tables_of(source):
            names = [header.source for header in tables.headers]
            changed = {old: new for old, new in zip(names, self._unused(names), strict=True) if old != new}
            self._found.append(_with_patterns_redacted(tables.renamed(changed) if changed else tables, self._reading))
        else:
            from goldframe.loading.frames import as_document

            self.add_document(as_document(source, *self._unused([FRAME_NAME])))

    def add_content(self, source: StrPath, content: Buffer) -> None:
        from goldframe.loading.batches import load_batch

        name = as_given(source)
        self._files[os.fspath(source)] = None
        self._take(name, [load_batch(source, self._projection, self._reading, [name], self._spool, [content])])

    def add_document(self, document: "Document") -> None:
        from goldframe.loading.batches import load_document

        self._take(document.name, [load_document(document, self._projection, self._reading, self._spool)])

    def tables(self) -> Tables:
        if not self._found:
            raise SourceError(str(self._redacted(self._broken)[0]))
        refuse_repeated_names(self._names())
        loaded: list[Tables] = []
        for is_checked, group in groupby(self._found, lambda each: isinstance(each, Tables)):
            run: list[Any] = list(group)
            if not is_checked:
                from goldframe.loading.batches import checked_together

                run = [checked_together(run)]
            loaded += run
        tables = Tables.union(loaded)
        findings = self._redacted([*self._broken, *tables.findings])
        return replace(tables, findings=findings, files=[*tables.files, *self._files])

    def _redacted(self, findings: list[Finding]) -> list[Finding]:
        if not findings:
            return findings
        from goldframe.model.secrets import redact_finding

        return [redact_finding(finding, self._reading) for finding in findings]

    def _names(self) -> Iterator[str]:
        for each in self._found:
            yield from (header.source for header in each.headers) if isinstance(each, Tables) else [each.name]

    def _unused(self, names: list[str]) -> list[str]:
        """Numbers the names that are taken. Frames have no names of their own, and two may be parts of one file."""
        if set(taken := list(self._names())).isdisjoint(names):
            return names
        import polars as pl

        return numbered(pl.Series([*taken, *names])).tail(len(names)).to_list()

    def _add_path(self, source: StrPath) -> None:
        location = os.fspath(source)
        if is_snapshot(location):
            if location not in self._files:
                self._files[location] = None
                self._found.append(open_snapshot(location, self._reading))
            return
        found = discovery.walk(source, skipping=rejects_of(self._reading), on_many=self._workers.start)
        if not (new := sorted(file for file in found if discovery.located(source, file[0]) not in self._files)):
            return
        self._files.update(dict.fromkeys(discovery.located(source, name) for name, _, _ in new))
        shared, remembered = _remembered.get() or ((), {})
        if os.path.realpath(source) not in shared or Path(source).is_fifo():
            self._read_files(source, new)
            return
        key = (source, tuple(new), repr(sorted((name, value) for name, value in self._reading.items() if value)))
        if key not in remembered:
            whole = _Loader(replace(EVERYTHING, checks=True), self._reading, self._workers)
            whole._read_files(source, new)
            remembered[key] = whole.tables()
        self._found.append(remembered[key])

    def _read_files(self, source: StrPath, found: list[discovery.File]) -> None:
        from goldframe.loading import batches

        if any(size > LARGE_FILE and path.endswith(".json") for path, size, _ in found):
            self._workers.start()
        load = partial(batches.load_batch, source, self._projection, self._reading)
        size = min(len(found) // _BATCHES + 1, _FILES_PER_BATCH)
        loads = []
        with progress.track(f"Reading {as_given(source)}", len(found)) as advance:
            for is_spooled, group in groupby(found, lambda file: len(found) == 1 or _is_large(file)):
                paths = [path for path, _, _ in group]
                if is_spooled:
                    loads.append(load(paths, self._spool))
                    advance(len(paths))
                else:
                    shares = [paths[start : start + size] for start in range(0, len(paths), size)]
                    loads += self._workers.map(load, shares, lambda done: advance(len(done)))
        self._take(as_given(source), loads)

    def _take(self, name: str, loads: "list[Loaded]") -> None:
        from goldframe.loading import batches

        broken = [finding for loaded in loads for finding in loaded.broken]
        assembled = batches.assembled(name, loads)
        if not (assembled or broken):
            raise discovery.nothing_in(name)
        self._found += assembled
        self._broken += broken


def _with_patterns_redacted(tables: Tables, reading: Reading) -> Tables:
    """Applies ``redact`` to tables that were read before, when only the usual secrets were removed."""
    if not reading.get("redact"):
        return tables
    from goldframe.model.secrets import redact_tables

    return redact_tables(tables, reading)


def _is_large(file: discovery.File) -> bool:
    path, size, _ = file
    is_packed = compression.is_compressed(path) or path.endswith(".parquet")
    return size * (_USUAL_EXPANSION if is_packed else 1) > _SPOOLED_BYTES


def check_options(reading: Reading) -> None:
    if unknown := reading.keys() - Reading.__annotations__.keys():
        raise UsageError(f"Unknown option: {', '.join(sorted(unknown))}.")


def rejects_of(reading: Reading) -> list[str]:
    """Returns the ``rejects`` file, which is no source even if it lies among them."""
    return listed(reading.get("rejects") or ())


def refuse_repeated_names(names: Iterable[str]) -> None:
    """Raises if two sources share a name. Every join goes by ``source``, so their rows would mix."""
    for name, count in Counter(names).items():
        if count > 1:
            raise SourceError(
                f"Two of the sources are called {name}: a snapshot or an outcome keeps the names of what it was made "
                "from. Leave one of them out."
            )


@contextmanager
def remembering(shared: Collection[str]) -> Iterator[None]:
    """Within this, a source whose real path is in ``shared`` is read once, whole, until its files change."""
    token = _remembered.set((shared, {}))
    try:
        yield
    finally:
        _remembered.reset(token)


def find_files(source: StrPath) -> list[str]:
    """Returns the files of a source, in a fixed order, as paths that can be opened."""
    return sorted(discovery.located(source, name) for name, _, _ in discovery.walk(source))
