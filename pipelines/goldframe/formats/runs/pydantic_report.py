"""Reads the reports of pydantic-evals, as ``EvaluationReportAdapter`` writes them."""

import re
from typing import Any

import msgspec

from goldframe.formats.base import Format
from goldframe.formats.document import Document
from goldframe.formats.rows import Rows
from goldframe.formats.runs.fields import as_milliseconds, as_number, as_verdict, present
from goldframe.formats.runs.result import RunRows, ToolScore, pooled_share, report_unread, shared_names
from goldframe.formats.values import as_name
from goldframe.io import jsontext

_MADE_UP_NAME = re.compile(r"Case \d+")
_ASSERTIONS = "assertions"  # The report's name for the share of all assertions that held.
_USAGE = ("input_tokens", "output_tokens", "cost")


class _Evaluation(msgspec.Struct, gc=False):
    value: Any = None
    reason: Any = None
    evaluator_version: Any = None


class _EvaluatorFailure(msgspec.Struct, gc=False):
    name: str = "evaluator"
    error_message: Any = None


class _Case(msgspec.Struct, gc=False):
    """A case that was evaluated, or one whose task raised ``error_message``."""

    inputs: Any
    name: str | None = None
    source_case_name: str | None = None  # The name without the number of the repeat.
    metadata: Any = None
    expected_output: Any = None
    output: Any = None
    error_message: str | None = None
    metrics: dict[str, Any] = {}
    attributes: Any = None
    scores: dict[str, _Evaluation] = {}
    labels: dict[str, _Evaluation] = {}
    assertions: dict[str, _Evaluation] = {}
    evaluator_failures: list[_EvaluatorFailure] = []
    task_duration: Any = None

    @property
    def given_name(self) -> str | None:
        return as_name(self.source_case_name or self.name)


class _Report(msgspec.Struct):
    cases: list[_Case]
    failures: list[_Case] = []
    name: Any = None
    dataset_name: Any = None
    analyses: list[dict[str, Any]] | None = None
    experiment_metadata: dict[str, Any] | None = None


def _recognises(document: Document) -> bool:
    match document.head:
        case {"cases": [{"inputs": _, "assertions": dict()}, *_]}:
            return True
        case {"cases": [], "failures": [{"error_message": _}, *_]}:
            return True
    return False


def _read(document: Document, rows: Rows) -> None:
    report = jsontext.decode(document.utf8, document.name, _Report)
    cases = [*report.cases, *report.failures]
    shared = shared_names((case.given_name, case.inputs) for case in cases)
    model = as_name((report.experiment_metadata or {}).get("model"))
    counts = [len(case.assertions) for case in report.cases if case.assertions]
    # With repeats the report averages each case's share. Without, it pools the assertions of all cases.
    is_pooled = bool(counts) and not any(case.source_case_name for case in cases)
    assertions_per_case = sum(counts) / len(counts) if is_pooled else None
    run = RunRows(rows)
    for case in cases:
        name = case.given_name
        position = run.case(
            (name, case.inputs),
            name=None if name in shared or _MADE_UP_NAME.fullmatch(name or "") else name,
            input=case.inputs,
            ground_truth=case.expected_output,
            metadata=case.metadata if isinstance(case.metadata, dict) else present(metadata=case.metadata),
            extra=present(
                attributes=case.attributes,
                metrics={key: value for key, value in case.metrics.items() if key not in _USAGE},
            ),
        )
        _add_result(run, position, model, case, assertions_per_case)
    evaluations = (each for case in cases for each in (case.scores | case.assertions).items())
    rows.header = {
        "name": as_name(report.dataset_name or report.name),
        "extra": present(
            target=as_name(report.name),
            experiment_metadata=report.experiment_metadata,
            analyses=report.analyses,
            evaluators={name: as_name(each.evaluator_version) for name, each in evaluations if each.evaluator_version},
            informational=[_ASSERTIONS] if counts else None,
        ),
    }
    labels = dict.fromkeys(name for case in cases for name in case.labels)
    report_unread(rows, document.name, (f"{name} (its values are labels, not numbers)" for name in labels))
    titles = (each.get("title") or each.get("type") for each in report.analyses or ())
    report_unread(rows, document.name, (f"{title} (it is an analysis of the whole report)" for title in titles))


def _add_result(run: RunRows, position: int, model: str | None, case: _Case, assertions_per_case: float | None) -> None:
    scores = {
        failure.name: ToolScore(None, None, as_name(failure.error_message)) for failure in case.evaluator_failures
    }
    scores |= {name: ToolScore(None, None, as_name(label.value)) for name, label in case.labels.items()}
    for name, each in (case.scores | case.assertions).items():
        scores[name] = ToolScore(as_number(each.value), as_verdict(each.value), as_name(each.reason))
    overall = next(iter(scores.values())).value if len(scores) == 1 else None
    if held := [each.value is True for each in case.assertions.values()]:
        scores.setdefault(_ASSERTIONS, pooled_share(held, assertions_per_case or len(held)))
        overall = sum(held) / len(held)
    run.result(
        position,
        model,
        scores,
        output=case.output,
        error=None if case.error_message is None else case.error_message or "The task failed.",
        overall=None if case.evaluator_failures else overall,
        latency_ms=as_milliseconds(case.task_duration),
        cost_usd=case.metrics.get("cost"),
        input_tokens=case.metrics.get("input_tokens"),
        output_tokens=case.metrics.get("output_tokens"),
    )


FORMAT = Format("pydantic-evals-report", "pydantic-evals report", "results", (".json",), _recognises, _read)
