"""Lays cases out in columns that are read back as the same cases."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

from msgspec import UNSET, UnsetType

from goldframe.formats.base import Target
from goldframe.formats.records import Row
from goldframe.formats.tabular.layout import JSON_MARK, is_plain, is_reserved
from goldframe.formats.values import only
from goldframe.io import jsontext
from goldframe.model.case import Case
from goldframe.model.identity import lone_text

Columns = dict[str, list[Any]]

# With more keys than this, metadata is sparse and goes in one column.
_MOST_COLUMNS = 200


def columns(cases: Sequence[Case], target: Target) -> Columns:
    """``UNSET`` marks a case that has nothing in a column."""
    found = {
        "id": [UNSET if case.name is None else case.name for case in cases],
        **_inputs(cases, target),
        "ground_truth": [UNSET if case.ground_truth is None else case.ground_truth for case in cases],
        "output": [case.output for case in cases],
        "tags": [case.tags or UNSET for case in cases],
        **_spread([case.expected or {} for case in cases], "expected.", "expected_scores", is_plain),
        **_spread(list(map(other_fields, cases)), "", "metadata", lambda key: not is_reserved(key)),
    }
    return {name: values for name, values in found.items() if not only(values, UnsetType)} or {target.text_key: []}


def objects(cases: Sequence[Case], target: Target) -> list[Row]:
    found = columns(cases, target)
    rows = zip(*found.values(), strict=True)
    return [{name: value for name, value in zip(found, row, strict=True) if value is not UNSET} for row in rows]


def cells(cases: Sequence[Case], target: Target, is_native: Callable[[str, list[Any]], bool] | None = None) -> Columns:
    """Columns of text, and of the values that ``is_native`` accepts. The rest are JSON, under ``NAME:json``."""
    written: Columns = {}
    for name, values in columns(cases, target).items():
        given = [value for value in values if value is not UNSET]
        if (only(given, str) and all(map(str.strip, given))) or (is_native and is_native(name, given)):
            written[name] = [None if value is UNSET else value for value in values]
        else:
            mark = "" if name.startswith("expected.") else JSON_MARK
            written[name + mark] = [None if value is UNSET else jsontext.text(value) for value in values]
    return written


def other_fields(case: Case, without: Sequence[str] = ()) -> Row:
    """The metadata, and with it the fields of the case's own format that the target has no place for."""
    metadata = case.metadata if isinstance(case.metadata, dict) else {}
    if not case.extra:
        return metadata
    return metadata | {key: value for key, value in case.extra.items() if key not in metadata and key not in without}


def _inputs(cases: Sequence[Case], target: Target) -> Columns:
    inputs = [case.input for case in cases]
    texts = list(map(lone_text, inputs))
    if None not in texts:
        return {target.text_key: texts}
    if only(inputs, dict) and all(inputs):
        keys = dict.fromkeys(chain.from_iterable(inputs))
        has_nulls = any(None in value.values() for value in inputs)
        if len(keys) <= _MOST_COLUMNS and all(map(is_plain, keys)) and not has_nulls:
            return {f"input.{key}": [value.get(key, UNSET) for value in inputs] for key in keys}
    return {"input": inputs}


def _spread(objects: list[Row], prefix: str, rest: str, fits: Callable[[str], bool]) -> Columns:
    """A column for each key that fits, and one named ``rest`` with an object of the others."""
    keys = dict.fromkeys(chain.from_iterable(objects))
    own = dict.fromkeys(filter(fits, keys) if len(keys) <= _MOST_COLUMNS else ())
    spread = {prefix + key: [value.get(key, UNSET) for value in objects] for key in own}
    if len(own) < len(keys):
        spread[rest] = [{key: value[key] for key in value if key not in own} or UNSET for value in objects]
    return spread
