"""``dataset create``."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from goldframe.errors import OutputError, UsageError, suggest
from goldframe.formats.evaly.dataset_text import check_name, dump
from goldframe.formats.evaly.kinds import KINDS
from goldframe.io import dependencies, files
from goldframe.model.options import Destination
from goldframe.model.outcome import Block, Line, Outcome


@dataclass(frozen=True)
class Created(Outcome):
    path: str
    type: str

    def describe(self) -> Iterator[Block]:
        yield Line(f"Created dataset: {self.path}", "good")


def create_dataset(
    name: str,
    *,
    type: str | None = None,
    pipeline: str | None = None,
    description: str = "",
    output: Destination | None = None,
) -> Created:
    """Writes an empty dataset, by default to ``NAME.json``."""
    if not name.strip():
        raise UsageError("--name is blank. Give the dataset a name.")
    if pipeline not in (None, "text2img", "img2img"):
        raise UsageError(f"Unknown pipeline '{pipeline}'. {suggest(pipeline, ('text2img', 'img2img'))}")
    if type and pipeline and type != pipeline:
        raise UsageError("--type and --pipeline disagree. Give one of them.")
    type = type or pipeline or "text2img"
    if type not in KINDS:
        raise UsageError(f"Unknown type '{type}'. {suggest(type, KINDS)}")
    path = f"{name}.json" if output is None else os.fspath(output)
    check_name(path)
    created_at = datetime.now(UTC).isoformat()
    document: dict[str, Any] = {"name": name, "description": description, "type": type, "created_at": created_at}
    document["items"] = []
    if KINDS[type].is_image:
        document["pipeline"] = type
    with files.locked(path):
        is_pipelines_own = Path(path).is_file() and files.content_hash(files.read_bytes(path)) == dependencies.vouched(
            path
        )
        if os.path.lexists(path) and not is_pipelines_own:
            raise OutputError(f"File already exists: {path}. Choose another name, or pass --output.")
        files.write(path, dump(document, path))
    return Created(path, type)
