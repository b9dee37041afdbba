"""Reads some of a source's files, in whichever process they were handed to."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import PurePath

from goldframe.errors import SourceError
from goldframe.formats import registry
from goldframe.formats.assemble import Frames, unchecked
from goldframe.formats.base import Format
from goldframe.formats.document import Document
from goldframe.formats.rows import Rows
from goldframe.io import storage
from goldframe.io.files import Buffer
from goldframe.io.jsontext import MAX_DEPTH
from goldframe.io.redaction import announce
from goldframe.model.findings import Finding
from goldframe.model.options import Reading
from goldframe.model.projection import Projection

Drain = Callable[[Format, Rows], None]
Assembled = tuple[Frames, list[Finding]]


class Reader:
    """Reads files one after another. Those of a pooled format go into ``pools``, by the format's name."""

    def __init__(self, source: str, projection: Projection, reading: Reading) -> None:
        self.source, self.projection, self.reading = source, projection, reading
        self.pools: dict[str, Rows] = {}
        self._encoding = reading.get("encoding")
        self._last_trace: Format | None = None

    def read(self, path: str, data: Buffer | SourceError, drain: Drain | None = None) -> tuple[Format, Rows] | None:
        """None for a file that only accompanies the data. One that raises SourceError leaves no row behind."""
        if isinstance(data, SourceError):
            raise data
        try:
            return self._read(Document(path, data, encoding=self._encoding), drain)
        except RecursionError:
            raise SourceError(f"{path}: the data is nested more than {MAX_DEPTH} levels deep.") from None

    def _read(self, document: Document, drain: Drain | None) -> tuple[Format, Rows] | None:
        format = self._format_of(document)
        if format is None:
            return None
        rows = self.pools.get(format.name) or self._rows(format)
        rows.file = document.name if format.pooled else None
        rows.drain = drain and partial(drain, format)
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
        is_named = document.name == self.source
        if not is_named and _is_schema(document):
            return None
        format = registry.choose(document, self.reading)
        if format.holds == "traces" and not self.reading.get("map"):
            self._last_trace = format
        return None if not is_named and format.companion else format

    def _rows(self, format: Format) -> Rows:
        projection = self.projection
        # Repeats are merged by id, and a pool's files may clash by it, whatever the operation asked for.
        if projection.parts is not None and (format.pooled or format.repeats == "attempts"):
            projection = replace(projection, parts=projection.parts | {"cases.case_id"})
        return Rows(projection, self.reading)


def _is_schema(document: Document) -> bool:
    if b"json-schema.org" not in bytes(document.data[:4096]):
        return False
    return isinstance(document.head, dict) and "json-schema.org" in str(document.head.get("$schema"))


def unreadable(error: SourceError) -> Finding:
    return Finding("error", "unreadable", "", str(error), unreadable=True)


@dataclass
class Loaded:
    """``sources`` has the frames and findings of each file that is a source by itself, and ``redacted`` their count."""

    sources: list[Assembled] = field(default_factory=list)
    pools: dict[str, Rows] = field(default_factory=dict)
    broken: list[Finding] = field(default_factory=list)
    redacted: int = 0


def load_batch(source: str, projection: Projection, reading: Reading, paths: list[str]) -> Loaded:
    reader = Reader(source, projection, reading)
    loaded = Loaded(pools=reader.pools)
    for path, data in zip(paths, storage.read_each(paths), strict=True):
        try:
            read = reader.read(path, data)
        except SourceError as error:
            loaded.broken.append(unreadable(error))
            continue
        if read and not read[0].pooled:
            format, rows = read
            loaded.sources.append((unchecked(path, format, rows), rows.findings))
            loaded.redacted += rows.redacted
    if len(paths) > 50:  # Frames cross between processes far quicker than rows, but cost more to make.
        for rows in reader.pools.values():
            rows.flush()
    return loaded


def assembled(source: str, loads: list[Loaded]) -> list[Assembled]:
    """The sources that the batches hold between them: the pools, then the files that stand alone."""
    pools: dict[str, Rows] = {}
    for loaded in loads:
        for name, rows in loaded.pools.items():
            if pools.setdefault(name, rows) is not rows:
                pools[name].absorb(rows)
    pooled = []
    for name, rows in sorted(pools.items()):
        rows.header["name"] = rows.header.get("name") or PurePath(source).stem
        pooled.append((unchecked(pool_name(source, name, len(pools)), registry.named(name), rows), rows.findings))
    announce(source, sum(loaded.redacted for loaded in loads) + sum(rows.redacted for rows in pools.values()))
    return [*pooled, *(alone for loaded in loads for alone in loaded.sources)]


def pool_name(source: str, format: str, pools: int) -> str:
    """A folder of both cases and traces is two sources, which need two names."""
    return source if pools == 1 else f"{source}#{format}"
