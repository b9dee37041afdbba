"""Judges outputs with a workflow's TypeScript evaluators, which Output runs as the workflow ``<name>_eval``."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from goldframe.errors import TargetError, suggest
from goldframe.formats.output.case_file import WorkflowCase
from goldframe.io import jsontext, progress
from goldframe.io.redaction import Secrets
from goldframe.operations.running.judgement import POINTS, Criticality, Grade, Judgement
from goldframe.operations.running.quoted_secrets import without_secrets_of
from goldframe.operations.running.runner import NOT_WHOLE, Trial
from goldframe.operations.running.targets import timestamp
from goldframe.operations.workflows.project import Workflow, declared_names

if TYPE_CHECKING:
    from goldframe.operations.running.output_api import OutputApi

# The eval workflow judges ten cases at a time, and a request must end within the timeout.
BATCH_CASES = 50
# The room that a request needs beside its cases.
_ENVELOPE_BYTES = 10_000
_HOLDS_SECRET = (
    "The output holds a secret that the server has not seen, so it was not sent there. --no-redact sends it."
)


class ServerVerdict(NamedTuple):
    """An eval workflow's verdict on a case, and the evaluators that it covers. Its own ``fn`` may follow any rule."""

    verdict: Grade
    evaluators: Sequence[str]


class _Entry(msgspec.Struct):
    name: str
    verdict: Grade
    criticality: Criticality = "required"
    confidence: float | None = None
    reasoning: str | None = None
    feedback: list[dict[str, Any]] | None = None

    def as_judgement(self) -> Judgement:
        raised = self.name == "_error"
        return Judgement(**msgspec.structs.asdict(self), score=None if raised else POINTS[self.verdict], raised=raised)


class _CaseResult(msgspec.Struct, rename="camel"):
    dataset_name: str
    verdict: Grade
    evaluators: list[_Entry]


class _Results(msgspec.Struct):
    cases: list[_CaseResult]


class _Request(NamedTuple):
    """One case as the eval workflow takes it."""

    trial: Trial
    dataset: msgspec.Raw


@dataclass(frozen=True)
class EvalWorkflow:
    """A server's workflow that judges outputs.

    ``may_see_secrets`` is false where the outputs came from a local target, and so are new to the server.
    """

    api: "OutputApi"
    name: str
    timeout: float
    may_see_secrets: bool

    def judge(
        self, cases: Sequence[WorkflowCase], trials: Sequence[Trial], secrets: Secrets
    ) -> dict[str, ServerVerdict]:
        """Adds the server's judgements to the trials that have an output, and gives its verdicts by case."""
        from goldframe.operations.running.output_api import MAX_REQUEST_BYTES

        room = MAX_REQUEST_BYTES - _ENVELOPE_BYTES
        verdicts, requests = {}, []
        for case, trial in zip(cases, trials, strict=True):
            if trial.error is not None:
                continue
            request = _Request(trial, _as_dataset(case, trial))
            if len(request.dataset) > room:
                why = f"It takes {len(request.dataset):,} bytes, and the Output API accepts {MAX_REQUEST_BYTES:,}."
            elif not (why := self._obstacle(trial)):
                requests.append(request)
                continue
            verdicts[case.name] = _record(trial, _error(why), secrets)
        with progress.track("Evaluating", len(requests)) as advance:
            for batch in _batches(requests, room):
                results = {result.dataset_name: result for result in self._results(batch, secrets)}
                for trial, _ in batch:
                    result = results.get(trial.case.case_id) or _error(f"{self.name} gave no verdict on it.")
                    verdicts[trial.case.case_id] = _record(trial, result, secrets)
                advance(len(batch))
        return verdicts

    def _obstacle(self, trial: Trial) -> str:
        if not trial.is_whole:
            return NOT_WHOLE
        return "" if self.may_see_secrets or trial.whole_output == trial.output else _HOLDS_SECRET

    def _results(self, batch: Sequence[_Request], secrets: Secrets) -> list[_CaseResult]:
        result = self.api.run(self.name, {"datasets": [request.dataset for request in batch]}, self.timeout)
        if failure := result.failure:
            for trial, _ in batch:
                failure = without_secrets_of(trial.whole_output, trial.output, failure)
            raise TargetError(f"{self.name}: {secrets.redact(failure)}")
        try:
            return msgspec.convert(result.output, _Results).cases
        except msgspec.ValidationError as error:
            raise TargetError(f"{self.name} did not answer as an eval workflow does: {error}.") from None


@contextmanager
def open_eval_workflow(workflow: Workflow, timeout: float, *, may_see_secrets: bool) -> Iterator[EvalWorkflow]:
    """Finds the workflow's eval workflow in the catalog: by the name that it declares, by its path, or as usual."""
    project = workflow.project
    entries = project.catalog_entries
    known = [name for entry in entries for name in entry.names]
    by_path = [entry.name for entry in entries if project.folder_of(entry) == workflow.evals]
    usual = [f"{name}_eval" for name in (*workflow.server_names(ask_api=True), workflow.name)]
    wanted = declared_names(workflow.evals) or [*by_path, *usual]
    with project.api() as api:
        if not (name := next((name for name in wanted if name in known), None)):
            raise TargetError(
                f"The catalog at {api.address} has no workflow '{wanted[0]}'. {suggest(wanted[0], known)}"
            )
        yield EvalWorkflow(api, name, timeout, may_see_secrets)


def _error(why: str) -> _CaseResult:
    return _CaseResult("", "fail", [_Entry("_error", "fail", reasoning=why)])


def _record(trial: Trial, result: _CaseResult, secrets: Secrets) -> ServerVerdict:
    for entry in result.evaluators:
        texts = without_secrets_of(trial.whole_output, trial.output, [entry.reasoning, entry.feedback])
        entry.reasoning, entry.feedback = secrets.redact(texts)
        # Output lets one evaluator be listed twice, a local one may have its name, and every verdict counts.
        names = (entry.name, *(f"{entry.name}#{number}" for number in range(2, len(trial.judgements) + 2)))
        entry.name = next(name for name in names if name not in trial.judgements)
        trial.judgements[entry.name] = entry.as_judgement()
    return ServerVerdict(result.verdict, [entry.name for entry in result.evaluators])


def _as_dataset(case: WorkflowCase, trial: Trial) -> msgspec.Raw:
    """The whole case, as Output sends it, with this run's output. An earlier verdict is no part of it."""
    assert trial.run
    time = {} if trial.run.latency_ms is None else {"executionTimeMs": trial.run.latency_ms}
    last_output = {"output": trial.whole_output, **time, "date": trial.run.started_at or timestamp()}
    fields = {key: value for key, value in case.record.items() if key != "last_eval" and value is not None}
    return msgspec.Raw(jsontext.encode({**fields, "name": case.name, "last_output": last_output}))


def _batches(requests: Sequence[_Request], room: int) -> Iterator[list[_Request]]:
    batch: list[_Request] = []
    total = 0
    for request in requests:
        if batch and (total + len(request.dataset) > room or len(batch) == BATCH_CASES):
            yield batch
            batch, total = [], 0
        batch.append(request)
        total += len(request.dataset) + 1
    if batch:
        yield batch
