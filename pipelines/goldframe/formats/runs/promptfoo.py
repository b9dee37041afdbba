"""Reads promptfoo's results: versions 1 to 3, as JSON or YAML, and the rows alone as JSON Lines."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
import xxhash

from goldframe.errors import SourceError
from goldframe.formats import records
from goldframe.formats.base import Format
from goldframe.formats.document import Document
from goldframe.formats.peers.promptfoo import ID_KEY
from goldframe.formats.peers.promptfoo_assertions import ground_truth_of
from goldframe.formats.peers.promptfoo_templates import literal_variables
from goldframe.formats.rows import Rows
from goldframe.formats.runs.fields import as_number, as_verdict, first_record, present
from goldframe.formats.runs.result import RunRows, ToolScore, distinct, report_unread, shared_names
from goldframe.formats.values import DEFAULT_MODEL, as_name, as_score
from goldframe.io import jsontext

_CALL_FAILED = 2  # A value of `failureReason`; 1 is a failed assertion.
_LABEL_LENGTH = 60
_SCENARIO = re.compile(r"__scenario_\d+__")  # The `conversationId` that promptfoo gives a scenario's tests.
# The heading of an output, "[provider] prompt", and then either its other columns or a verdict inside a cell.
_TABLE = re.compile(
    rb"(?s)(?>[^\n]*?\[[^\]\n]{1,200}\] ).*?(?:,Status,Score,Named Scores,|[,\n]\"?\[(?:PASS|FAIL)\] \(\d)"
)


class _Prompt(msgspec.Struct):
    label: str | None = None
    display: str | None = None


class _Provider(msgspec.Struct):
    id: str | None = None
    label: str | None = None


class _Usage(msgspec.Struct):
    prompt: Any = None
    completion: Any = None


class _Response(msgspec.Struct, rename="camel"):
    output: Any = None
    error: Any = None
    token_usage: _Usage | None = None


class _Grading(msgspec.Struct, rename="camel"):
    passed: Any = msgspec.field(name="pass", default=None)
    reason: Any = None
    assertion: Any = None
    metadata: Any = None
    component_results: "list[_Grading | None] | None" = None

    @property
    def is_judges_error(self) -> bool:
        return isinstance(self.metadata, dict) and self.metadata.get("graderError") is True

    def parts(self) -> "Iterator[_Grading]":
        """This grading and all those within it."""
        yield self
        for part in filter(None, self.component_results or ()):
            yield from part.parts()


class _Test(msgspec.Struct):
    vars: dict[str, Any] | None = None
    assertions: list[Any] | None = msgspec.field(name="assert", default=None)
    description: Any = None
    threshold: Any = None
    metadata: dict[str, Any] | None = None


class _Row(msgspec.Struct, rename="camel"):
    success: bool
    vars: dict[str, Any] | None = None
    test_case: _Test | None = None
    test_idx: int = 0
    prompt_idx: int = 0
    prompt: _Prompt | None = None
    provider: _Provider | str | None = None
    response: _Response | None = None
    error: Any = None
    failure_reason: int | None = None
    score: Any = None
    named_scores: dict[str, Any] | None = None
    grading_result: _Grading | None = None
    latency_ms: Any = None
    cost: Any = None

    @property
    def variables(self) -> dict[str, Any]:
        """A test holds them as the user wrote them, and a row what they were resolved to."""
        return (self.test_case.vars if self.test_case else None) or self.vars or {}

    @property
    def content(self) -> Any:
        return self.variables, self.test_case

    @property
    def name(self) -> str | None:
        return as_name((self.test_case.metadata or {}).get(ID_KEY)) if self.test_case else None


class _Totals(msgspec.Struct, rename="camel"):
    named_scores: dict[str, Any] | None = None


class _Column(msgspec.Struct):
    metrics: _Totals | None = None


class _Summary(msgspec.Struct):
    results: list[_Row]
    timestamp: Any = None
    stats: Any = None
    prompts: list[_Column] | None = None


class _File(msgspec.Struct, rename="camel"):
    results: _Summary | list[_Row]
    timestamp: Any = None
    stats: Any = None
    eval_id: Any = None
    config: dict[str, Any] | None = None


def _is_row(row: Any) -> bool:
    if not isinstance(row, dict):
        return False
    return {"promptIdx", "provider"} <= row.keys() or (
        {"vars", "success"} <= row.keys() and isinstance(row.get("prompt"), dict)
    )


def _recognises(document: Document) -> bool:
    if document.suffix == ".csv":
        return not document.map and bool(_TABLE.match(document.utf8[:16384]))
    first = first_record(document)
    match first:
        case {"evalId": _, "results": dict()} | {"results": {"version": int(), "results": list()}}:
            return True
        case {"version": int(), "results": list(), "stats": {"successes": _}}:
            return True
        case {"results": [row, *_]} | {"results": {"results": [row, *_]}}:
            return _is_row(row)
    return _is_row(first)


def _read(document: Document, rows: Rows) -> None:
    if document.suffix == ".csv":
        raise SourceError(
            f"{document.name}: this is promptfoo's table of results, which rounds the scores and leaves out the "
            "assertions, errors and tokens. Export JSON instead: promptfoo export eval latest -o results.json"
        )
    if isinstance(document.head, list) and "results" not in first_record(document):
        results = [row for batch in records.batches(document, rows, _Row) for row in batch.values]
    else:
        text = jsontext.encode(document.value) if document.syntax == "yaml" else document.utf8
        file = jsontext.decode(text, document.name, _File)
        summary = _Summary(file.results, file.timestamp, file.stats) if isinstance(file.results, list) else file.results
        results = summary.results
        # The rest of the configuration is left behind: a provider's may hold an API key.
        rows.header = {
            "description": as_name((file.config or {}).get("description")),
            "created_at": as_name(summary.timestamp),
            "extra": present(evalId=file.eval_id, stats=summary.stats),
        }
        totals = [name for each in summary.prompts or () if each.metrics for name in each.metrics.named_scores or ()]
        named = {name for row in results for name in row.named_scores or ()}
        derived = (f"{name} (it is derived from the run's totals)" for name in totals if name not in named)
        report_unread(rows, document.name, derived)
    results.sort(key=lambda row: (row.test_idx, row.prompt_idx))
    models = _model_names(results)
    # A variable that is a list expands one test into several.
    shared = shared_names((row.name, row.content) for row in results if row.name)
    run = RunRows(rows)
    for row in results:
        response = row.response or _Response()
        usage = response.token_usage or _Usage()
        scores, overall = _scores(row)
        run.result(
            _add_case(run, row, shared),
            models[_column(row)],
            scores,
            error=_error(row),
            overall=overall,
            output=response.output,
            latency_ms=row.latency_ms,
            cost_usd=row.cost,
            input_tokens=usage.prompt,
            output_tokens=usage.completion,
        )


def _add_case(run: RunRows, row: _Row, shared: set[str | None]) -> int:
    """Tests that differ only in their assertions are two cases. The rows of ``--repeat`` differ in nothing."""
    test = row.test_case or _Test()
    metadata = {key: value for key, value in (test.metadata or {}).items() if key != ID_KEY}
    if _SCENARIO.fullmatch(str(metadata.get("conversationId"))):
        del metadata["conversationId"]
    return run.case(
        row.content,
        name=None if row.name in shared else row.name,
        input=literal_variables(row.variables),
        ground_truth=ground_truth_of(test.assertions or _assertions(row.grading_result), row.variables),
        metadata=metadata or None,
        extra=present(description=test.description),
    )


def _assertions(grading: _Grading | None) -> list[Any]:
    parts = (grading.component_results or [grading]) if grading else []
    return [part.assertion for part in parts if part and part.assertion]


def _column(row: _Row) -> tuple[str, str, int]:
    """The provider, the prompt template, and the number that tells two configurations of one provider apart."""
    provider = (row.provider.label or row.provider.id) if isinstance(row.provider, _Provider) else row.provider
    template = (row.prompt.label or row.prompt.display) if row.prompt else None
    return provider or "", template or "", row.prompt_idx


def _model_names(results: list[_Row]) -> dict[tuple[str, str, int], str]:
    columns = sorted(dict.fromkeys(map(_column, results)), key=lambda column: column[2])
    has_templates = len({template for _, template, _ in columns}) > 1
    parts = ((provider, _label(template) if has_templates else "") for provider, template, _ in columns)
    return dict(zip(columns, distinct(" | ".join(filter(None, each)) or DEFAULT_MODEL for each in parts), strict=True))


def _label(template: str) -> str:
    """A template short enough to type after --model."""
    if len(template) <= _LABEL_LENGTH and "\n" not in template:
        return template
    return f"{' '.join(template.split())[: _LABEL_LENGTH - 10]}... {xxhash.xxh32_hexdigest(template.encode())[:6]}"


def _scores(row: _Row) -> tuple[dict[str, ToolScore], float | None]:
    """The row's dimensions and its overall score, without the zeros that promptfoo gives where a judge failed."""
    reason = as_name(row.grading_result.reason if row.grading_result else row.error)
    success = ToolScore(float(row.success), as_verdict(row.success), reason)
    named = {name: ToolScore(as_number(value)) for name, value in (row.named_scores or {}).items()}
    parts = list(row.grading_result.parts()) if row.grading_result else []
    broken = [part for part in parts[1:] or parts if any(each.is_judges_error for each in part.parts())]
    for part in broken:
        metric = part.assertion.get("metric") if isinstance(part.assertion, dict) else None
        # A metric's name may be a template, and a set of assertions does not say which metric it feeds.
        is_known = not part.component_results and (metric is None or (type(metric) is str and metric in named))
        for name in named if not is_known else [metric] if metric else []:
            named[name] = ToolScore(None, None, as_name(part.reason))
    if broken and not row.success and not _fails_anyway(row, parts):
        success = ToolScore(None, None, as_name(broken[0].reason))
    overall = None if broken else success.value if row.score is None else as_score(row.score)
    names = distinct(["success", *named])
    return dict(zip(names, [success, *named.values()], strict=True)), overall


def _fails_anyway(row: _Row, parts: list[_Grading]) -> bool:
    """Whether an assertion that was judged fails the test. With a threshold, the missing score might have saved it."""
    if (row.test_case and row.test_case.threshold is not None) or any(part.component_results for part in parts[1:]):
        return False
    return any(part.passed is False and not part.is_judges_error for part in parts[1:])


def _error(row: _Row) -> str | None:
    """A failed assertion fills ``error`` too, and is a result like any other."""
    if row.success:
        return None
    if row.failure_reason:
        has_failed = row.failure_reason == _CALL_FAILED
    else:
        has_failed = row.grading_result is None and (row.response is None or row.response.output is None)
    if not has_failed:
        return None
    return as_name(row.error) or as_name(row.response and row.response.error) or "No output."


FORMAT = Format("promptfoo-results", "promptfoo results", "results", (".json", ".jsonl", ".yaml"), _recognises, _read)
