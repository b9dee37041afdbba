"""The two steps of every evaluation: get an output for each trial, then judge each output."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec import UNSET

from goldframe.io import progress
from goldframe.io.redaction import Secrets, is_redacted
from goldframe.model.case import Case
from goldframe.operations.running.calls import CallError, concurrently
from goldframe.operations.running.evaluators import Evaluator, PythonEvaluator, SqlEvaluator
from goldframe.operations.running.judgement import Judgement
from goldframe.operations.running.pacing import Pacer
from goldframe.operations.running.quoted_secrets import without_secrets_of
from goldframe.operations.running.targets import Target, TargetResult

NOT_WHOLE = (
    "The stored output was redacted, so it cannot be judged. It needs a fresh run, a person's edit, or --no-redact."
)


class Trial(msgspec.Struct, gc=False):
    """One attempt of one model at one case. The runner fills in whatever it still lacks.

    ``run`` is redacted, and safe to store. ``raw_output`` is what the target gave, where it was called in this process.
    """

    case: Case
    model: str
    attempt: int = 1
    run: TargetResult | None = None
    judgements: dict[str, Judgement] = {}
    is_judged: bool = False
    raw_output: Any = UNSET

    @property
    def error(self) -> str | None:
        return self.run.error if self.run else "it was not run"

    @property
    def output(self) -> Any:
        """The output without its secrets."""
        return self.run.output if self.run else None

    @property
    def whole_output(self) -> Any:
        """The output as evaluators see it."""
        return self.output if self.raw_output is UNSET else self.raw_output

    @property
    def is_whole(self) -> bool:
        """Whether ``whole_output`` is what the target gave, and no stored output that redaction changed."""
        return self.raw_output is not UNSET or not is_redacted(self.output)


@dataclass(frozen=True)
class Scoring:
    """Applies evaluators to trials. ``keep`` is called with each judgement, on the thread that made it.

    ``instant`` names the evaluators that take less time than handing them to a thread, or keeping their result, would.
    """

    evaluators: Sequence[Evaluator]
    secrets: Secrets
    timeout: float
    pacer: Pacer = field(default_factory=Pacer)
    keep: Callable[[Trial, Judgement], None] = lambda _trial, _judgement: None
    instant: Collection[str] = ()

    def judge_all(self, trials: Sequence[Trial], concurrency: int) -> None:
        """Gives each trial that has an output the judgements that it still lacks."""
        answered = [trial for trial in trials if trial.error is None]
        for trial in answered:
            if not trial.is_whole:
                trial.judgements = {each.name: each.unusable(NOT_WHOLE) for each in self.evaluators} | trial.judgements
        self._judge_in_sql(answered)
        jobs = []
        for trial in answered:
            for function in self._functions_left(trial):
                if function.name in self.instant:
                    self._record(trial, function.evaluate(trial.case, trial.whole_output, self.timeout))
                else:
                    jobs.append((trial, function))
        _work_through("Evaluating", lambda job: self._call(*job), jobs, concurrency)
        for trial in answered:
            trial.judgements = {each.name: trial.judgements[each.name] for each in self.evaluators}
            trial.is_judged = True

    def judge_fresh(self, trial: Trial) -> None:
        """Calls the functions on an output that has just come. SQL evaluators wait, to run over all at once."""
        for function in self._functions_left(trial) if trial.error is None else ():
            # Once the raw form of a redacted output is gone, not even an instant score can be made again.
            if function.name not in self.instant or trial.whole_output != trial.output:
                self._call(trial, function)

    def _functions_left(self, trial: Trial) -> list[PythonEvaluator]:
        return [
            each for each in self.evaluators if isinstance(each, PythonEvaluator) and each.name not in trial.judgements
        ]

    def _call(self, trial: Trial, function: PythonEvaluator) -> None:
        tries: list[Judgement] = []

        def evaluate() -> None:
            tries.append(function.evaluate(trial.case, trial.whole_output, self.timeout))
            if tries[-1].raised and not function.is_builtin:  # A built-in judge has made its own retries.
                raise CallError(tries[-1].reasoning)

        with suppress(CallError):
            self.pacer.call(evaluate, rate_limited=False)
        self.keep(trial, self._record(trial, tries[-1]))

    def _judge_in_sql(self, trials: Sequence[Trial]) -> None:
        expressions = [each for each in self.evaluators if isinstance(each, SqlEvaluator)]
        trials = [trial for trial in trials if any(each.name not in trial.judgements for each in expressions)]
        if trials:
            from goldframe.operations.running.expressions import judge_in_sql

            cases, outputs = [trial.case for trial in trials], [trial.whole_output for trial in trials]
            for judgements in judge_in_sql(expressions, cases, outputs):
                for trial, judgement in zip(trials, judgements, strict=True):
                    if judgement.name not in trial.judgements:
                        self._record(trial, judgement)

    def _record(self, trial: Trial, judgement: Judgement) -> Judgement:
        """An evaluator may quote the raw output, and its error message may quote an API key."""
        if judgement.reasoning or judgement.feedback or isinstance(judgement.value, str):
            texts = [judgement.reasoning, judgement.feedback, judgement.value]
            texts = without_secrets_of(trial.whole_output, trial.output, texts)
            judgement.reasoning, judgement.feedback, judgement.value = self.secrets.redact(texts)
        trial.judgements[judgement.name] = judgement
        return judgement


def run_trials(
    trials: Sequence[Trial],
    target: Target,
    concurrency: int,
    then: Callable[[Trial], None] = lambda _trial: None,
) -> None:
    """Calls the target for each trial that has no result. ``then`` is called next, on the same thread."""

    def run(trial: Trial) -> None:
        trial.run, trial.raw_output = target.call(trial.case.input, trial.model)
        then(trial)

    _work_through("Running", run, [trial for trial in trials if trial.run is None], concurrency)


def judge_trials(
    trials: Sequence[Trial], evaluators: Sequence[Evaluator], secrets: Secrets, concurrency: int, timeout: float
) -> None:
    """Judges the trials that have an output, each as the target gave it."""
    Scoring(evaluators, secrets, timeout).judge_all(trials, concurrency)


def _work_through(description: str, work: Callable[[Any], None], jobs: Sequence[Any], concurrency: int) -> None:
    if jobs:
        with progress.track(description, len(jobs)) as advance:
            for _ in concurrently(work, jobs, concurrency):
                advance(1)
