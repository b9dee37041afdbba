"""Redacts what a run produced as it enters the five tables, whatever its format."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from goldframe.io import jsontext
from goldframe.io.redaction import Redactor, redactor
from goldframe.model.findings import Finding
from goldframe.model.options import Reading

# Table, column, and whether it holds JSON.
_PRODUCED = (("results", "output", True), ("results", "error", False), ("scores", "reason", False))
# Another tool's file keeps its settings and a second copy of each output in these.
_COPIES = (("cases", "record"), ("cases", "extra"), ("sources", "record"), ("sources", "extra"))
# A dataset is a person's own, but for what a run has cached in it under these keys.
_CACHED = ("last_output", "last_eval")
_WRITTEN_BY_A_PERSON = ("input", "ground_truth", "metadata")
# The keys of these objects are the names of dimensions, and one may well be called `no_secret`.
_BY_DIMENSION = frozenset(
    {"evaluators", "calibration", "expected", "scores", "metrics", "dimension_averages", "weights"}
)


def redact_frames(
    frames: Mapping[str, pl.DataFrame], holds: str, reading: Reading
) -> tuple[dict[str, pl.DataFrame], int]:
    """A batch of tables without the secrets in its outputs, errors and reasons, and how many values were changed.

    Tables and columns may be absent. What a person wrote in a case is never changed; the readers of
    traces redact an input before it is hashed. Redacting twice changes nothing more.
    """
    hider, clean, count = redactor(reading), dict(frames), 0
    for table, column, is_json in _PRODUCED:
        if table in clean and column in clean[table]:
            texts, changed = hider.column(clean[table][column], is_json=is_json)
            if changed:
                clean[table], count = clean[table].with_columns(texts), count + changed
    for table, column in _COPIES:
        if table in clean and column in clean[table]:
            clean[table] = _without_copies(clean[table], column, hider, is_dataset=holds == "cases")
    return clean, count


def redact_finding(finding: Finding, reading: Reading) -> Finding:
    """A finding without the secrets in its message, and in the record that could not be read."""
    hider = redactor(reading)
    return replace(finding, message=hider.text(finding.message), record=finding.record and hider.text(finding.record))


def _without_copies(frame: pl.DataFrame, column: str, hider: Redactor, *, is_dataset: bool) -> pl.DataFrame:
    texts = frame[column]
    if is_dataset and texts.null_count() < len(texts):
        texts = texts.set(~texts.str.contains_any([f'"{key}"' for key in _CACHED]), None)
    indexes = hider.suspects(texts)
    if not indexes:
        return frame
    written = [name for name in _WRITTEN_BY_A_PERSON if name in frame]
    changed = {}
    for index, (text, *theirs) in zip(indexes, frame.select(column, *written)[indexes].iter_rows(), strict=True):
        value = jsontext.decode(text, column)
        keep = {string for each in theirs if each for string in _strings(jsontext.decode(each, column))}
        if is_dataset and isinstance(value, dict):
            clean = value | {key: hider.value(value[key]) for key in _CACHED if key in value}
        else:
            clean = value if is_dataset else _with_dimensions(value, hider.redact(value, keep=keep)[0], hider)
        if clean != value:
            changed[index] = jsontext.text(clean)
    return (
        frame.with_columns(frame[column].clone().scatter(list(changed), list(changed.values()))) if changed else frame
    )


def _with_dimensions(value: Any, clean: Any, hider: Redactor) -> Any:
    """Puts back the scores and versions that were hidden only for their dimension's name."""
    if not isinstance(value, dict) or not isinstance(clean, dict):
        return clean
    for key in value.keys() & clean.keys():
        if key in _BY_DIMENSION and isinstance(value[key], dict):
            clean[key] = {dimension: hider.value(member) for dimension, member in value[key].items()}
        else:
            clean[key] = _with_dimensions(value[key], clean[key], hider)
    return clean


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _strings(member)
