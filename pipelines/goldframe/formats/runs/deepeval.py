"""Reads DeepEval's test runs."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from goldframe.formats.base import Format
from goldframe.formats.document import Document
from goldframe.formats.rows import Rows
from goldframe.formats.runs.fields import as_milliseconds, as_number, as_verdict, present
from goldframe.formats.runs.result import (
    RunRows,
    ToolScore,
    distinct,
    mean_score,
    report_unread,
    shared_names,
    sorted_json,
)
from goldframe.formats.values import as_name, as_tags
from goldframe.io import jsontext

# DeepEval's name for a case that has none, and pytest's for the Nth parameter of a test.
_MADE_UP_NAME = re.compile(r"^(conversational_)?test_case_\d+$|\[\w*(case|golden)\d+\]$")
# `deepeval test run --repeat 4` makes `test[1-4]` of `test`, and `test[peru-1-4]` of `test[peru]`.
_REPEATED_NAME = re.compile(r"(?P<test>.*?)\[(?:(?P<parameters>.*)-)?(?P<attempt>\d+)-(?P<of>\d+)\]", re.DOTALL)


class _Metric(msgspec.Struct, rename="camel", gc=False):
    name: str | None = None
    metric: str | None = None  # The name, in runs of 2024.
    score: Any = None
    threshold: Any = None
    success: Any = None
    reason: Any = None
    error: Any = None
    flaky: Any = None  # Such a metric never fails its case.
    evaluation_model: Any = None
    strict_mode: Any = None


class _Span(msgspec.Struct, rename="camel", gc=False):
    name: Any = None
    metrics_data: list[_Metric] | None = None


class _Trace(msgspec.Struct, rename="camel", gc=False):
    metrics_data: list[_Metric] | None = None
    base_spans: list[_Span] | None = None
    agent_spans: list[_Span] | None = None
    llm_spans: list[_Span] | None = None
    retriever_spans: list[_Span] | None = None
    tool_spans: list[_Span] | None = None

    @property
    def spans(self) -> list[_Span]:
        kinds = (self.base_spans, self.agent_spans, self.llm_spans, self.retriever_spans, self.tool_spans)
        return [span for spans in kinds for span in spans or ()]


class _Case(msgspec.Struct, rename="camel", gc=False):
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
    trace: _Trace | None = None
    completion_time: Any = None
    token_cost: Any = None
    input_token_count: Any = None
    output_token_count: Any = None


class _Total(msgspec.Struct):
    metric: Any = None


class _TestRun(msgspec.Struct, rename="camel"):
    test_cases: list[_Case] = []
    conversational_test_cases: list[_Case] = []
    metrics_scores: list[_Total] | None = None
    hyperparameters: dict[str, Any] | None = None
    identifier: Any = None
    test_run_data: "_TestRun | None" = None  # .deepeval/.latest_test_run.json wraps the run.


_Dimensions = dict[str, list[_Metric]]


def _recognises(document: Document) -> bool:
    match document.head:
        case {"testRunData": dict()} | {"testCases": list(), "conversationalTestCases": list()}:
            return True
        case {"testCases": [dict(first), *_]} | {"conversationalTestCases": [dict(first), *_]}:
            return not first.keys().isdisjoint(("actualOutput", "metricsData", "metricsMetadata"))
    return False


def _read(document: Document, rows: Rows) -> None:
    file = jsontext.decode(document.utf8, document.name, _TestRun)
    file = file.test_run_data or file
    cases = [*_in_order(file.test_cases), *_in_order(file.conversational_test_cases)]
    settings = {key.lower(): value for key, value in (file.hyperparameters or {}).items()}
    contents = [sorted_json(_content(case)) for case in cases]
    names = _without_repeats([as_name(case.name) for case in cases], contents)
    # Every case that one pytest function asserts is given that function's name.
    shared = shared_names(zip(names, contents, strict=True))
    dimensions = _dimensions(cases)
    run = RunRows(rows)
    for case, written, content, own in zip(cases, names, contents, dimensions, strict=True):
        name = None if written in shared or _MADE_UP_NAME.search(written or "") else written
        position = run.case((name, msgspec.Raw(content)), **_case_columns(case, name, written))
        _add_result(run, position, as_name(settings.get("model")), case, own)
    metrics: _Dimensions = defaultdict(list)
    for name, each in (pair for own in dimensions for pair in own.items()):
        metrics[name] += each
    rows.header = {
        "name": as_name(file.identifier),
        "extra": present(hyperparameters=file.hyperparameters, **_describe(metrics)),
    }
    read = {metric.name or metric.metric for each in metrics.values() for metric in each}
    unread = (total.metric for total in file.metrics_scores or () if as_name(total.metric) not in read)
    report_unread(
        rows, document.name, (f"{name} (it is in the run's totals, but in none of its cases)" for name in unread)
    )


def _in_order(cases: list[_Case]) -> list[_Case]:
    return sorted(cases, key=lambda case: case.order or 0)


def _without_repeats(names: list[str | None], contents: list[bytes]) -> list[str | None]:
    """Takes the number of the repeat out of each name, once some case has shown that the numbers are repeats."""
    matches = [_REPEATED_NAME.fullmatch(name) if name and name.endswith("]") else None for name in names]
    attempts = defaultdict(set)
    for found, content in zip(matches, contents, strict=True):
        if found:
            attempts[found["of"], found["test"], found["parameters"], content].add(found["attempt"])
    counts = {key[0] for key, numbers in attempts.items() if len(numbers) > 1}
    return [
        found["test"] + (f"[{found['parameters']}]" if found["parameters"] else "")
        if found and found["of"] in counts
        else name
        for name, found in zip(names, matches, strict=True)
    ]


def _case_columns(case: _Case, name: str | None, written: str | None) -> dict[str, Any]:
    return {
        "name": name,
        "input": _input(case),
        "ground_truth": case.expected_outcome if case.expected_output is None else case.expected_output,
        "metadata": case.metadata or case.additional_metadata,
        "tags": as_tags(case.tags),
        "extra": present(
            test_name=None if name else written,
            context=case.context,
            retrieval_context=case.retrieval_context,
            tools_called=case.tools_called,
            expected_tools=case.expected_tools,
        ),
    }


def _add_result(run: RunRows, position: int, model: str | None, case: _Case, dimensions: _Dimensions) -> None:
    scores = {name: _score(each[0]) if len(each) == 1 else _combined(each) for name, each in dimensions.items()}
    deciding = [score for name, score in scores.items() if not dimensions[name][0].flaky]
    # A case that failed only because a judge did has no verdict.
    is_judged = any(score.verdict == "fail" for score in deciding) or None not in (score.value for score in deciding)
    run.result(
        position,
        model,
        scores,
        overall=as_number(case.success) if scores and is_judged else None,
        output=_turns(case) or case.actual_output,
        # `runDuration` and `evaluationCost` are the judge's.
        latency_ms=as_milliseconds(case.completion_time),
        cost_usd=case.token_cost,
        input_tokens=case.input_token_count,
        output_tokens=case.output_token_count,
    )


def _content(case: _Case) -> Any:
    """What two attempts at one case have in common."""
    return (
        case.multimodal_input or case.input,
        case.scenario,
        _asked(case),
        case.expected_output,
        case.expected_outcome,
        case.context,
    )


def _input(case: _Case) -> Any:
    """A conversation's input is its scenario, or else the user's side of it: the replies change from run to run."""
    return {"scenario": case.scenario} if case.scenario else _asked(case) or case.multimodal_input or case.input


def _asked(case: _Case) -> list[dict[str, Any]]:
    return [turn for turn in _turns(case) if turn["role"] == "user"]


def _turns(case: _Case) -> list[dict[str, Any]]:
    turns = [{"role": turn.get("role"), "content": turn.get("content")} for turn in case.turns or ()]
    for pair in case.test_cases or ():
        turns += [{"role": "user", "content": pair.input}, {"role": "assistant", "content": pair.actual_output}]
    return turns


def _dimensions(cases: list[_Case]) -> list[_Dimensions]:
    """Each case's metrics by dimension. A span's is ``SPAN.METRIC`` if the run uses that metric in other places too."""
    placed = [list(_metrics(case)) for case in cases]
    places = defaultdict(set)
    for place, name, _ in (each for own in placed for each in own):
        places[name].add(place)
    found: list[_Dimensions] = [{} for _ in cases]
    for dimensions, own in zip(found, placed, strict=True):
        for place, name, metric in own:
            dimensions.setdefault(f"{place}.{name}" if place and len(places[name]) > 1 else name, []).append(metric)
    return found


def _metrics(case: _Case) -> Iterator[tuple[str | None, str, _Metric]]:
    """The name of the span, if any, and of the metric, for each metric of a case. A trace repeats those of its case."""
    own = case.metrics_data or case.metrics_metadata or (case.trace and case.trace.metrics_data)
    placed: list[tuple[str | None, list[_Metric] | None]] = [(None, own or None)]
    placed += [(as_name(span.name) or "span", span.metrics_data) for span in (case.trace.spans if case.trace else ())]
    placed += [("turn", turn.metrics_data or turn.metrics_metadata) for turn in case.test_cases or ()]
    for place, metrics in placed:
        names = distinct(each.name or each.metric or "metric" for each in metrics or ())
        yield from ((place, name, metric) for name, metric in zip(names, metrics or (), strict=True))


def _score(metric: _Metric) -> ToolScore:
    if metric.error:
        return ToolScore(None, None, as_name(metric.error))
    return ToolScore(as_number(metric.score), as_verdict(metric.success), as_name(metric.reason))


def _combined(metrics: list[_Metric]) -> ToolScore:
    """The score of a span that ran several times in one case."""
    return mean_score(list(map(_score, metrics)))


def _describe(dimensions: _Dimensions) -> dict[str, Any]:
    """What the run shows of each dimension: its direction, its judge, and whether it may fail a case."""
    ceilings = {name: set(map(_is_ceiling, metrics)) - {None} for name, metrics in dimensions.items()}
    judges = {name: {as_name(each.evaluation_model) or "" for each in all} - {""} for name, all in dimensions.items()}
    return {
        "lower_is_better": [name for name, found in ceilings.items() if found == {True}],
        "higher_is_better": [name for name, found in ceilings.items() if found == {False}],
        "informational": [name for name, metrics in dimensions.items() if all(each.flaky for each in metrics)],
        "evaluators": {name: ", ".join(sorted(models)) for name, models in judges.items() if models},
    }


def _is_ceiling(metric: _Metric) -> bool | None:
    """Whether a metric passes below its threshold, as toxicity did before DeepEval 4. None where it does not show."""
    score, threshold = as_number(metric.score), as_number(metric.threshold)
    if metric.error or score is None or threshold is None or type(metric.success) is not bool:
        return None
    if score == threshold:
        # In strict mode only a perfect score passes, and the threshold is that score.
        return {0.0: True, 1.0: False}.get(threshold) if metric.strict_mode else None
    return metric.success == (score < threshold)


FORMAT = Format("deepeval-run", "DeepEval test run", "results", (".json",), _recognises, _read)
