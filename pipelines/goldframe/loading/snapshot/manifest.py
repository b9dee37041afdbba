"""Reads and writes ``manifest.json``. Only the files that it lists belong to the snapshot."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec

from goldframe.errors import SourceError
from goldframe.io import files, jsontext, storage
from goldframe.model.findings import Finding
from goldframe.model.options import Reading

NAME = "manifest.json"
FORMAT = "goldframe-snapshot"
VERSION = 1
INVENTORY = "_inventory"
SPANS = "_spans"
STAGING = ".goldframe-staging"
TABLES = ("sources", "cases", "expected", "results", "scores")
OF_CASES = TABLES[1:]


class File(msgspec.Struct, frozen=True):
    """A Parquet file, which is named after the hash of its content."""

    hash: Annotated[str, msgspec.Meta(pattern=r"^xxh3:[0-9a-f]{32}\Z")]
    rows: int
    bytes: int

    @property
    def name(self) -> str:
        return f"{self.hash.removeprefix('xxh3:')}.parquet"


class Part(msgspec.Struct):
    """A run of one source's cases, with their rows of the other tables. A table without rows has no file."""

    first_position: int
    models: list[str]
    files: dict[str, File]

    @property
    def cases(self) -> int:
        return self.files["cases"].rows if "cases" in self.files else 0


class StoredSource(msgspec.Struct, kw_only=True):
    """One source of a snapshot: the file, folder or snapshot that is its ``origin``, and its row of ``sources``."""

    origin: str
    kind: Literal["file", "pool", "snapshot"]
    hash: str = ""
    header: dict[str, Any]
    findings: list[tuple[str | None, Finding]] = []
    parts: list[Part] = []
    spans: list[File] = []


class Manifest(msgspec.Struct, kw_only=True):
    """What a snapshot holds. ``files`` are those outside any part: ``sources``, the inventory and empty tables."""

    format: str = FORMAT
    format_version: int = VERSION
    row_counts: dict[str, int] = {}
    redaction: str = ""
    redaction_rules: int = 1
    files: dict[str, File] = {}
    sources: list[StoredSource] = []

    def listed(self) -> Iterator[tuple[str, File]]:
        """Every file with the name of its folder, in the order of the rows."""
        yield from self.files.items()
        for source in self.sources:
            for part in source.parts:
                yield from part.files.items()
            yield from ((SPANS, file) for file in source.spans)


class DamagedError(SourceError):
    """A snapshot's files are not those that its manifest lists."""

    def __init__(self, folder: str, finding: str) -> None:
        super().__init__(
            f"{folder} is a damaged snapshot: {finding} Restore it, or make it anew with `goldframe snapshot --force`."
        )


def digest(*values: object) -> str:
    """A short hash of some JSON values."""
    return files.content_hash(jsontext.encode(values))[-16:]


def redaction_of(reading: Reading) -> str:
    """A hash of the redaction options. They are not stored, since a pattern may spell out a secret."""
    return digest(reading.get("redact") or None, bool(reading.get("no_redact")))


def is_snapshot(folder: str) -> bool:
    """Whether a folder is a snapshot, even a damaged or unfinished one."""
    found = storage.entry(f"{folder}/{NAME}")
    if found and found[1] and FORMAT.encode() in bytes(storage.read(f"{folder}/{NAME}")[:256]):
        return True
    has_our_folders = all(storage.entry(f"{folder}/{name}") for name in (INVENTORY, "sources"))
    return has_our_folders or bool(storage.entry(f"{folder}/{STAGING}"))


def encode(manifest: Manifest) -> bytes:
    values = msgspec.json.decode(msgspec.json.encode(manifest))
    return jsontext.pretty({**values, "content_hash": _seal(values)})


def _seal(values: dict[str, Any]) -> str:
    """A hash of the values and not of their layout, which git or a formatter may change."""
    return files.content_hash(msgspec.json.encode(values, order="sorted"))


def read(folder: str) -> Manifest | None:
    """Returns a snapshot's manifest, or None where no run has finished yet."""
    if not storage.entry(f"{folder}/{NAME}"):
        if storage.entry(f"{folder}/{STAGING}"):
            return None
        raise DamagedError(folder, f"{NAME} is missing.")
    data = bytes(files.as_utf8(storage.read(f"{folder}/{NAME}"), NAME))
    try:
        values = msgspec.json.decode(data, type=dict[str, Any])
        if isinstance(version := values.get("format_version"), int) and version > VERSION:
            raise SourceError(
                f"{folder} is a snapshot of format version {version}, which is newer than this goldframe "
                f"reads (up to {VERSION}). Upgrade goldframe."
            )
        manifest = msgspec.convert(values, Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise DamagedError(folder, f"{NAME} cannot be read ({error}).") from None
    if values.pop("content_hash", None) != _seal(values):
        raise DamagedError(folder, f"{NAME} has been edited.")
    return manifest
