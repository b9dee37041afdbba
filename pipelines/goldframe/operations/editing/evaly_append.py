"""Appends one item to an evaly dataset of any size.

An item's meaning does not depend on the others. So it is checked alone, and of the others only the ids and inputs are
decoded, to refuse a repeat.
"""

import logging
import re
from operator import attrgetter
from typing import Any
from unicodedata import normalize

import msgspec

from goldframe.errors import SourceError, UsageError
from goldframe.formats.document import Document
from goldframe.formats.evaly.kinds import KINDS, POSITIONAL_ID, Items, container_of, type_of
from goldframe.formats.values import as_name
from goldframe.io import files, jsontext
from goldframe.io.jsonedit import JsonEdit
from goldframe.loading.sources import read_document
from goldframe.model import identity
from goldframe.operations.datasets.validate import findings_of
from goldframe.operations.editing.changes import TEXT, Field, Values
from goldframe.operations.editing.editable import CHECKED, Record, rewritten
from goldframe.operations.editing.evaly_file import item_with_values, removed_inputs

log = logging.getLogger(__name__)

_NEW = "The new item"
_HEAD_BYTES = 1 << 20


class _Identity(msgspec.Struct, gc=False):
    """The keys of an item that say which case it is."""

    item_id: Any = None
    id: Any = None
    prompt: Any = None
    instruction: Any = None
    image_url: Any = None
    query: Any = None
    input: Any = None


class EvalyAppender:
    """Checks one new item and appends it to an evaly dataset, which has ``count`` items so far."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._header, items = _opened(document)
        try:
            entries = jsontext.decode(items, document.name, list[_Identity | str])
        except SourceError:
            advice = "Nothing was changed; `goldframe dataset validate` lists every fault."
            raise SourceError(f"{document.name}: the items must be a list of objects or prompts. {advice}") from None
        first = jsontext.peek(items, _HEAD_BYTES)[0] if entries else None
        self._type = type_of(self._header or {}, first)
        self._kind = KINDS.get(self._type, KINDS["text2img"])
        self._items = [_Identity(**{self._kind.text: each}) if type(each) is str else each for each in entries]
        self.count = len(entries)

    def new_item(self, base: Record, values: Values) -> Record:
        """The item that has ``values`` laid over ``base``. Raises if it is invalid, or repeats another."""
        if self._kind.name == "img2img":  # Its `prompt` stands beside its instruction.
            values = {Field("input", "prompt") if field == TEXT else field: value for field, value in values.items()}
        item = item_with_values(base, values, self._kind)
        name = as_name(item.get("item_id")) or as_name(item.get("id"))
        if name and re.match(POSITIONAL_ID, name):
            raise UsageError(f"The id '{name}' is of the kind that evaly makes up from positions. Choose another.")
        self._validate(item)
        if position := self._position_of_name(name) if name else self._position_of_input(item):
            shared = f"id '{name}'" if name else "input"
            raise UsageError(
                f"Nothing was added to {self._document.name}: item {position} has the same {shared}. "
                "To repeat an input on purpose, give the new item an --id of its own."
            )
        return item

    def append(self, item: Record) -> None:
        """Appends where the reader reads: to the array, else to the first of ``items``, ``prompts`` and ``inputs``."""
        document, header = self._document, self._header
        container = None if header is None else container_of(header)
        returned = removed_inputs(header or {}, (), {self._hash(item)})
        if document.syntax == "json" and not returned:
            edit = JsonEdit(document.data)
            if span := edit.members(edit.root).get(container) if container else edit.root:
                edit.append(span, [item])
                return files.write(document.name, *edit.parts())
        old = document.value
        new = old | returned | {container: [*old.get(container, ()), item]} if container else [*old, item]
        return files.write(document.name, *rewritten(document, document.data, new))

    def _validate(self, item: Record) -> None:
        """Reads the item as the only one under the dataset's header."""
        header = (self._header or {}) | ({"type": self._type} if self.count else {})
        document = Document("item.json", jsontext.encode(header | {container_of(header): [item]}))
        document.name = _NEW
        alone = read_document(document, CHECKED, {"from_": "evaly"})
        findings = [each for each in findings_of(alone) if each.location != _NEW]
        if errors := [each.message for each in findings if each.severity == "error"]:
            raise UsageError(f"Nothing was added to {self._document.name}: {' '.join(errors)}")
        for finding in findings:
            log.warning("%s", finding.message)

    def _position_of_name(self, name: str) -> int | None:
        names = (as_name(each.item_id) or as_name(each.id) for each in self._items)
        return next((position for position, each in enumerate(names, 1) if each == name), None)

    def _position_of_input(self, item: Record) -> int | None:
        """Hashing every input would take longer than all the rest, so only those with the item's text are hashed."""
        key = "image_url" if self._kind.name == "img2img" else self._kind.text
        text = item.get(key)
        spellings = [text, normalize("NFC", text), normalize("NFD", text)] if isinstance(text, str) else [text]
        alike = [at for at, each in enumerate(map(attrgetter(key), self._items)) if each in spellings]
        wanted = self._hash(item)
        return next((at + 1 for at in alike if self._hash(msgspec.structs.asdict(self._items[at])) == wanted), None)

    def _hash(self, item: Record) -> str:
        return identity.input_hash(self._kind.inputs(Items([item]))[0])


def _opened(document: Document) -> tuple[Record | None, files.Buffer]:
    """A dataset's header, with no items, or None for a bare array; and its items as JSON text."""
    data = jsontext.encode(document.value) if document.syntax == "yaml" else document.utf8
    if isinstance(document.head, list):
        return None, data
    members = Document(document.name, data).members()
    texts = {key: memoryview(value) for key, value in members}
    if len(texts) < len(members):
        raise SourceError(f"{document.name}: a top-level key occurs twice. Merge them; nothing was changed.")
    container = container_of(texts)
    header: Record = {
        key: [] if key == container else jsontext.decode(text, document.name) for key, text in texts.items()
    }
    return header, texts.get(container, b"[]")
