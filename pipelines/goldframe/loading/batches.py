"""Reads some of a source's files, in whichever process they were handed to."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import PurePath

from goldframe.errors import SourceError
from goldframe.formats import registry
from goldframe.formats.assemble import Assembly, Frames, frames_of, join_and_validate
from goldframe.formats.base import Format
from goldframe.formats.document import Document
from goldframe.formats.rows import PART_CASES, Rows
from goldframe.io import compression, storage
from goldframe.io.files import Buffer
from goldframe.io.jsontext import MAX_DEPTH
from goldframe.io.paths import StrPath, as_given
from goldframe.io.redaction import announce
from goldframe.loading.discovery import located
from goldframe.model.findings import Finding
from goldframe.model.options import Reading
from goldframe.model.projection import Projection
from goldframe.model.tables import Tables
from goldframe.sql.parts import Spool

Drain = Callable[[Format, Rows], None]

# Pandera takes as long to start on a batch as to check this many narrow rows. Wide rows are bounded by their bytes.
_SPOOLED_CASES = 400_000


class Reader:
    """Reads files one after another. Those of a pooled format go into ``pools``, by the format's name.

    Unless ``drains_pools``, a pool keeps all its rows, so that those of a file that fails can be taken back.
    ``batch_cases`` is the number of cases at which rows are drained.
    """

    def __init__(
        self,
        source: StrPath,
        projection: Projection,
        reading: Reading,
        drains_pools: bool = True,
        batch_cases: int = PART_CASES,
    ) -> None:
        self.source, self.projection, self.reading = source, projection, reading
        self.pools: dict[str, Rows] = {}
        self._name, self._drains_pools, self._batch_cases = as_given(source), drains_pools, batch_cases
        self._encoding = reading.get("encoding")
        self._last_trace: Format | None = None

    def read(self, path: str, data: Buffer | SourceError, drain: Drain | None = None) -> tuple[Format, Rows] | None:
        """Reads a file, given its name and its bytes as they are stored.

        Returns None for a file that only accompanies the data. One that raises SourceError leaves no row behind.
        """
        if isinstance(data, SourceError):
            raise data
        document = Document(path, compression.expanded(data, path), encoding=self._encoding)
        document.location = located(self.source, path)
        return self.read_document(document, drain)

    def read_document(self, document: Document, drain: Drain | None = None) -> tuple[Format, Rows] | None:
        try:
            return self._read(document, drain)
        except RecursionError:
            raise SourceError(f"{document.name}: the data is nested more than {MAX_DEPTH} levels deep.") from None

    def _read(self, document: Document, drain: Drain | None) -> tuple[Format, Rows] | None:
        format = self._format_of(document)
        if format is None:
            return None
        rows = self.pools.get(format.name) or self._rows(format)
        rows.file = document.name if format.pooled else None
        rows.drain = partial(drain, format) if drain and (self._drains_pools or not format.pooled) else None
        before = rows.count, len(rows.findings)
        try:
            format.read(document, rows)
        except (SourceError, RecursionError):
            rows.roll_back(*before)
            raise
        if format.pooled:
            self.pools[format.name] = rows
        return format, rows

    def _format_of(self, document: Document) -> Format | None:
        # Traces come by the million and look like nothing else, so the other formats need not be asked each time.
        if self._last_trace and self._last_trace.recognises(document):
            return self._last_trace
        is_named = document.name == self._name
        is_new_log = not document.data and document.suffix in (".jsonl", ".ndjson")
        if not is_named and (is_new_log or _is_schema(document)):
            return None
        format = registry.choose(document, self.reading)
        if format.holds == "traces" and not self.reading.get("map"):
            self._last_trace = format
        return None if not is_named and format.companion else format

    def _rows(self, format: Format) -> Rows:
        projection = self.projection
        # Repeats are merged by id, and a pool's files may clash by it, whatever the operation asked for.
        if format.pooled or (format.repeats == "attempts" and not projection.rows_only):
            projection = replace(projection.plus("cases.case_id"), first=None)
        # A record holds a copy of its case's output, which is redacted along with the output itself.
        if format.holds == "cases" and projection.wants("cases", "record"):
            projection = projection.plus("results.output")
        rows = Rows(projection, self.reading)
        rows.batch_cases = self._batch_cases
        return rows


def _is_schema(document: Document) -> bool:
    if b"json-schema.org" not in bytes(document.data[:4096]):
        return False
    return isinstance(document.head, dict) and "json-schema.org" in str(document.head.get("$schema"))


def unreadable(error: SourceError) -> Finding:
    return Finding("error", "unreadable", "", error.message, unreadable=True)


@dataclass(frozen=True)
class SmallSource:
    """A source of one batch. Its frames wait to be checked with those of others, which costs no more than one."""

    frames: Frames
    findings: Sequence[Finding]
    read_as: Sequence[str] = ()

    @property
    def name(self) -> str:
        return str(self.frames["sources"]["source"].item())


def checked_together(sources: Sequence[SmallSource]) -> Tables:
    findings = [finding for source in sources for finding in source.findings]
    frames, broken = join_and_validate([source.frames for source in sources])
    tables = Tables.of(frames, [*findings, *broken])
    return replace(tables, read_as=[line for source in sources for line in source.read_as])


@dataclass
class Loaded:
    """What some files hold.

    Attributes:
        sources: Each file that is a source by itself.
        pools: The rows of the files that make one source together, by their format's name.
        broken: A finding for each file that could not be read.
        redacted: The number of values that were redacted in ``sources``.
    """

    sources: list[Tables | SmallSource] = field(default_factory=list)
    pools: dict[str, Rows] = field(default_factory=dict)
    broken: list[Finding] = field(default_factory=list)
    redacted: int = 0

    def take(self, name: str, read: Callable[[Drain | None], tuple[Format, Rows] | None], spool: Spool | None) -> None:
        """Runs ``read`` on one file. With a ``spool``, a file of many batches passes through it as it is read."""
        assemblies: list[Assembly] = []

        def drain(format: Format, full: Rows) -> None:
            if not assemblies:
                assemblies.append(Assembly(name, format, spool))
            assemblies[0].add(full)

        try:
            found = read(drain if spool else None)
        except SourceError as error:
            self.broken.append(unreadable(error))
            return
        if found and not found[0].pooled:
            format, rows = found
            read_as = [f"{name}: {line}" for line in rows.read_as]
            if assemblies:
                self.sources.append(replace(assemblies[0].tables(rows), read_as=read_as))
            else:
                frames = frames_of(name, format, rows)
                self.sources.append(SmallSource(frames, rows.findings, read_as))
            self.redacted += rows.redacted


def load_batch(
    source: StrPath,
    projection: Projection,
    reading: Reading,
    paths: list[str],
    spool: Spool | None = None,
    contents: Iterable[Buffer | SourceError] | None = None,
) -> Loaded:
    """Reads some files of a source, from their ``contents`` if those are at hand."""
    contents = contents or storage.read_each([located(source, path) for path in paths])
    reader = Reader(source, projection, reading, drains_pools=False, batch_cases=_SPOOLED_CASES)
    loaded = Loaded(pools=reader.pools)
    for path, data in zip(paths, contents, strict=True):
        loaded.take(path, partial(reader.read, path, data), spool)
    if len(paths) > 50:  # Frames cross between processes far quicker than rows, but cost more to make.
        for rows in reader.pools.values():
            rows.flush()
    return loaded


def load_document(document: Document, projection: Projection, reading: Reading, spool: Spool) -> Loaded:
    """Reads a source that is in memory."""
    reader = Reader(document.name, projection, reading, drains_pools=False, batch_cases=_SPOOLED_CASES)
    loaded = Loaded(pools=reader.pools)
    loaded.take(document.name, partial(reader.read_document, document), spool)
    return loaded


def assembled(source: str, loads: list[Loaded]) -> list[Tables | SmallSource]:
    """Returns the sources that the batches hold between them: the pools, then the files that stand alone."""
    pools: dict[str, Rows] = {}
    for loaded in loads:
        for name, rows in loaded.pools.items():
            if pools.setdefault(name, rows) is not rows:
                pools[name].absorb(rows)
    pooled = []
    for name, rows in sorted(pools.items()):
        rows.header["name"] = rows.header.get("name") or PurePath(compression.plain_name(source)).stem
        frames = frames_of(pool_name(source, name, len(pools)), registry.named(name), rows)
        pooled.append(SmallSource(frames, rows.findings))
    announce(source, sum(loaded.redacted for loaded in loads) + sum(rows.redacted for rows in pools.values()))
    return [*pooled, *(alone for loaded in loads for alone in loaded.sources)]


def pool_name(source: str, format: str, pools: int) -> str:
    """Names a pool. A folder of both cases and traces is two sources, which need two names."""
    return source if pools == 1 else f"{source}#{format}"
