"""Reads evalytic's bench reports, and those of ``goldframe bench``, which add inputs, outputs and attempts."""

import re
from dataclasses import replace
from functools import cache, partial
from typing import Any, TypedDict

from goldframe.errors import SourceError
from goldframe.formats.base import Format
from goldframe.formats.document import Document
from goldframe.formats.evaly.bench_report_overall import OverallRule
from goldframe.formats.evaly.dataset import scale_columns
from goldframe.formats.evaly.items import add_cases
from goldframe.formats.evaly.kinds import KINDS, POSITIONAL_ID, Kind
from goldframe.formats.evaly.pieces import AddItems, read_items
from goldframe.formats.evaly.results import add_results, result_type
from goldframe.formats.rows import Rows
from goldframe.formats.values import as_name, as_tags, text_of
from goldframe.io import jsontext
from goldframe.io.files import Buffer
from goldframe.model.projection import Projection

_is_positional = re.compile(POSITIONAL_ID).match
_ITEM_KEYS = ("item_id", "prompt", "image_url", "instruction", "tags", "metadata", "input", "ground_truth", "extra")


def _recognises(document: Document) -> bool:
    head = document.head
    if document.syntax != "json" or not isinstance(head, dict):
        return False
    items = head.get("items")
    has_results = isinstance(items, list) and any(isinstance(item, dict) and "results" in item for item in items[:1])
    return (
        head.get("eval_type") == "bench" or has_results or ("items" in head and isinstance(head.get("summary"), dict))
    )


def _read(document: Document, rows: Rows) -> None:
    read_items(document, rows, partial(_begin, document.name))


def _begin(file: str, header: dict[str, Any] | None, first: Any, rows: Rows) -> AddItems:
    if header is None:
        raise SourceError(f"{file}: a bench report is an object with 'items', and this is an array.")
    config, summary = (value if isinstance(value := header.get(key), dict) else {} for key in ("config", "summary"))
    is_edit = isinstance(first, dict) and "image_url" in first and "instruction" in first
    name = header.get("type") or config.get("pipeline") or ("img2img" if is_edit else "text2img")
    kind = KINDS.get(str(name), KINDS["text"])
    is_judged = bool(config.get("judge") or config.get("dimensions")) or not config.get("metrics")
    own = {key: as_name(header.get(key)) for key in ("name", "created_at", "winner")}
    scale = scale_columns(header, (0.0, 5.0) if is_judged else (0.0, 1.0), file, rows)
    rule = OverallRule(
        (scale["scale_min"], scale["scale_max"]) if scale else None,
        *(frozenset(as_tags(header.get(key)) or ()) for key in ("lower_is_better", "informational")),
    )
    rows.header = {
        **own,
        **scale,
        "type": kind.name,
        "models": list(summary),
        "extra": {key: value for key, value in header.items() if key not in (*own, "items")},
    }
    is_whole = isinstance(first, dict) and "input" in first
    if rows.projection.given_record and not is_whole:
        rows.projection = replace(rows.projection, parts=rows.projection.given_record)
    # Without a summary, only the results themselves say which models there are.
    models = rows.projection.models or (
        (own["winner"] or next(iter(summary)),) if rows.projection.winner and summary else None
    )
    return partial(_add, kind, rule, is_judged, is_whole, models if summary else None, file)


def _add(
    kind: Kind,
    rule: OverallRule,
    is_judged: bool,
    is_whole: bool,
    models: tuple[str, ...] | None,
    file: str,
    text: Buffer,
    rows: Rows,
) -> None:
    items = jsontext.decode(text, f"{file}, items", _items_type(rows.projection, models))
    by_model = [item.pop("results", None) or {} for item in items]
    own: dict[str, Any] = _whole_inputs(items) if is_whole else {"record": lambda: _records(items)}
    add_results(rows, add_cases(rows, kind, items, **own), by_model, is_judged, rule)


def _records(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The items as a dataset would hold them: without the ids that evaly made up."""
    records = list(map(dict.copy, items))
    for record in records:
        if (name := as_name(record.get("item_id"))) is None or _is_positional(name):
            record.pop("item_id", None)
    return records


def _whole_inputs(items: list[dict[str, Any]]) -> dict[str, list[Any]]:
    """Takes from ``goldframe bench``'s items the columns that they state outright."""
    columns = {key: [item.pop(key, None) for item in items] for key in ("input", "ground_truth", "extra")}
    for item in items:
        item.pop("prompt", None)  # Only there for evaly.
    return columns | {"text": list(map(text_of, columns["input"]))}


@cache
def _items_type(projection: Projection, models: tuple[str, ...] | None) -> Any:
    """A type with which the parser skips the results of other models, and the fields that are not needed."""

    def typed(fields: dict[str, Any]) -> Any:
        return TypedDict("Object", fields, total=False)  # type: ignore[operator]

    result = result_type(projection)
    results = typed(dict.fromkeys(models, result)) if models else dict[str, result]  # type: ignore[valid-type]
    return list[typed({**dict.fromkeys(_ITEM_KEYS, Any), "results": results | None})]  # type: ignore[misc]


FORMAT = Format(
    "evaly-report", "evalytic bench report", "results", (".json",), _recognises, _read, made_up_ids=POSITIONAL_ID
)
