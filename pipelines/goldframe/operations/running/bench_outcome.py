"""What ``bench`` returns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from goldframe.io.text import counted, shortened
from goldframe.model.outcome import Block, Grid, Line, Outcome
from goldframe.operations.running.runner import Trial

_SHOWN = 10


@dataclass(frozen=True)
class Problem:
    """A run that failed, or a score that ``evaluator`` could not give."""

    case_id: str
    text: str | None
    model: str
    attempt: int
    evaluator: str | None
    error: str | None


@dataclass(frozen=True)
class Bench(Outcome):
    """``summary`` is the report's, and ``checks`` has the outcome of ``check`` for each model."""

    report: str
    summary: Mapping[str, Mapping[str, Any]]
    problems: Sequence[Problem]
    checks: Mapping[str, Outcome]

    @property
    def passed(self) -> bool:
        return not self.problems and all(check.passed for check in self.checks.values())

    def to_json(self) -> Any:
        checks = {model: check.to_json() for model, check in self.checks.items()}
        return {"passed": self.passed, **super().to_json(), "checks": checks}

    def describe(self) -> Iterator[Block]:
        yield self._means()
        if self.problems:
            rows = [
                [shortened(each.text or each.case_id, 40), each.model, each.evaluator, shortened(each.error or "", 200)]
                for each in self.problems[:_SHOWN]
            ]
            yield Grid(["Case", "Model", "Evaluator", "Error"], rows)
        for check in self.checks.values():
            yield from check.describe()
        if self.problems:
            yield Line(f"Failed: {counted(len(self.problems), 'call')} gave no result; the report lists each.", "bad")
        yield Line(f"Report: {self.report}")

    def _means(self) -> Grid:
        names = list(dict.fromkeys(name for each in self.summary.values() for name in each["dimension_averages"]))
        rows = []
        for model, each in self.summary.items():
            means = [*map(each["dimension_averages"].get, names), each.get("overall_score")]
            cells = ["-" if mean is None else f"{mean:.2f}" for mean in means]
            rows.append([model, *cells, f"{each['sample_count']} of {each['total_items']}"])
        return Grid(["Model", *names, "overall", "Cases scored"], rows, numeric=[*names, "overall", "Cases scored"])


def problems_of(trials: Sequence[Trial]) -> Iterator[Problem]:
    for trial in trials:
        place = (trial.case.case_id, trial.case.text, trial.model, trial.attempt)
        if trial.error:
            yield Problem(*place, None, trial.error)
        for judgement in trial.judgements.values():
            if judgement.is_unscored:
                yield Problem(*place, judgement.name, judgement.reasoning)
