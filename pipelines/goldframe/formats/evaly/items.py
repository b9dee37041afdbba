"""Turns evaly's items into cases and expected scores. Datasets and reports hold the same items."""

from itertools import chain
from types import NoneType
from typing import Any

import polars as pl

from goldframe.formats.evaly.kinds import Items, Kind
from goldframe.formats.rows import Rows, repeated
from goldframe.formats.values import as_name, as_score, as_scores, as_tags, only, shown, text_of
from goldframe.model.findings import Finding

Item = dict[str, Any]


def reject_item(rows: Rows, file: str, position: int, rule: str, message: str) -> None:
    """Reports an item that could not be read whole."""
    rows.findings.append(Finding("error", rule, file, message, unreadable=True).at_item(file, position))


def add_cases(rows: Rows, kind: Kind, given: list[Item], **columns: Any) -> range:
    """Adds a case for each item, and gives their positions. ``columns`` adds to, or replaces, what the items give."""
    items = given if isinstance(given, Items) else Items(given)
    present = items.keys
    unmapped = present - kind.mapped

    def column(key: str) -> list[Any] | None:
        return items.column(key) if key in present else None

    def names() -> list[Any] | None:
        ids = column("item_id")
        if "id" in present:
            return [as_name(item.get("item_id")) or as_name(item.get("id")) for item in items]
        return ids and (ids if only(ids, str) and all(map(str.strip, ids)) else list(map(as_name, ids)))

    def texts() -> list[Any]:
        found = kind.texts(items)
        return found if only(found, str) else list(map(text_of, found))

    def truths() -> list[Any] | None:
        found = column(kind.truth)
        if found and kind.truth == "expected":
            return [None if _holds_scores(item) else value for item, value in zip(items, found, strict=True)]
        return found

    def tags() -> list[Any] | None:
        found = column("tags") or []
        is_clean = only(found, list) and only(chain.from_iterable(found), str)
        return (found if is_clean else list(map(as_tags, found))) or None

    def extras() -> list[Item | None] | None:
        if not unmapped:
            return None
        return [{key: value for key, value in item.items() if key in unmapped} or None for item in items]

    own = {
        "name": names,
        "text": texts,
        "input": lambda: kind.inputs(items),
        "ground_truth": truths,
        "metadata": lambda: column("metadata"),
        "tags": tags,
        "extra": extras,
    }
    return rows.cases(len(items), **(own | columns))


def add_expected(rows: Rows, kind: Kind, items: Items, positions: range, file: str) -> None:
    """Adds the items' expected scores, and rejects those that are not numbers."""
    if not rows.projection.wants("expected"):
        return
    maps = items.column("expected")
    if kind.truth == "expected":
        maps = [value if _holds_scores(item) else None for item, value in zip(items, maps, strict=True)]
    if "expected_scores" in items.keys:
        maps = [
            first | second if type(first) is dict and type(second) is dict else second or first
            for first, second in zip(maps, items.column("expected_scores"), strict=True)
        ]
    if not only(maps, dict):
        for position, value in zip(positions, maps, strict=True):
            if type(value) not in (dict, NoneType):
                message = f'the expected scores are {shown(value)}; write them as in {{"overall": 4}}.'
                reject_item(rows, file, position, "expected-shape", message)
        maps = [value if type(value) is dict else {} for value in maps]
    _add_scores(rows, maps, positions, file)


def _add_scores(rows: Rows, maps: list[Any], positions: range, file: str) -> None:
    values = list(chain.from_iterable(map(dict.values, maps)))
    scores = pl.Series(as_scores(values), dtype=pl.Float64)
    if scores.has_nulls():
        for position, expected in zip(positions, maps, strict=True):
            for dimension, value in expected.items():
                if as_score(value) is None:
                    found = "null or NaN" if value is None else shown(value)
                    message = f"the expected score for '{dimension}' is {found}, not a number."
                    reject_item(rows, file, position, "score-type", message)
        maps = [{key: value for key, value in expected.items() if as_score(value) is not None} for expected in maps]
        scores = scores.drop_nulls()
    dimensions = list(chain.from_iterable(maps))
    rows.extend("expected", repeated(positions, list(map(len, maps))), dimension=dimensions, score=scores)


def _holds_scores(item: Item) -> bool:
    """Whether a text item's ``expected`` is a map of scores, rather than the reference answer."""
    return type(item.get("expected")) is dict and "expected_scores" not in item


def scores_key(item: Item, kind: Kind) -> str:
    """The key that holds an item's expected scores, or would."""
    if _holds_scores(item):
        return "expected"
    return "expected_scores" if "expected_scores" in item else kind.scores_key
