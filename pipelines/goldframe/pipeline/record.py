"""The record of which inputs and options made each output."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

import msgspec

import goldframe
from goldframe.errors import SourceError
from goldframe.io import files, jsontext
from goldframe.pipeline.file import Step

FORMAT_VERSION = 1

_EDITORS = ("dataset add", "workflow dataset generate", "workflow dataset migrate", "workflow test")


class Entry(msgspec.Struct):
    """A step's last run. Paths are relative to the pipeline file, and map to content hashes: null where absent."""

    command: str
    options: dict[str, Any]
    goldframe: str
    succeeded: bool
    repeatable: bool
    inputs: dict[str, str | None]
    outputs: dict[str, str | None]

    def is_for(self, step: Step) -> bool:
        return (self.command, self.options, self.goldframe) == (step.command, step.options, goldframe.__version__)

    @property
    def edits(self) -> bool:
        """Whether the step changes a file in place, which may then still hold what a person wrote."""
        return self.command in _EDITORS or bool(self.options.get("update"))


class Record(msgspec.Struct):
    format_version: int = FORMAT_VERSION
    steps: dict[str, Entry] = {}

    def vouched(self) -> dict[str, str]:
        outputs = (pair for entry in self.steps.values() if not entry.edits for pair in entry.outputs.items())
        return {os.path.realpath(path): digest for path, digest in outputs if digest}


def path_of(pipeline: str) -> str:
    return f"{PurePath(pipeline).stem}.record.json"


def load(path: str) -> Record:
    if not Path(path).exists():
        return Record()
    try:
        data = files.as_utf8(files.read_bytes(path), path)
        version = jsontext.decode(data, path, dict[str, Any]).get("format_version")
        if version != FORMAT_VERSION:
            raise SourceError(f"{path}: the format version is {version}, which this goldframe does not read.")
        record: Record = jsontext.decode(data, path, Record)
    except SourceError as error:
        raise SourceError(f"{error} Without the record every step runs again, so you may delete it.") from None
    return record


def staleness(step: Step, entry: Entry | None) -> str | None:
    """Why a step's outputs are not those of its present inputs and options."""
    if entry is None:
        return "it has not run before"
    if not entry.succeeded:
        return "it failed last time"
    if not entry.is_for(step):
        return "its options changed" if entry.goldframe == goldframe.__version__ else "goldframe's version changed"
    for role, paths in (("input", entry.inputs), ("output", entry.outputs)):
        for path, digest in paths.items():
            if (found := fingerprint(path)) != digest:
                return f"its {role} {path} {'is missing' if found is None else 'changed'}"
    return None


def relative(path: str) -> str:
    return path if "://" in path else PurePath(os.path.relpath(path)).as_posix()


def fingerprint(path: str) -> str | None:
    """The content hash of a file, or of the names and contents of a folder's or a glob's files."""
    if Path(path).is_file():
        return files.content_hash(files.read_bytes(path))
    listing = [f"{name}\0{files.content_hash(files.read_bytes(name))}" for name in sorted(_files_of(path))]
    return files.content_hash(os.fsencode("\0".join(listing))) if listing else None


def _files_of(path: str) -> Iterator[str]:
    pattern = f"{glob.escape(path)}/**" if Path(path).is_dir() else path
    for name in glob.iglob(pattern, recursive=True):  # noqa: PTH207
        if os.path.isfile(name) and not name.endswith((".record.json", "marks.cache")):  # noqa: PTH113
            yield name
