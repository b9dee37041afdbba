"""Makes an empty dataset."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from goldframe.errors import UsageError, suggest
from goldframe.formats.evaly.dataset_text import check_name, dump
from goldframe.formats.evaly.kinds import KINDS
from goldframe.io import files
from goldframe.model.options import Destination
from goldframe.model.outcome import Block, Line, Outcome


@dataclass(frozen=True)
class Created(Outcome):
    """The path and the type of a new dataset."""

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
    force: bool = False,
) -> Created:
    """Writes an empty dataset, to which ``add_item`` can add cases.

    Args:
        name: The dataset's name.
        type: ``text2img`` (the default), ``img2img``, ``rag``, ``text`` or ``agent``.
        pipeline: evaly's older name for the two image types.
        description: What the dataset is for.
        output: The JSON or YAML file to write. The default is ``NAME.json``.
        force: Replace a file that is already there.

    Returns:
        The path and the type of the dataset.

    Raises:
        UsageError: The name is blank, or the type is unknown.
        OutputError: The file exists, or cannot be written.
    """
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
    files.write_output(path, dump(document, path), force=force)
    return Created(path, type)
