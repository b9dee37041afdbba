"""The two steps of every evaluation: get an output for each trial, then judge each output."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from goldframe.io import progress
from goldframe.io.redaction import Secrets
from goldframe.model.case import Case
from goldframe.operations.running.calls import concurrently
from goldframe.operations.running.evaluators import Evaluator, PythonEvaluator, SqlEvaluator, ground_truth_for
from goldframe.operations.running.judgement import Judgement
from goldframe.operations.running.targets import Run, Target

_NULL = "The expression gave null: a field is missing, or a value does not fit its cast."


class Trial(msgspec.Struct, gc=False):
    """One attempt of one model at one case. The runner fills in whatever it still lacks."""

    case: Case
    model: str
    attempt: int = 1
    run: Run | None = None
    judgements: dict[str, Judgement] = {}
    is_judged: bool = False

    @property
    def error(self) -> str | None:
        return self.run.error if self.run else "it was not run"

    @property
    def output(self) -> Any:
        return self.run.output if self.run else None


def run_trials(
    trials: Sequence[Trial],
    target: Target,
    concurrency: int,
    keep: Callable[[Trial], None] = lambda _trial: None,
) -> None:
    """``keep`` is called as soon as a trial has its run, on the thread that made it."""

    def run(trial: Trial) -> None:
        trial.run = target.run(trial.case.input, trial.model)
        keep(trial)

    _work_through("Running", run, [trial for trial in trials if trial.run is None], concurrency)


def judge_trials(
    trials: Sequence[Trial],
    evaluators: Sequence[Evaluator],
    secrets: Secrets,
    concurrency: int,
    timeout: float,
    keep: Callable[[Trial, Judgement], None] = lambda _trial, _judgement: None,
) -> None:
    """Judges the trials that have an output. ``keep`` is called with each judgement of a Python evaluator."""
    answered = [trial for trial in trials if trial.error is None]
    functions = [each for each in evaluators if isinstance(each, PythonEvaluator)]

    def judge(job: tuple[Trial, PythonEvaluator]) -> None:
        trial, function = job
        judgement = function.evaluate(trial.case, trial.output, timeout)
        # A judge's error message may well quote its API key.
        judgement.reasoning, judgement.feedback = secrets.redact([judgement.reasoning, judgement.feedback])
        trial.judgements[function.name] = judgement
        keep(trial, judgement)

    _judge_in_sql(answered, [each for each in evaluators if isinstance(each, SqlEvaluator)])
    jobs = [(trial, function) for trial in answered for function in functions if function.name not in trial.judgements]
    _work_through("Evaluating", judge, jobs, concurrency)
    for trial in answered:
        trial.judgements = {each.name: trial.judgements[each.name] for each in evaluators}
        trial.is_judged = True


def _judge_in_sql(trials: Sequence[Trial], evaluators: Sequence[SqlEvaluator]) -> None:
    if not (trials and evaluators):
        return
    from goldframe.operations.running import expressions

    with expressions.outputs([(trial.case.input, trial.output, trial.case.metadata) for trial in trials]) as outputs:
        for each in evaluators:
            values = outputs.values(each.sql, [ground_truth_for(trial.case, each.name) for trial in trials], each.name)
            for trial, value in zip(trials, values, strict=True):
                reason = f"Not true: {each.sql.strip()}" if value is False else None
                trial.judgements[each.name] = each.unusable(_NULL) if value is None else each.judge(value, reason)


def _work_through(description: str, work: Callable[[Any], None], jobs: Sequence[Any], concurrency: int) -> None:
    if jobs:
        with progress.track(description, len(jobs)) as advance:
            for _ in concurrently(work, jobs, concurrency):
                advance(1)
