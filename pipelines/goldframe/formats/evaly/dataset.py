"""Reads evaly datasets: an array, or an object with ``items``, ``prompts`` or ``inputs``, as JSON or YAML."""

from functools import partial
from types import NoneType
from typing import Any

import msgspec

from goldframe.errors import SourceError
from goldframe.formats.base import Format
from goldframe.formats.document import Document
from goldframe.formats.evaly import rules
from goldframe.formats.evaly.items import Item, add_cases, add_expected, reject_item
from goldframe.formats.evaly.kinds import (
    CONTAINERS,
    KINDS,
    POSITIONAL_ID,
    Items,
    Kind,
    container_of,
    kind_of_item,
    type_of,
)
from goldframe.formats.evaly.pieces import AddItems, read_items
from goldframe.formats.records import repeated_keys
from goldframe.formats.rows import Rows
from goldframe.formats.values import as_name, as_score, only, shown
from goldframe.io import jsontext
from goldframe.io.files import Buffer

_HEADER_KEYS = {"name", "description", "type", "pipeline", "created_at", "source_report"}


def _recognises(document: Document) -> bool:
    head = document.head
    if document.syntax not in ("json", "yaml"):
        return False
    if isinstance(head, list):
        return not head or any(map(kind_of_item, head[:50]))
    return isinstance(head, dict) and (any(key in head for key in CONTAINERS) or head.keys() <= _HEADER_KEYS)


def _read(document: Document, rows: Rows) -> None:
    if not isinstance(document.head, list | dict):
        raise SourceError(f"{document.name}: a dataset is an array or an object, and this is {shown(document.head)}.")
    read_items(document, rows, partial(_begin, document.name))


def _begin(file: str, header: dict[str, Any] | None, first: Any, rows: Rows) -> AddItems:
    fields = header or {}
    if "summary" in fields and "items" in fields and ("winner" in fields or "config" in fields):
        raise SourceError(f"{file}: this is a bench report, not a dataset.")
    name = type_of(fields, first)
    kind = KINDS.get(name) or kind_of_item(first) or KINDS["text2img"]
    rows.header = {
        **{key: as_name(fields.get(key)) for key in ("name", "description", "created_at")},
        **scale_columns(fields, kind.scale, file, rows),
        "type": name,
        "extra": {
            key: value
            for key, value in fields.items()
            if key not in (*_HEADER_KEYS - {"source_report"}, container_of(fields))
        },
        "record": [] if header is None else header,
    }
    if rows.projection.checks:
        rules.check_header(fields, name, file, rows)
    return partial(_add, kind, file)


def scale_columns(header: dict[str, Any], default: tuple[float, float], file: str, rows: Rows) -> dict[str, Any]:
    """Reads a header's ``scale``: the lowest and highest score, or null for scores with no common scale."""
    scale = header.get("scale", list(default))
    if scale is None:
        return {}
    low, high = map(as_score, scale) if isinstance(scale, list) and len(scale) == 2 else (None, None)
    if low is None or high is None or low >= high:
        rows.reject("scale", file, f"'scale' is {shown(scale)}; write the lowest and highest score, as in [0, 1].")
        return {}
    return {"scale_min": low, "scale_max": high}


def _add(kind: Kind, file: str, text: Buffer, rows: Rows) -> None:
    entries = jsontext.decode(text, file)
    if rows.projection.wants("cases", "case_id") and rows.projection.wants("expected"):
        _reject_repeated_keys(entries, bytes(text), file, rows)
    items = Items(entries)
    if not only(entries, dict):
        items = Items(_as_item(entry, kind, file, n, rows) for n, entry in enumerate(entries, rows.count + 1))
    positions = add_cases(rows, kind, items, record=entries)
    _reject_wrong_types(items, positions, kind, file, rows)
    add_expected(rows, kind, items, positions, file)
    if kind.output and rows.projection.wants("results"):
        answered = {n: item[kind.output] for n, item in zip(positions, items, strict=True) if kind.output in item}
        rows.extend("results", list(answered), status="unscored", output=list(answered.values()))
    if rows.projection.checks:
        rules.check_items(items, positions, kind, file, rows)


def _reject_repeated_keys(entries: list[Any], text: bytes, file: str, rows: Rows) -> None:
    # The parser keeps the last of two equal keys, which leaves the items a colon short of their text.
    if jsontext.encode(entries).count(b":") != text.count(b":"):
        for position, entry in enumerate(jsontext.decode(text, file, list[msgspec.Raw]), rows.count + 1):
            for key in repeated_keys(bytes(entry)):
                reject_item(rows, file, position, "duplicate-key", f"the key '{key}' is repeated.")


def _as_item(entry: Any, kind: Kind, file: str, position: int, rows: Rows) -> Item:
    if isinstance(entry, dict):
        return entry
    if isinstance(entry, str):
        return {kind.text: entry}
    reject_item(rows, file, position, "shape", f"the item is {shown(entry)}, and must be an object or a prompt.")
    return {}


def _reject_wrong_types(items: Items, positions: range, kind: Kind, file: str, rows: Rows) -> None:
    texts = ("prompt", "image_url", "instruction") if kind.is_image else ("query",) if kind.name == "rag" else ()
    for key, wanted, noun in (*((key, str, "text") for key in texts), ("metadata", dict, "an object")):
        if key in items.keys and not only(values := items.column(key), wanted, NoneType):
            for position, value in zip(positions, values, strict=True):
                if type(value) not in (wanted, NoneType):
                    reject_item(rows, file, position, "field-type", f"'{key}' is {shown(value)}, and must be {noun}.")


FORMAT = Format(
    "evaly", "evalytic dataset", "cases", (".json", ".yaml", ".yml"), _recognises, _read, made_up_ids=POSITIONAL_ID
)
