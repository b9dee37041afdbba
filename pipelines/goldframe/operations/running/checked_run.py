"""A bench that is checked against expected scores: it may stop early, and runs the cases that fell again."""

import logging
import random
from collections.abc import Sequence
from typing import Any, Literal

from goldframe.formats.evaly.bench_report_writer import EarlyStop, Rerun
from goldframe.io.text import counted
from goldframe.model.case import Case
from goldframe.model.identity import input_hash
from goldframe.operations.running import stopping
from goldframe.operations.running.bench_run import BenchRun
from goldframe.operations.running.runner import Trial
from goldframe.operations.verdicts.check import check_against
from goldframe.operations.verdicts.check_outcome import Check
from goldframe.operations.verdicts.policy import Policy
from goldframe.operations.verdicts.slices import case_groups
from goldframe.operations.verdicts.suspects import MAX_RERUNS, NOISE_SAMPLE, most_suspects

log = logging.getLogger(__name__)


class CheckedRun:
    """Every verdict is taken from the report as it would be saved, so ``check`` on the saved one agrees.

    ``confirms`` allows reruns. A fault in the policy's SQL or keys shows at once, before any call is paid for.
    """

    def __init__(self, run: BenchRun, policy: Policy, *, confirms: bool) -> None:
        self._run, self._policy, self._confirms = run, policy, confirms
        self._models = list(dict.fromkeys(trial.model for trial in run.trials))
        self._cases = {trial.case.case_id: trial.case for trial in run.trials}
        self._must_pass, self._slices = case_groups(run.dataset, policy)
        self._checks: dict[str, Check] = {}

    @property
    def most_reruns(self) -> int:
        """The most calls that confirming may add to the run."""
        count = len(self._cases)
        per_model = min(NOISE_SAMPLE, count) + most_suspects(count) * MAX_RERUNS
        return len(self._models) * per_model if self._confirms else 0

    def check(self, model: str) -> Check:
        """The verdict on the calls so far."""
        if model not in self._checks:
            run = self._run
            self._checks[model] = check_against(run.dataset, run.draft.tables, model=model, policy=self._policy)
        return self._checks[model]

    def run_until_plain(self, seed: int) -> None:
        """Takes the cases in random order, and stops at the first look at which every model's verdict is plain."""
        cases = list(self._cases.values())
        stages = list(stopping.random_stages(cases, seed))
        waiting = {case.case_id: case for stage in stages for case in stage}
        self._run.facts.seed = seed

        def run(chosen: Sequence[Case]) -> None:
            ids = {case.case_id for case in chosen if waiting.pop(case.case_id, None)}
            self._run.session.complete([trial for trial in self._run.trials if trial.case.case_id in ids])
            not_run = [case.case_id for case in cases if case.case_id in waiting]
            stop = EarlyStop(seed, len(cases) - len(not_run), len(not_run), not_run)
            self._run.facts.stopped_early = stop if not_run else None
            self._forget_verdicts()

        def outlooks() -> dict[str, stopping.Outlook]:
            if not waiting:
                return dict.fromkeys(self._models, "open")
            return {model: self._outlook(model, len(cases) - len(waiting), len(cases)) for model in self._models}

        for stage in stages:
            run(stage)
            seen = outlooks()
            owed = stopping.owed_before_passing(list(waiting.values()), self._must_pass, self._slices.values())
            if owed and "passes" in seen.values() and "open" not in seen.values():
                run(owed)
                seen = outlooks()
            if all(each == "fails" or (each == "passes" and self.check(model).passed) for model, each in seen.items()):
                return

    def confirm(self) -> None:
        """Measures the noise where the golden set knows none, and runs each suspect again until it does well once."""
        for model in self._models if self._confirms else ():
            self._measure_noise(model)
            if not (suspects := self.check(model).suspects):
                continue
            log.info("Running %s again, to confirm the fall.", counted(len(suspects), "case"))
            for number in range(1, MAX_RERUNS + 1):
                scores = self._rerun([self._cases[each.case_id] for each in suspects], model, "confirm", number)
                suspects = [each for each, own in zip(suspects, scores, strict=True) if not each.is_cleared_by(own)]
            self._forget_verdicts()

    def _outlook(self, model: str, cases_run: int, case_count: int) -> stopping.Outlook:
        if self._confirms and cases_run >= NOISE_SAMPLE:
            self._measure_noise(model)
        check = self.check(model)
        may_be_cleared = self._confirms and (check.needs_repeats or bool(check.suspects))
        return stopping.outlook(check, cases_run, case_count, may_be_cleared=may_be_cleared)

    def _measure_noise(self, model: str) -> None:
        is_measured = any((each.model, each.purpose) == (model, "noise") for each in self._run.facts.reruns)
        if self.check(model).needs_repeats and not is_measured:
            cases = [
                each.case for each in self._run.done if (each.model, each.attempt) == (model, 1) and each.case.expected
            ]
            sample = random.Random(self._run.facts.seed or 0).sample(cases, min(NOISE_SAMPLE, len(cases)))
            log.info("Running %s again, to measure the noise.", counted(len(sample), "case"))
            self._rerun(sample, model, "noise", 0)
            self._forget_verdicts()

    def _rerun(
        self, cases: Sequence[Case], model: str, purpose: Literal["confirm", "noise"], number: int
    ) -> list[dict[str, Any]]:
        # The attempts of the run itself count from 1 upwards, so these never share a place in the journal with one.
        trials = [Trial(case, model, -number) for case in cases]
        self._run.session.restore(trials)
        self._run.session.complete(trials)
        scores = [self._run.draft.scores_of(trial) for trial in trials]
        self._run.facts.reruns += [
            Rerun(
                each.case.case_id,
                input_hash(each.case.input),
                model,
                purpose,
                "failed" if each.error else "success",
                own,
            )
            for each, own in zip(trials, scores, strict=True)
        ]
        return scores

    def _forget_verdicts(self) -> None:
        self._run.forget_draft()
        self._checks = {}
