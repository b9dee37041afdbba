"""Judges outputs with a workflow's TypeScript evaluators, which Output runs as the workflow ``<name>_eval``."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import msgspec

from goldframe.errors import TargetError, suggest
from goldframe.io import jsontext, progress
from goldframe.io.redaction import Secrets
from goldframe.operations.running.judgement import POINTS, Criticality, Grade, Judgement
from goldframe.operations.running.output_api import MAX_REQUEST_BYTES, OutputApi
from goldframe.operations.running.runner import Trial
from goldframe.operations.running.targets import timestamp

# The eval workflow judges ten cases at a time, and a request must end within the timeout.
BATCH_CASES = 50
BATCH_BYTES = MAX_REQUEST_BYTES - 10_000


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
    evaluators: list[_Entry]


class _Results(msgspec.Struct):
    cases: list[_CaseResult]


@dataclass(frozen=True)
class EvalWorkflow:
    api: OutputApi
    name: str
    timeout: float

    def judge(self, trials: Sequence[Trial], secrets: Secrets) -> None:
        answered = [trial for trial in trials if trial.error is None]
        with progress.track("Evaluating", len(answered)) as advance:
            for batch in _batches(answered):
                results = self._results(batch, secrets)
                for trial in batch:
                    entries = results.get(trial.case.case_id) or [_error(f"{self.name} gave no verdict on it.")]
                    _record(trial, entries)
                advance(len(batch))

    def _results(self, batch: Sequence[Trial], secrets: Secrets) -> dict[str, list[_Entry]]:
        if len(batch) == 1 and _size(batch[0]) > BATCH_BYTES:
            why = f"It takes {_size(batch[0]):,} bytes, and the Output API accepts {MAX_REQUEST_BYTES:,}."
            return {batch[0].case.case_id: [_error(why)]}
        result = self.api.run(self.name, {"datasets": list(map(_as_dataset, batch))}, self.timeout)
        if result.failure:
            raise TargetError(f"{self.name}: {secrets.redact(result.failure)}")
        try:
            cases = msgspec.convert(result.output, _Results).cases
        except msgspec.ValidationError as error:
            raise TargetError(f"{self.name} did not answer as an eval workflow does: {error}.") from None
        for entry in (entry for case in cases for entry in case.evaluators):
            entry.reasoning, entry.feedback = secrets.redact([entry.reasoning, entry.feedback])
        return {case.dataset_name: case.evaluators for case in cases}


@contextmanager
def eval_workflow(workflow: str, catalog: str | None, timeout: float) -> Iterator[EvalWorkflow]:
    name = f"{workflow}_eval"
    with OutputApi.from_environment(catalog) as api:
        known = [known for entry in api.catalog() for known in (entry.name, *entry.aliases)]
        if name not in known:
            raise TargetError(f"The catalog at {api.address} has no workflow '{name}'. {suggest(name, known)}")
        yield EvalWorkflow(api, name, timeout)


def _error(why: str) -> _Entry:
    return _Entry("_error", "fail", reasoning=why)


def _record(trial: Trial, entries: Sequence[_Entry]) -> None:
    for position, entry in enumerate(entries, 1):
        # Output lets one evaluator be listed twice, and both verdicts count.
        if entry.name in trial.judgements:
            entry.name = f"{entry.name}#{position}"
        trial.judgements[entry.name] = entry.as_judgement()
    trial.is_judged = True


def _as_dataset(trial: Trial) -> dict[str, Any]:
    case = trial.case
    last_output = {"output": trial.output, "date": (trial.run and trial.run.started_at) or timestamp()}
    truth = {} if case.ground_truth is None else {"ground_truth": case.ground_truth}
    return {"name": case.case_id, "input": case.input, **truth, "last_output": last_output}


def _size(trial: Trial) -> int:
    return len(jsontext.encode(_as_dataset(trial))) + 1


def _batches(trials: Sequence[Trial]) -> Iterator[list[Trial]]:
    batch: list[Trial] = []
    total = 0
    for trial in trials:
        size = _size(trial)
        if batch and (total + size > BATCH_BYTES or len(batch) == BATCH_CASES):
            yield batch
            batch, total = [], 0
        batch.append(trial)
        total += size
    if batch:
        yield batch
