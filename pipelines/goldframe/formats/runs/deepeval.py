"""Reads DeepEval's test runs."""

import re
from typing import Any

import msgspec

from goldframe.formats.base import Format
from goldframe.formats.document import Document
from goldframe.formats.rows import Rows
from goldframe.formats.runs.fields import as_milliseconds, as_number, as_verdict, present
from goldframe.formats.runs.result import Run, Score, numbered, shared_names
from goldframe.formats.values import as_name, as_score, as_tags
from goldframe.io import jsontext

# DeepEval's name for a case that has none, and pytest's for the Nth parameter of a test.
_MADE_UP_NAME = re.compile(r"^(conversational_)?test_case_\d+$|\[\w*(case|golden)\d+\]$")


class _Metric(msgspec.Struct):
    name: str | None = None
    metric: str | None = None  # The name, in runs of 2024.
    score: Any = None
    threshold: Any = None
    success: Any = None
    reason: Any = None
    error: Any = None


class _Case(msgspec.Struct, rename="camel"):
    name: Any = None
    order: int | None = None
    input: Any = None
    multimodal_input: Any = None
    actual_output: Any = None
    expected_output: Any = None
    scenario: Any = None
    turns: list[dict[str, Any]] | None = None
    test_cases: "list[_Case] | None" = None  # The turns, in older runs.
    expected_outcome: Any = None
    context: Any = None
    retrieval_context: Any = None
    tools_called: Any = None
    expected_tools: Any = None
    metadata: dict[str, Any] | None = None
    additional_metadata: dict[str, Any] | None = None
    tags: Any = None
    success: Any = None
    metrics_data: list[_Metric] | None = None
    metrics_metadata: list[_Metric] | None = None
    completion_time: Any = None
    token_cost: Any = None

    @property
    def metrics(self) -> dict[str, _Metric]:
        metrics = self.metrics_data or self.metrics_metadata or []
        return dict(zip(numbered(each.name or each.metric or "metric" for each in metrics), metrics, strict=True))


class _Run(msgspec.Struct, rename="camel"):
    test_cases: list[_Case] = []
    conversational_test_cases: list[_Case] = []
    hyperparameters: dict[str, Any] | None = None
    identifier: Any = None
    test_run_data: "_Run | None" = None  # .deepeval/.latest_test_run.json wraps the run.


def _recognises(document: Document) -> bool:
    match document.head:
        case {"testRunData": dict()} | {"testCases": list(), "conversationalTestCases": list()}:
            return True
        case {"testCases": [dict(first), *_]} | {"conversationalTestCases": [dict(first), *_]}:
            return not first.keys().isdisjoint(("actualOutput", "metricsData", "metricsMetadata"))
    return False


def _read(document: Document, rows: Rows) -> None:
    file = jsontext.decode(document.utf8, document.name, _Run)
    file = file.test_run_data or file
    cases = [*_in_order(file.test_cases), *_in_order(file.conversational_test_cases)]
    settings = {key.lower(): value for key, value in (file.hyperparameters or {}).items()}
    # Every case that one pytest function asserts is given that function's name.
    shared = shared_names((as_name(case.name), _content(case)) for case in cases)
    run = Run(rows)
    for case in cases:
        _add_result(run, _add_case(run, case, shared), as_name(settings.get("model")), case)
    extra = present(hyperparameters=file.hyperparameters, lower_is_better=_lower_is_better(cases))
    rows.header = {"name": as_name(file.identifier), "extra": extra}


def _add_case(run: Run, case: _Case, shared: set[str | None]) -> int:
    written = as_name(case.name)
    name = None if written in shared or _MADE_UP_NAME.search(written or "") else written
    return run.case(
        (name, _content(case)),
        name=name,
        input=_input(case),
        ground_truth=case.expected_outcome if case.expected_output is None else case.expected_output,
        metadata=case.metadata or case.additional_metadata,
        tags=as_tags(case.tags),
        extra=present(
            test_name=None if name else written,
            context=case.context,
            retrieval_context=case.retrieval_context,
            tools_called=case.tools_called,
            expected_tools=case.expected_tools,
        ),
    )


def _add_result(run: Run, position: int, model: str | None, case: _Case) -> None:
    scores = {dimension: _score(metric) for dimension, metric in case.metrics.items()}
    is_judged = bool(scores) and all(score.value is not None for score in scores.values())
    run.result(
        position,
        model,
        scores,
        overall=as_number(case.success) if is_judged else None,
        output=_turns(case) or case.actual_output,
        # `runDuration` and `evaluationCost` are the judge's.
        latency_ms=as_milliseconds(case.completion_time),
        cost_usd=as_score(case.token_cost),
    )


def _in_order(cases: list[_Case]) -> list[_Case]:
    return sorted(cases, key=lambda case: case.order or 0)


def _content(case: _Case) -> Any:
    return _input(case), case.expected_output, case.expected_outcome, case.context


def _input(case: _Case) -> Any:
    """A conversation's input is its scenario, or else the user's side of it: the replies change from run to run."""
    if case.scenario:
        return {"scenario": case.scenario}
    asked = [turn for turn in _turns(case) if turn["role"] == "user"]
    return asked or case.multimodal_input or case.input


def _turns(case: _Case) -> list[dict[str, Any]]:
    turns = [{"role": turn.get("role"), "content": turn.get("content")} for turn in case.turns or ()]
    for pair in case.test_cases or ():
        turns += [{"role": "user", "content": pair.input}, {"role": "assistant", "content": pair.actual_output}]
    return turns


def _score(metric: _Metric) -> Score:
    if metric.error:
        return Score(None, None, as_name(metric.error))
    return Score(as_score(metric.score), as_verdict(metric.success), as_name(metric.reason))


def _lower_is_better(cases: list[_Case]) -> list[str]:
    """The metrics, such as toxicity, whose threshold the run shows to be a ceiling."""
    ceilings: dict[str, bool] = {}
    for case in cases:
        for name, metric in case.metrics.items():
            score, threshold = _score(metric), as_score(metric.threshold)
            if score.value is None or threshold is None or score.verdict is None or score.value == threshold:
                continue
            is_ceiling = (score.verdict == "pass") == (score.value < threshold)
            ceilings[name] = ceilings.get(name, True) and is_ceiling
    return [name for name, is_ceiling in ceilings.items() if is_ceiling]


FORMAT = Format("deepeval-run", "DeepEval test run", "results", (".json",), _recognises, _read)
