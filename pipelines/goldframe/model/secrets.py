"""Redacts what a run produced as it enters the five tables, whatever its format."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from goldframe.errors import SourceError
from goldframe.io import jsontext
from goldframe.io.redaction import Redactor, redactor
from goldframe.model.findings import Finding
from goldframe.model.options import Reading
from goldframe.model.tables import NAMES, Tables

# Table, column, and whether it holds JSON.
_PRODUCED = (("results", "output", True), ("results", "error", False), ("scores", "reason", False))
# A file's settings, and a second copy of each output, are in these.
_COPIES = (("cases", "record"), ("cases", "extra"), ("sources", "record"), ("sources", "extra"))
_WRITTEN_BY_A_PERSON = ("input", "ground_truth", "metadata")
# The columns of a table of results that a run wrote, and that are kept as metadata.
_OF_A_RUN = re.compile(r"(?i)error|exception|traceback|stderr|reason|explanation|feedback")
# What a run has cached in a workflow's case.
_CACHED = ("last_output", "last_eval")
# The keys of these objects are the names of dimensions, and one may well be called `no_secret`.
_BY_DIMENSION = ("evaluators", "calibration", "expected", "scores", "metrics", "dimension_averages", "weights")

# Takes a value, and what a person wrote in the same row.
_Cleaner = Callable[[Any, list[Any]], Any]


def redact_frames(
    frames: Mapping[str, pl.DataFrame], holds: str, reading: Reading
) -> tuple[dict[str, pl.DataFrame], int]:
    """Returns a batch of tables without the secrets in its outputs, errors and reasons, and how many values changed.

    Tables and columns may be absent. What a person wrote in a case is never changed; the readers of traces redact an
    input before it is hashed. Redacting twice changes nothing more.
    """
    hider, clean, count = redactor(reading), dict(frames), 0
    changes: dict[str, Any] = {}
    for table, column, is_json in _PRODUCED:
        if table in clean and column in clean[table]:
            raw = clean[table][column]
            texts, changed = hider.column(raw, is_json=is_json)
            if changed:
                clean[table], count = clean[table].with_columns(texts), count + changed
                changes |= _changes(raw, texts, is_json) if holds == "cases" else {}
    if holds == "results" and "cases" in clean and "metadata" in clean["cases"]:
        suspects = hider.suspects(clean["cases"]["metadata"])
        clean["cases"] = _with_rows_cleaned(clean["cases"], "metadata", suspects, partial(_in_metadata, hider))
    cleaner = partial(_in_dataset, hider, changes) if holds == "cases" else partial(_in_results, hider)
    for table, column in _COPIES:
        if table in clean and column in clean[table]:
            texts = clean[table][column]
            if holds == "cases" and not changes and texts.null_count() < len(texts):
                texts = texts.set(~texts.str.contains_any([f'"{key}"' for key in _CACHED]), None)
            clean[table] = _with_rows_cleaned(clean[table], column, hider.suspects(texts), cleaner)
    return clean, count


def redact_tables(tables: Tables, reading: Reading) -> Tables:
    """Applies the patterns of ``reading`` to tables that were read without them. The rows are brought into memory."""
    holds = "cases" if all(header.holds == "cases" for header in tables.headers) else "results"
    frames, _ = redact_frames({name: tables.frame(name) for name in NAMES}, holds, reading)
    return replace(Tables.of(frames, tables.findings), read_as=tables.read_as, files=tables.files)


def redact_finding(finding: Finding, reading: Reading) -> Finding:
    """Returns a finding without the secrets in its message, and in the record that could not be read."""
    hider = redactor(reading)
    return replace(finding, message=hider.text(finding.message), record=finding.record and hider.text(finding.record))


def _changes(raw: pl.Series, clean: pl.Series, is_json: bool) -> dict[str, Any]:
    """The redacted form of each value that has one, by the JSON of the raw value."""
    pairs = list(zip(raw.filter(raw != clean), clean.filter(raw != clean), strict=True))
    if is_json:
        pairs = [(jsontext.decode(old, "output"), jsontext.decode(new, "output")) for old, new in pairs]
    return {jsontext.text(old): new for old, new in pairs}


def _with_rows_cleaned(frame: pl.DataFrame, column: str, indexes: list[int], cleaner: _Cleaner) -> pl.DataFrame:
    if not indexes:
        return frame
    rows = frame.select(column, *(name for name in _WRITTEN_BY_A_PERSON if name in frame and name != column))[indexes]
    changed = {}
    for index, texts in zip(indexes, rows.iter_rows(), strict=True):
        value, *written = (jsontext.decode(text, column) for text in texts if text)
        if (clean := cleaner(value, written)) != value:
            changed[index] = jsontext.text(clean)
    if not changed:
        return frame
    return frame.with_columns(frame[column].clone().scatter(list(changed), list(changed.values())))


def _in_dataset(hider: Redactor, changes: dict[str, Any], value: Any, written: list[Any]) -> Any:
    """A dataset is a person's own, but for the outputs that are stored in it."""
    if value in written:
        return value
    if (text := jsontext.text(value)) in changes:
        return changes[text]
    if isinstance(value, dict | list) and jsontext.text(text) in changes:  # An error, which the tables hold as text.
        return hider.value(value)
    cleaned = partial(_in_dataset, hider, changes, written=written)
    if isinstance(value, dict):
        return {key: hider.value(member) if key in _CACHED else cleaned(member) for key, member in value.items()}
    if isinstance(value, list):
        return list(map(cleaned, value))
    if isinstance(value, str) and value.startswith(("{", "[")):  # JSON in a cell.
        with suppress(SourceError):
            if (text := jsontext.text(jsontext.decode(value, "a cell"))) in changes:
                return jsontext.text(changes[text])
    return value


def _in_metadata(hider: Redactor, value: Any, _written: list[Any]) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: hider.value(member) if _OF_A_RUN.search(key) else member for key, member in value.items()}


def _in_results(hider: Redactor, value: Any, written: list[Any]) -> Any:
    return _with_dimensions(value, hider.redact(value, keep=set(_strings(written)))[0], hider)


def _with_dimensions(value: Any, clean: Any, hider: Redactor) -> Any:
    """Puts back the scores and versions that were hidden only for their dimension's name."""
    if not isinstance(value, dict) or not isinstance(clean, dict) or clean is value:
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
