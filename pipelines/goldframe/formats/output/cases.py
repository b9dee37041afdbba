"""Reads a workflow's case files into the tables."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from goldframe.formats.base import Format
from goldframe.formats.document import Document
from goldframe.formats.evaly.kinds import CONTAINERS
from goldframe.formats.output import case_file, writer
from goldframe.formats.output.case_file import FIELDS, WorkflowCase
from goldframe.formats.rows import JSON_NULL, Rows
from goldframe.formats.values import as_name, as_score, shown

_IN_A_WORKFLOW = re.compile(r"(^|/)workflows/.+/tests/datasets/[^/]+$")
_UNQUOTED_DATE = re.compile(r"date: +\d{4}-")


def _recognises(document: Document) -> bool:
    if document.syntax != "yaml":
        return False
    if _IN_A_WORKFLOW.search(document.name):
        return True
    head = document.head
    if not isinstance(head, dict) or any(isinstance(head.get(key), list) for key in (*CONTAINERS, "steps", "tests")):
        return False
    return any(isinstance(record, dict) and record.keys() & FIELDS[1:] for record in (head, *head.values()))


def _read(document: Document, rows: Rows) -> None:
    parsed = case_file.parse(document.value, document.name)
    if not rows.header:
        folder = Path(document.location).absolute().parent
        is_in_place = folder.parts[-2:] == ("tests", "datasets")
        rows.header = {"type": "workflow", "name": folder.parents[1].name if is_in_place else None}
    rows.findings += parsed.problems
    for case in parsed.cases:
        position = _add_case(case, rows)
        _add_expected(case, position, rows)
        if (case.has_output or case.last_eval) and (
            rows.projection.wants("results") or rows.projection.wants("scores")
        ):
            _add_result(case, position, rows)
        for severity, rule, message in case_file.remarks(case) if rows.projection.checks else ():
            rows.note(severity, rule, case.location, message)
    if rows.projection.checks and _UNQUOTED_DATE.search(document.text):
        for case in _with_unquoted_dates(document, parsed.cases):
            rows.note("warning", "unquoted-date", case.location, "Output refuses a `date` without quotes. Add them.")


def _add_case(case: WorkflowCase, rows: Rows) -> int:
    own = case.as_case()
    return rows.case(
        name=own.name,
        input=own.input,
        ground_truth=own.ground_truth,
        metadata=own.metadata,
        tags=own.tags,
        extra=own.extra,
        record=case.record,
    )


def _add_expected(case: WorkflowCase, position: int, rows: Rows) -> None:
    expected = case.record.get("expected_scores")
    for dimension, value in expected.items() if isinstance(expected, dict) else ():
        if (score := as_score(value)) is None:
            message = f"the expected score for '{dimension}' is {shown(value)}, not a number."
            rows.reject("score-type", case.location, message)
        else:
            rows.add("expected", position, dimension=dimension, score=score)


def _add_result(case: WorkflowCase, position: int, rows: Rows) -> None:
    cached, judged = case.last_output, _evaluators(case)
    output = cached.get("output")
    rows.add(
        "results",
        position,
        status="success" if judged else "unscored",
        output=JSON_NULL if case.has_output and output is None else output,
        started_at=case_file.moment(cached.get("date")),
        latency_ms=as_score(cached.get("executionTimeMs")),
    )
    for name, entry in judged.items():
        value = entry.get("value")
        rows.add(
            "scores",
            position,
            dimension=name,
            score=float(value) if isinstance(value, bool) else None if isinstance(value, str) else as_score(value),
            verdict=as_name(entry.get("verdict")),
            reason=as_name(entry.get("reasoning")),
        )


def _evaluators(case: WorkflowCase) -> dict[str, dict[str, Any]]:
    result = case.last_eval.get("output")
    entries = result.get("evaluators") if isinstance(result, dict) else None
    return {
        name: entry
        for entry in (entries if isinstance(entries, list) else ())
        if isinstance(entry, dict) and (name := as_name(entry.get("name")))
    }


def _with_unquoted_dates(document: Document, cases: list[WorkflowCase]) -> Iterator[WorkflowCase]:
    """goldframe keeps such a date as text; js-yaml makes it an object, which Output's schema refuses."""
    from goldframe.io.yamltext.outline import outline

    root = outline(document.text, document.name)
    for case in cases if root else ():
        under = () if case.key is None else (case.key,)
        dates = (root.at(*under, block, "date") for block in ("last_output", "last_eval") if root)
        if any(date and document.text[date.start : date.start + 4].isdigit() for date in dates):
            yield case


FORMAT = Format(
    "output",
    "Output workflow cases",
    "cases",
    case_file.SUFFIXES,
    _recognises,
    _read,
    pooled=True,
    writer=writer.WRITER,
    put_back=writer.put_back,
)
