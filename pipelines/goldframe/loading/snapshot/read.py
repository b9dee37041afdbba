"""Opens a snapshot as tables whose rows stay on disk. This imports neither Polars, Pandera nor, on a disk, PyArrow."""

import os
import sys
import weakref
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from goldframe.errors import SourceError, UsageError
from goldframe.io import dependencies, files, storage
from goldframe.io.redaction import RULES_VERSION
from goldframe.io.secret_signs import ANY_SIGN
from goldframe.loading.snapshot import manifest as manifests
from goldframe.loading.snapshot.manifest import TABLES, DamagedError, File, Manifest
from goldframe.model.options import Reading
from goldframe.model.tables import Tables, headers
from goldframe.sql.database import Database
from goldframe.sql.parts import Spool, Stored

# Hashing more than this on every query would undo the lazy scan. Parquet's own structure is checked beyond it.
_HASHED_BYTES = 1 << 28
# Well under the 256 open files that macOS allows by default.
_PINNED_FILES = 128 if sys.platform == "linux" else 0

_PRODUCED = {"results": "concat(output, ' ', error)", "scores": "reason"}


class _Pins:
    """Open files, which a reader can go on reading after a writer has replaced the snapshot."""

    def __init__(self) -> None:
        self._descriptors: list[int] = []
        weakref.finalize(self, _close, self._descriptors)

    def pinned(self, path: str) -> str:
        if len(self._descriptors) >= _PINNED_FILES:
            return os.path.abspath(path)  # noqa: PTH100
        self._descriptors.append(os.open(path, os.O_RDONLY))
        return f"/proc/self/fd/{self._descriptors[-1]}"


def _close(descriptors: list[int]) -> None:
    for descriptor in descriptors:
        os.close(descriptor)


def open_snapshot(folder: str, reading: Reading) -> Tables:
    """Returns the tables of the snapshot in ``folder``, after checking its files."""
    manifest = finished(folder, reading)
    while True:
        try:
            tables = _opened(folder, manifest)
            is_outdated = manifest.redaction_rules < RULES_VERSION
            if reading.get("redact") and (is_outdated or manifest.redaction != manifests.redaction_of(reading)):
                from goldframe.model.secrets import redact_tables

                return redact_tables(tables, reading)
            keeps_secrets = reading.get("no_redact") or manifest.redaction == manifests.redaction_of(
                {"no_redact": True}
            )
            return _redacted(tables) if is_outdated and not keeps_secrets else tables
        except DamagedError:
            # A writer may have committed between the reading of the manifest and that of its files.
            previous, manifest = manifest, finished(folder, reading)
            if manifest == previous:
                raise


def finished(folder: str, reading: Reading) -> Manifest:
    """Returns the manifest of a snapshot that can serve as a source under these options."""
    dependencies.depends_on(folder)
    if not (manifest := manifests.read(folder)):
        raise SourceError(f"{folder} is an unfinished snapshot. Run `goldframe snapshot` again to finish it.")
    has_traces = any(source.header["holds"] == "traces" for source in manifest.sources)
    if reading.get("redact") and has_traces and manifest.redaction != manifests.redaction_of(reading):
        raise UsageError(
            f"--redact cannot change the traces that the snapshot {folder} already holds. "
            "Give it to `goldframe snapshot`, which then reads their files again."
        )
    return manifest


def stored(paths: Sequence[str]) -> Stored:
    if storage.is_remote(paths[0]):
        return Stored(tuple(map(storage.key, paths)), storage.s3())
    return Stored(tuple(map(os.path.abspath, paths)))


def verify_files(folder: str, listed: Sequence[tuple[str, File]]) -> None:
    """Raises unless every file is there with its size and, on a disk and within reason, its content."""
    sizes = {(table, name): size for table in dict(listed) for name, size, _ in storage.entries(f"{folder}/{table}")}
    allowance = 0 if storage.is_remote(folder) else _HASHED_BYTES
    for table, file in listed:
        name = f"{table}/{file.name}"
        if (table, file.name) not in sizes:
            raise DamagedError(folder, f"{name} is missing.")
        if sizes[table, file.name] != file.bytes:
            raise DamagedError(folder, f"{name} has {sizes[table, file.name]} bytes in place of {file.bytes}.")
        allowance -= file.bytes
        try:
            is_changed = allowance >= 0 and files.file_hash(f"{folder}/{name}") != file.hash
        except OSError as error:
            raise DamagedError(folder, f"{name}: {error.strerror}.") from None
        if is_changed:
            raise DamagedError(folder, f"the content of {name} has changed.")


def _opened(folder: str, manifest: Manifest) -> Tables:
    listed = [(table, file) for table, file in manifest.listed() if table in TABLES]
    verify_files(folder, listed)
    pins, parts = _Pins(), {}
    for table in TABLES:
        part = stored([f"{folder}/{table}/{file.name}" for owner, file in listed if owner == table])
        try:
            parts[table] = [part if part.filesystem else Stored(tuple(map(pins.pinned, part.paths)), keep=pins)]
        except OSError as error:
            raise DamagedError(folder, f"{error.filename}: {error.strerror}.") from None
    # What could not be read was set aside when the snapshot was made, and stops nothing now.
    findings = [replace(finding, unreadable=False) for source in manifest.sources for _, finding in source.findings]
    return Tables(parts, headers(source.header for source in manifest.sources), findings)


def _redacted(tables: Tables) -> Tables:
    """Redacts the results that an earlier release stored. Files with no sign of a secret stay on disk."""
    parts, spool = dict(tables.parts), Spool()
    with Database() as database:
        for table, text in _PRODUCED.items():
            (whole,) = parts[table]
            assert isinstance(whole, Stored)
            kept: list[Any] = []
            for single in (replace(whole, paths=(path,)) for path in whole.paths):
                query = f"from {database.scan('part', single)} select 1 where regexp_matches({text}, ?) limit 1"
                if database.connection.execute(query, [ANY_SIGN]).fetchall():
                    from goldframe.model.secrets import redact_frames

                    clean, count = redact_frames({table: single.read()}, "results", {})
                    kept.append(spool.keep(clean[table]) if count else single)
                else:
                    kept.append(single)
            parts[table] = [whole] if all(isinstance(part, Stored) for part in kept) else kept
    return replace(tables, parts=parts)
