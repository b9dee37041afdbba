"""Edits an evaly dataset, in JSON or YAML."""

import os
from collections.abc import Collection, Sequence
from functools import cached_property, partial
from typing import Any

from goldframe.errors import SourceError
from goldframe.formats import registry
from goldframe.formats.document import Document
from goldframe.formats.evaly import dataset
from goldframe.formats.evaly.items import scores_key
from goldframe.formats.evaly.kinds import KINDS, Items, Kind, container_of
from goldframe.formats.tabular.layout import normal
from goldframe.io import files
from goldframe.io.edits import EditedList
from goldframe.io.paths import StrPath
from goldframe.loading.sources import read_leniently
from goldframe.model import identity
from goldframe.model.case import Case
from goldframe.model.projection import Projection
from goldframe.model.tables import Tables
from goldframe.operations.editing.changes import ID, OUT_OF_DATE, REFERENCE, TEXT, Field, Values
from goldframe.operations.editing.editable import (
    EditableFile,
    EditDraft,
    KeyPath,
    Record,
    edited_items,
    refuse_unreadable,
    rewritten,
    text_path,
    with_values_at,
)

# The header's list of the inputs that were taken out of a golden set, so that `from-bench --update` leaves them out.
REMOVED_INPUTS = "removed"
_OF_A_GOLDEN_SET = {"source_report", "source_model", "baseline", REMOVED_INPUTS}


class EvalyFile(EditableFile):
    """An evaly dataset. A golden set also records in its header which cases were removed."""

    @cached_property
    def _kind(self) -> Kind:
        return KINDS.get(self.tables.header.type or "", KINDS["text2img"])

    @cached_property
    def _items(self) -> list[Any]:
        value = self.document.value
        return value if isinstance(value, list) else value.get(container_of(value), [])

    def record_of(self, case: Case) -> Record:
        item = self._items[case.position - 1]
        return item if isinstance(item, dict) else {self._kind.text: item}

    def field_named(self, column: str) -> Field | None:
        kind, name = self._kind, normal(column)
        own = {kind.truth: REFERENCE, kind.output: Field("output"), kind.text: TEXT, "item_id": ID}
        return own.get(name) or (Field("input", name) if name == "image_url" and name in kind.required else None)

    def with_values(self, record: Record, values: Values) -> Record:
        return item_with_values(record, values, self._kind)

    def draft(
        self, changed: Sequence[tuple[Case, Record]], removed: Sequence[Case], added: Sequence[Record]
    ) -> EditDraft:
        old, items = self.document.value, edited_items(self._items, changed, removed, added)
        new = items if isinstance(old, list) else old | {container_of(old): items}
        if isinstance(new, dict) and not _OF_A_GOLDEN_SET.isdisjoint(new):
            is_gone = self.tables.cases["position"].is_in([case.position for case in removed])
            hashes = self.tables.cases["input_hash"]
            back = map(identity.input_hash, self._kind.inputs(Items(added)))
            gone = hashes.filter(is_gone & ~hashes.is_in(hashes.filter(~is_gone).implode()))
            new |= removed_inputs(new, gone.to_list(), set(back))
        return self.drafted(rewritten(self.document, self.data, new), len(self._items) - len(removed) + len(added))


def item_with_values(item: Record, values: Values, kind: Kind) -> Record:
    """A copy of an item with new values."""
    # An object under a text item's `expected` is a reference answer only beside `expected_scores`.
    if REFERENCE in values and kind.truth == "expected" and "expected_scores" not in item:
        if isinstance(scores := item.get("expected"), dict):
            item = item | {"expected_scores": scores}
        elif isinstance(values[REFERENCE], dict):
            item = item | {"expected_scores": {}}
    return with_values_at(item, values, partial(_path_of, kind))


def _path_of(kind: Kind, field: Field, item: Record) -> KeyPath:
    if field.name == "input" and field.key:
        return ("input", field.key) if kind.text == "input" else (field.key,)
    if field.name == "metadata":
        is_own = field.key in (*item, *kind.required, *kind.optional) and field.key not in (*kind.mapped, "id")
        return (field.key,) if is_own and field.key not in (item.get("metadata") or ()) else ("metadata", field.key)
    if field.name == "expected":
        # Where both keys hold a dimension, the reader takes that of `expected_scores`.
        is_overridden = field.key in (item.get("expected_scores") or ())
        return "expected_scores" if is_overridden else scores_key(item, kind), field.key
    if field.name in ("text", "input"):
        return text_path(item, kind.text) if field == TEXT else (kind.text,)
    keys = {"id": "item_id", "reference": kind.truth, "output": kind.output, "out_of_date": OUT_OF_DATE}
    return (keys.get(field.name) or field.name,)


def removed_inputs(header: Record, gone: Sequence[str], back: Collection[str]) -> Record:
    """The header's list of removed inputs, with the hashes that are ``gone`` and without those that are ``back``."""
    old = header.get(REMOVED_INPUTS) or []
    returned = {index for index, each in enumerate(old) if each in back}
    more = [each for each in dict.fromkeys(gone) if each not in old and each not in back]
    return {REMOVED_INPUTS: EditedList.of(old, {}, returned, more)} if returned or more else {}


def read_editable(path: StrPath, projection: Projection) -> Tables:
    """Reads an evaly dataset that is about to be edited, and refuses any other file."""
    document = Document(os.fspath(path))
    format = registry.recognise(document)
    if format.holds != "cases":
        raise SourceError(f"{path} is a report ({format.name}), not a dataset. `dataset from-bench` makes one of it.")
    # An array of prompts with keys of the user's own reads as a table, and is an evaly dataset all the same.
    if format.name not in ("evaly", "json") or not dataset.FORMAT.recognises(document):
        raise SourceError(f"{path} is a {format.name} file, and only evaly datasets are updated in place.")
    return refuse_unreadable(read_leniently(path, projection, {"from_": "evaly"}), allowed=())


def rewrite(document: Document, new: Any) -> None:
    """Edits a JSON or YAML file until it holds ``new``."""
    files.write(document.name, *rewritten(document, document.data, new))
