"""Writes any cases as one keyed file, the shape that Output reads."""

from collections.abc import Sequence
from typing import Any

import polars as pl
from msgspec import UNSET

from goldframe.formats.base import OutputFile, Writer
from goldframe.formats.output.case_file import ANSWER, FIELDS, SUFFIXES, Record, as_input, document_of
from goldframe.formats.syntax import decoded, dump
from goldframe.model.case import Case

# Output wants a date for each cached output.
_UNKNOWN_DATE = "1970-01-01T00:00:00.000Z"


def put_back(_header: Any, cases: pl.DataFrame, target: OutputFile) -> bytes | None:
    if target.suffix not in SUFFIXES:
        return None
    named = zip(cases["case_id"], decoded(cases["record"]), strict=True)
    return dump({name: document_of(name, record, "keyed")[name] for name, record in named}, target)


def _write(cases: Sequence[Case], target: OutputFile) -> bytes:
    return dump({case.case_id: _record(case, target) for case in cases}, target)


def _record(case: Case, target: OutputFile) -> Record:
    truth = case.ground_truth
    fields = {
        "input": {target.text_key: case.input} if isinstance(case.input, str) else as_input(case.input),
        "ground_truth": truth if isinstance(truth, dict | None) else {ANSWER: truth},
        "last_output": None if case.output is UNSET else {"output": case.output, "date": _UNKNOWN_DATE},
        "expected_scores": case.expected,
        "tags": case.tags,
        "metadata": case.metadata,
    }
    others = {key: value for key, value in (case.extra or {}).items() if key not in (*fields, *FIELDS, "_source")}
    return {key: value for key, value in fields.items() if value is not None} | others


WRITER = Writer(SUFFIXES, _write)
