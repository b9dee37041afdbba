"""Adds a case to a dataset."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from goldframe.errors import UsageError
from goldframe.io import jsontext
from goldframe.io.text import counted
from goldframe.model.options import Destination, Reading
from goldframe.model.outcome import Block, Line, Outcome
from goldframe.operations.editing.changes import ID, REFERENCE, TAGS, TEXT, Field, Plan, Values, given_values
from goldframe.operations.editing.evaly_append import EvalyAppender
from goldframe.operations.editing.session import carry_out, locked_dataset, open_dataset, recognised


@dataclass(frozen=True)
class Added(Outcome):
    """The ``item`` that was added, or with ``dry_run`` would be, and the number of ``items`` with it."""

    path: str
    items: int
    item: dict[str, Any]
    dry_run: bool = False

    def describe(self) -> Iterator[Block]:
        if self.dry_run:
            yield Line(f"+ {jsontext.text(self.item)}", "good")
            yield Line(f"Dry run: {self.path} was not changed.", "good")
        else:
            yield Line(f"Added item. Dataset now has {counted(self.items, 'item')}.", "good")


def add_item(
    path: Destination,
    *,
    prompt: str | None = None,
    image: str | None = None,
    instruction: str | None = None,
    reference: Any = None,
    metadata: Mapping[str, Any] | None = None,
    expected: Mapping[str, float] | None = None,
    item: Mapping[str, Any] | None = None,
    id: str | None = None,
    tag: Sequence[str] | None = None,
    dry_run: bool = False,
    **reading: Unpack[Reading],
) -> Added:
    """Checks a case and appends it to a dataset, in place.

    Args:
        path: An evaly dataset, a JSON Lines or CSV file, or a file or folder of workflow cases.
        prompt: The prompt or question.
        image: The URL or path of the input image.
        instruction: The edit to make to that image.
        reference: The reference answer.
        metadata: The case's metadata.
        expected: Its expected scores, by dimension.
        item: A whole item, as the file spells it. The other arguments are laid over it.
        id: The case's own id, which it needs if another has the same input.
        tag: Its tags.
        dry_run: Checks the case, and writes nothing.
        **reading: How to read the file, such as ``map`` or ``encoding``.

    Returns:
        The ``item`` as it was written, and the new number of ``items``.

    Raises:
        UsageError: The case is invalid, or repeats another. Nothing is changed then.
        SourceError: The dataset cannot be read, or is of a kind that is not edited in place.
    """
    if prompt is None and image is None and item is None:
        raise UsageError("--prompt or --image is required, or --item with a whole item as JSON.")
    tags = [tag] if isinstance(tag, str) else list(tag or ())
    given = {ID: id, TEXT: prompt, Field("input", "image_url"): image, Field("input", "instruction"): instruction}
    given_too: Values = {REFERENCE: reference, TAGS: tags or None}
    values = {field: value for field, value in (given | given_too).items() if value is not None}
    values |= given_values(metadata, expected)
    with locked_dataset(path, reading) as name:
        if not Path(name).is_dir() and not reading.get("encoding"):
            document, format = recognised(name, reading)
            if format.name == "evaly":
                appender = EvalyAppender(document)
                new = appender.new_item(dict(item or {}), values)
                if not dry_run:
                    appender.append(new)
                return Added(name, appender.count + 1, new, dry_run)
        opened = open_dataset(name, reading)
        edited = carry_out(opened, Plan(added=[values], bases={0: item or {}}), dry_run=dry_run)
    return Added(name, opened.tables.count() + 1, edited.records[0], dry_run)
