"""Adds a case to a dataset."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack
from unicodedata import normalize

import polars as pl

from goldframe.errors import UsageError
from goldframe.formats.assemble import assemble
from goldframe.formats.document import Document
from goldframe.formats.evaly import dataset
from goldframe.formats.evaly.kinds import POSITIONAL_ID, container_of
from goldframe.formats.rows import Rows
from goldframe.io import files, jsontext
from goldframe.io.files import Buffer
from goldframe.io.jsonedit import JsonEdit
from goldframe.io.text import counted
from goldframe.model.options import Destination, Reading
from goldframe.model.outcome import Block, Line, Outcome
from goldframe.model.projection import Projection
from goldframe.model.tables import Header, Tables
from goldframe.operations.datasets.validate import findings_of
from goldframe.operations.editing.changes import ID, REFERENCE, TAGS, TEXT, Field, Plan, Values, given_values
from goldframe.operations.editing.editable import Record, rewritten
from goldframe.operations.editing.evaly_file import item_with_values, kind_of, read_editable, removed_inputs
from goldframe.operations.editing.session import carry_out, locked_dataset, open_dataset, recognised

log = logging.getLogger(__name__)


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
                return _add_to_evaly(document, dict(item or {}), values, dry_run)
        opened = open_dataset(name, reading)
        edited = carry_out(opened, Plan(added=[values], bases={0: item or {}}), dry_run=dry_run)
    return Added(name, opened.tables.count() + 1, edited.records[0], dry_run)


def _add_to_evaly(document: Document, base: Record, values: Values, dry_run: bool) -> Added:
    """An item's meaning does not depend on the others, so it is checked alone, and a large file is not read back."""
    path, id = document.name, values.get(ID) or base.get("item_id") or base.get("id")
    if re.match(POSITIONAL_ID, str(id)):
        raise UsageError(f"The id '{id}' is of the kind that evaly makes up from positions. Choose another.")
    tables = read_editable(path, Projection.of("cases.name", *([] if id else ["cases.text"])))
    kind = kind_of(tables.header)
    if kind.name == "img2img":  # Its `prompt` stands beside its instruction.
        values = {Field("input", "prompt") if field == TEXT else field: value for field, value in values.items()}
    new = item_with_values(base, values, kind)
    alone = _checked(new, tables)
    _refuse_twin(alone, tables, path)
    if not dry_run:
        files.write(path, *_appended(document, tables.header, new, alone.cases["input_hash"][0]))
    return Added(path, tables.count() + 1, new, dry_run)


def _appended(document: Document, header: Header, item: Record, input_hash: str) -> list[Buffer]:
    """Appends where the readers read: to the array, else to the first of ``items``, ``prompts`` and ``inputs``."""
    container = None if isinstance(header.record, list) else container_of(header.record)
    returned = removed_inputs(header.record, (), {input_hash}) if container else {}
    if document.syntax == "json" and not returned:
        edit = JsonEdit(document.data)
        if span := edit.members(edit.root).get(container) if container else edit.root:
            edit.append(span, [item])
            return edit.parts()
    old = document.value
    new = old | returned | {container: [*old.get(container, ()), item]} if container else [*old, item]
    return rewritten(document, document.data, new)


def _checked(item: dict[str, Any], tables: Tables) -> Tables:
    """Validates the item as the only one under the dataset's header."""
    header = tables.header
    fields = dict(header.record or {})
    if tables.count():
        fields["type"] = header.type
    name, rows = "The new item", Rows(Projection(checks=True))
    document = Document("item.json", jsontext.encode(fields | {container_of(fields): [item]}))
    document.name = name
    dataset.FORMAT.read(document, rows)
    alone = Tables.of(assemble(name, dataset.FORMAT, rows), rows.findings)
    findings = [finding for finding in findings_of(alone) if finding.location != name]
    if errors := [finding.message for finding in findings if finding.severity == "error"]:
        raise UsageError(f"Nothing was added to {header.source}: {' '.join(errors)}")
    for finding in findings:
        log.warning("%s", finding.message)
    return alone


def _refuse_twin(new: Tables, tables: Tables, path: str) -> None:
    name, text, input_hash = new.cases.select("name", "text", "input_hash").row(0)
    if name is None:
        # Building and hashing every input would double the time, so that waits for a case with this text.
        is_alike = pl.col("text").is_in([normalize("NFC", text), normalize("NFD", text), text])
        if (twins := tables.cases.filter(is_alike)).height:
            twins = read_editable(path, Projection.of("cases.case_id")).cases.filter(input_hash=input_hash)
    else:
        twins = tables.cases.filter(name=name)
    if twins.height:
        shared = "input" if name is None else f"id '{name}'"
        raise UsageError(
            f"Nothing was added to {path}: item {twins['position'][0]} has the same {shared}. "
            "To repeat an input on purpose, give the new item an --id of its own."
        )
