"""The record of which inputs and options made each output."""

import os
from pathlib import Path
from typing import Any

import msgspec

import goldframe
from goldframe.errors import SourceError
from goldframe.io import files, jsontext
from goldframe.pipeline.commands import EDITORS
from goldframe.pipeline.file import Step
from goldframe.pipeline.folder import BaseFolder

FORMAT_VERSION = 1


class StepRecord(msgspec.Struct):
    """A step's last run. Paths are relative to the pipeline file, and map to content hashes: null where absent."""

    command: str
    options: dict[str, Any]
    goldframe: str
    succeeded: bool
    repeatable: bool
    inputs: dict[str, str | None]
    outputs: dict[str, str | None]

    def is_for(self, step: Step) -> bool:
        """Whether this goldframe made the entry, from the step as it now stands."""
        now = (step.command, step.recorded_options, goldframe.__version__)
        return (self.command, self.options, self.goldframe) == now

    @property
    def edits(self) -> bool:
        """Whether the step changes a file in place, which may then still hold what a person wrote."""
        return self.command in EDITORS or bool(self.options.get("update"))


class Record(msgspec.Struct):
    """The last run of each step, by the step's name."""

    format_version: int = FORMAT_VERSION
    steps: dict[str, StepRecord] = {}

    def vouched(self, folder: BaseFolder) -> dict[str, str]:
        """The content hash of each file that a step wrote whole, by its real path."""
        outputs = (pair for entry in self.steps.values() if not entry.edits for pair in entry.outputs.items())
        return {os.path.realpath(folder.locate(name)): digest for name, digest in outputs if digest}


def load(path: str) -> Record:
    """Reads a record, which is empty where there is no file."""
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


def staleness(step: Step, entry: StepRecord | None, folder: BaseFolder) -> str | None:
    """Why a step's outputs are not those of its present inputs and options, or None if they are."""
    if entry is None:
        return "it has not run before"
    if not entry.succeeded:
        return "it failed last time"
    if not entry.is_for(step):
        return "its options changed" if entry.goldframe == goldframe.__version__ else "goldframe's version changed"
    for role, names in (("input", entry.inputs), ("output", entry.outputs)):
        for name, digest in names.items():
            if (found := folder.fingerprint(name)) != digest:
                return f"its {role} {name} {'is missing' if found is None else 'changed'}"
    return None
