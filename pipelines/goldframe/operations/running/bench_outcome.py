"""What ``bench`` and ``score`` return."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from goldframe.io.text import counted, shortened
from goldframe.model.outcome import Block, Grid, Line, Outcome
from goldframe.model.tables import Tables
from goldframe.operations.running.runner import Trial

_SHOWN = 10


@dataclass(frozen=True)
class Problem:
    """A call to the target that failed, or a score that ``evaluator`` could not give."""

    case_id: str
    text: str | None
    model: str
    attempt: int
    evaluator: str | None
    error: str | None


@dataclass(frozen=True)
class Bench(Outcome):
    """The scored outputs of a run. It is a source too, for ``check``, ``compare`` and the rest.

    Attributes:
        report: The path of the saved report, or None where ``score`` was given no output.
        summary: For each model, its mean scores, its counts and its cost.
        problems: The calls that gave no result.
        checks: For each model, the verdict of ``check``. Empty without ``check_expected``.
        tables: The five tables of the report.
    """

    report: str | None
    summary: Mapping[str, Mapping[str, Any]]
    problems: Sequence[Problem] = field(repr=False)
    checks: Mapping[str, Outcome] = field(repr=False)
    tables: Tables = field(repr=False)

    @property
    def passed(self) -> bool:
        """The verdict of the checks, which weigh missing results. Without any, whether every call gave a result."""
        if self.checks:
            return all(check.passed for check in self.checks.values())
        return not self.problems and self._has_scores

    @property
    def _has_scores(self) -> bool:
        return any(each["sample_count"] for each in self.summary.values())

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
            lost = f"{counted(len(self.problems), 'call')} gave no result"
            lost += "; the report lists each." if self.report else "."
            yield Line(lost, "warning") if self.checks else Line(f"Failed: {lost}", "bad")
        elif not self._has_scores:
            yield Line("Failed: no evaluator applied to any output.", "bad")
        if self.report:
            yield Line(f"Report: {self.report}")

    def _means(self) -> Grid:
        names = list(dict.fromkeys(name for each in self.summary.values() for name in each["dimension_averages"]))
        has_cost = any(each["total_generation_cost_usd"] for each in self.summary.values())
        rows = []
        for model, each in self.summary.items():
            means = [*map(each["dimension_averages"].get, names), each.get("overall_score")]
            cells = ["-" if mean is None else f"{mean:.2f}" for mean in means]
            cost = [f"${each['total_generation_cost_usd'] or 0:,.4f}"] if has_cost else []
            rows.append([model, *cells, f"{each['sample_count']} of {each['total_items']}", *cost])
        numeric = [*names, "overall", "Cases scored", *(["Cost"] if has_cost else [])]
        return Grid(["Model", *numeric], rows, numeric=numeric)


def problems_of(trials: Iterable[Trial]) -> Iterator[Problem]:
    for trial in trials:
        place = (trial.case.case_id, trial.case.text, trial.model, trial.attempt)
        if trial.error:
            yield Problem(*place, None, trial.error)
        for judgement in trial.judgements.values():
            if judgement.is_unscored:
                yield Problem(*place, judgement.name, judgement.reasoning)
