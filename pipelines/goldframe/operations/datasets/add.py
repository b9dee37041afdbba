"""``dataset add``."""

import logging
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import polars as pl

from goldframe.errors import SourceError, UsageError
from goldframe.formats.assemble import assemble
from goldframe.formats.document import Document
from goldframe.formats.evaly import dataset
from goldframe.formats.evaly.items import scores_key
from goldframe.formats.evaly.kinds import KINDS, POSITIONAL_ID, container_of
from goldframe.formats.rows import Rows
from goldframe.formats.values import as_score
from goldframe.io import files, jsontext
from goldframe.io.text import counted
from goldframe.model.options import Destination
from goldframe.model.outcome import Block, Line, Outcome
from goldframe.model.projection import Projection
from goldframe.model.tables import Tables
from goldframe.operations.datasets.editing import append_items, read_editable
from goldframe.operations.datasets.validate import findings_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Added(Outcome):
    path: str
    items: int
    item: dict[str, Any]

    def describe(self) -> Iterator[Block]:
        yield Line(f"Added item. Dataset now has {counted(self.items, 'item')}.", "good")


def add_item(
    path: Destination,
    *,
    prompt: str | None = None,
    image: str | None = None,
    instruction: str | None = None,
    metadata: Mapping[str, Any] | None = None,
    expected: Mapping[str, float] | None = None,
    item: Mapping[str, Any] | None = None,
    id: str | None = None,
    tag: Sequence[str] | None = None,
) -> Added:
    """Checks an item and appends it to a dataset. The other options are laid over ``item``."""
    if prompt is None and image is None and item is None:
        raise UsageError("--prompt or --image is required, or --item with a whole item as JSON.")
    path = os.fspath(path)
    if not os.path.lexists(path):
        raise SourceError(f"File not found: {path}. `goldframe dataset create` makes one.")
    given = {"item_id": id, "prompt": prompt, "image_url": image, "instruction": instruction, "tags": tag or None}
    new = {**(item or {}), **{key: value for key, value in given.items() if value is not None}}
    if re.match(POSITIONAL_ID, name := str(new.get("item_id") or new.get("id"))):
        raise UsageError(f"The id '{name}' is of the kind that evaly makes up from positions. Choose another.")
    with files.locked(path):
        tables = read_editable(path, Projection.of("cases.name", "cases.text"))
        kind = KINDS.get(tables.header.type or "", KINDS["text2img"])
        _overlay(new, "metadata", metadata)
        _overlay(new, scores_key(new, kind), {name: _score(name, value) for name, value in (expected or {}).items()})
        _refuse_twin(_checked(new, tables), tables, path)
        append_items(path, tables.header, [new])
    return Added(path, tables.count() + 1, new)


def _score(dimension: str, value: Any) -> float:
    score = as_score(value)
    if score is None:
        raise UsageError(f"Invalid score value: {value} (for '{dimension}'). Give a number, as in overall:4.5.")
    return score


def _overlay(item: dict[str, Any], key: str, values: Mapping[str, Any] | None) -> None:
    if values:
        if not all(name.strip() for name in values):
            raise UsageError(f"A key of '{key}' is blank. Give it a name.")
        item[key] = {**(item[key] if isinstance(item.get(key), dict) else {}), **values}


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
        is_bare = "prompt" in item and not KINDS.get(header.type or "", KINDS["text2img"]).is_image
        hint = " Pass the whole item as --item JSON." if is_bare else ""
        raise UsageError(f"Nothing was added to {header.source}: {' '.join(errors)}{hint}")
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
