"""Stages the sources that need no reading: other snapshots, and tables that are in memory."""

from collections import defaultdict
from collections.abc import Container, Iterator
from functools import partial

import polars as pl

from goldframe.formats.rows import dtypes
from goldframe.io import files, storage
from goldframe.io.redaction import RULES_VERSION
from goldframe.loading.snapshot.manifest import OF_CASES, DamagedError, File, StoredSource, redaction_of
from goldframe.loading.snapshot.read import finished, verify_files
from goldframe.model.options import Reading
from goldframe.model.secrets import redact_finding, redact_frames
from goldframe.model.tables import Tables
from goldframe.writing.snapshot.rewrite import LocatedPart, redact_part
from goldframe.writing.snapshot.staging import Staging


def from_snapshot(
    name: str, folder: str, reading: Reading, staging: Staging, stored: Container[tuple[str, File]]
) -> Iterator[StoredSource]:
    """Yields the sources of the snapshot in ``folder``. Files that are ``stored`` already are not copied."""
    manifest = finished(folder, reading)
    verify_files(folder, list(manifest.listed()))
    for source in manifest.sources:
        source.origin, source.kind, source.spans = name, "snapshot", []
        if manifest.redaction_rules < RULES_VERSION or manifest.redaction != redaction_of(reading):
            paths = [{table: f"{folder}/{table}/{file.name}" for table, file in p.files.items()} for p in source.parts]
            redact_again(source, list(zip(source.parts, paths, strict=True)), reading, staging)
        theirs = {item for part in source.parts for item in part.files.items()}
        for table, file in theirs:
            path = f"{folder}/{table}/{file.name}"
            is_needed = (table, file) not in stored and not storage.entry(staging.path(file))
            if is_needed and staging.add_bytes(storage.read(path), file.rows) != file:
                raise DamagedError(folder, f"the content of {table}/{file.name} has changed.")
        yield source


def from_tables(tables: Tables, reading: Reading, staging: Staging) -> list[StoredSource]:
    """Returns a source for each row of ``tables.sources``."""
    sources = {}
    for own in tables.sources.iter_slices(1):
        header = redact_frames({"sources": own}, own["holds"].item(), reading)[0]["sources"].row(0, named=True)
        sources[header["source"]] = StoredSource(origin=header["source"], kind="snapshot", header=header)
    for batch in tables.batches():
        by_source: dict[str, dict[str, pl.DataFrame]] = defaultdict(dict)
        for table in OF_CASES:
            for (name,), frame in batch.frame(table).partition_by("source", as_dict=True).items():
                by_source[name][table] = frame
        for name, frames in by_source.items():
            clean, _ = redact_frames(frames, sources[name].header["holds"], reading)
            source = sources[name]
            source.parts.append(staging.add_part(clean))
            # The files' own hashes would not do, since they may hold a salt.
            source.hash = files.content_hash("".join([source.hash, *map(_text_hash, frames.values())]).encode())
    next(iter(sources.values())).findings = [(None, finding) for finding in tables.findings]
    return list(sources.values())


def redact_again(source: StoredSource, parts: list[LocatedPart], reading: Reading, staging: Staging) -> None:
    """Applies today's rules of redaction to a source whose files cannot be read again."""
    holds = source.header["holds"]
    source.parts = list(map(partial(redact_part, holds, reading, staging), parts))
    header = pl.DataFrame([source.header], schema=dtypes("sources"))
    source.header = redact_frames({"sources": header}, holds, reading)[0]["sources"].row(0, named=True)
    source.findings = [(file, redact_finding(finding, reading)) for file, finding in source.findings]


def _text_hash(frame: pl.DataFrame) -> str:
    return files.content_hash(frame.write_ndjson().encode())
