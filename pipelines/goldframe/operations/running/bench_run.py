"""Spends the calls of one bench: on every case, or until the verdict is plain, and then on confirming falls."""

import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from goldframe.formats.evaly.bench_report_writer import EarlyStop, Rerun, RunFacts
from goldframe.io.text import counted
from goldframe.model.case import Case
from goldframe.model.identity import input_hash
from goldframe.model.tables import Tables
from goldframe.operations.running import report, stopping
from goldframe.operations.running.runner import Trial
from goldframe.operations.running.session import Session
from goldframe.operations.verdicts.check import check_against
from goldframe.operations.verdicts.check_outcome import Check
from goldframe.operations.verdicts.policy import Policy
from goldframe.operations.verdicts.slices import case_groups
from goldframe.operations.verdicts.suspects import MAX_RERUNS, NOISE_SAMPLE, most_suspects

log = logging.getLogger(__name__)


def most_reruns(case_count: int, model_count: int) -> int:
    """The most calls that confirming may add to a run."""
    per_model = min(NOISE_SAMPLE, case_count)
    return model_count * (per_model + most_suspects(case_count) * MAX_RERUNS)


@dataclass
class BenchRun:
    """Every verdict is taken from the report as it would be saved, so ``check`` on the saved one agrees.

    ``trials`` are in the dataset's order. ``source`` is the name of the report in its tables. ``confirms`` allows
    reruns.
    """

    session: Session
    dataset: Tables
    trials: Sequence[Trial]
    type: str
    facts: RunFacts
    policy: Policy
    source: str
    confirms: bool
    _groups: tuple[list[str], dict[str, list[str]]] = field(init=False)
    _draft: report.Draft | None = field(default=None, init=False)
    _checks: dict[str, Check] = field(default_factory=dict, init=False)

    @property
    def done(self) -> list[Trial]:
        """The trials that were run. An early stop leaves out the others, even those that a journal had."""
        return [trial for trial in self.trials if trial.is_judged or (trial.run and trial.error)]

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(trial.model for trial in self.trials))

    @property
    def draft(self) -> report.Draft:
        """The report of the calls so far."""
        if self._draft is None:
            header = self.dataset.header
            document = report.report_document(
                self.done, self.session.evaluators, name=header.name, type=self.type, facts=self.facts, dataset=header
            )
            self._draft = report.Draft(document, self.source)
        return self._draft

    def check(self, model: str) -> Check:
        """The verdict on the calls so far."""
        if model not in self._checks:
            self._checks[model] = check_against(self.dataset, self.draft.tables, model=model, policy=self.policy)
        return self._checks[model]

    def rehearse_check(self) -> None:
        """Lets a fault in the policy's SQL or keys show before any call is paid for."""
        self._groups = case_groups(self.dataset, self.policy)

    def run_all(self) -> None:
        self.session.complete(self.trials)

    def run_until_plain(self, seed: int) -> None:
        """Takes the cases in random order, and stops at the first look at which every model's verdict is plain."""
        cases = list({id(trial.case): trial.case for trial in self.trials}.values())
        stages = list(stopping.random_stages(cases, seed))
        waiting = {case.case_id: case for stage in stages for case in stage}
        must_pass, slices = self._groups
        self.facts.seed = seed

        def run(chosen: Sequence[Case]) -> None:
            ids = {case.case_id for case in chosen if waiting.pop(case.case_id, None)}
            self.session.complete([trial for trial in self.trials if trial.case.case_id in ids])
            not_run = [case.case_id for case in cases if case.case_id in waiting]
            stop = EarlyStop(seed, len(cases) - len(not_run), len(not_run), not_run)
            self.facts.stopped_early = stop if not_run else None
            self._forget_verdicts()

        def outlooks() -> dict[str, stopping.Outlook]:
            if not waiting:
                return dict.fromkeys(self.models, "open")
            return {model: self._outlook(model, len(cases) - len(waiting), len(cases)) for model in self.models}

        for stage in stages:
            run(stage)
            seen = outlooks()
            owed = stopping.owed_before_passing(list(waiting.values()), must_pass, slices.values())
            if owed and "passes" in seen.values() and "open" not in seen.values():
                run(owed)
                seen = outlooks()
            if all(each == "fails" or (each == "passes" and self.check(model).passed) for model, each in seen.items()):
                return

    def confirm(self) -> None:
        """Measures the noise where the golden set knows none, and runs each suspect again until it does well once."""
        for model in self.models if self.confirms else ():
            self._measure_noise(model)
            if not (suspects := self.check(model).suspects):
                continue
            log.info("Running %s again, to confirm the fall.", counted(len(suspects), "case"))
            cases = {trial.case.case_id: trial.case for trial in self.done}
            for number in range(1, MAX_RERUNS + 1):
                scores = self._rerun([cases[each.case_id] for each in suspects], model, "confirm", number)
                suspects = [each for each, own in zip(suspects, scores, strict=True) if not each.is_cleared_by(own)]
            self._forget_verdicts()

    def _outlook(self, model: str, cases_run: int, case_count: int) -> stopping.Outlook:
        if self.confirms and cases_run >= NOISE_SAMPLE:
            self._measure_noise(model)
        check = self.check(model)
        may_be_cleared = self.confirms and (check.needs_repeats or bool(check.suspects))
        return stopping.outlook(check, cases_run, case_count, may_be_cleared=may_be_cleared)

    def _measure_noise(self, model: str) -> None:
        is_measured = any((each.model, each.purpose) == (model, "noise") for each in self.facts.reruns)
        if self.check(model).needs_repeats and not is_measured:
            cases = [each.case for each in self.done if (each.model, each.attempt) == (model, 1) and each.case.expected]
            sample = random.Random(self.facts.seed or 0).sample(cases, min(NOISE_SAMPLE, len(cases)))
            log.info("Running %s again, to measure the noise.", counted(len(sample), "case"))
            self._rerun(sample, model, "noise", 0)
            self._forget_verdicts()

    def _rerun(
        self, cases: Sequence[Case], model: str, purpose: Literal["confirm", "noise"], number: int
    ) -> list[dict[str, Any]]:
        # The attempts of the run itself count from 1 upwards, so these never share a place in the journal with one.
        trials = [Trial(case, model, -number) for case in cases]
        self.session.restore(trials)
        self.session.complete(trials)
        scores = [self.draft.scores_of(trial) for trial in trials]
        self.facts.reruns += [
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
        self._draft, self._checks = None, {}
