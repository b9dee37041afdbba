"""The result of ``gate``."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from goldframe.io.text import counted
from goldframe.model.outcome import Block, Grid
from goldframe.operations.verdicts.doubt import Doubt, some
from goldframe.operations.verdicts.outcome import VerdictOutcome, shown
from goldframe.reports.model import Dimension, Report, Status

LimitType = Literal["threshold", "dimension_threshold", "metric_threshold", "max"]


@dataclass(frozen=True)
class LimitCheck:
    """One model held to one limit.

    Attributes:
        type: The option that gave the limit.
        dimension: The dimension or the cost.
        n: The number of cases that have it.
        value: None where the model has no such score or cost.
        worst: The ids of the cases that are furthest off, where the check failed.
    """

    type: LimitType
    model: str
    dimension: str
    n: int
    value: float | None
    threshold: float
    passed: bool
    worst: Sequence[str]

    @property
    def status(self) -> Status:
        return "passed" if self.passed else "error" if self.value is None else "failed"

    @property
    def figures(self) -> dict[str, str]:
        """The cells that the terminal and every report show, by heading."""
        limit = f"{'at most' if self.type == 'max' else 'at least'} {self.threshold:.10g}"
        word = {"passed": "ok", "error": "missing"}.get(self.status, "too high" if self.type == "max" else "too low")
        return {"Cases": str(self.n), "Value": shown(self.value, ".10g"), "Limit": limit, "Verdict": word}


@dataclass(frozen=True)
class Gate(VerdictOutcome):
    """The verdict on a run that was held to absolute limits."""

    report: str
    checks: Sequence[LimitCheck]
    _doubts: Sequence[Doubt] = field(repr=False)
    _remarks: Sequence[str] = field(repr=False)

    @property
    def subject(self) -> str:
        return f"{self.report} against its limits"

    def drops(self) -> Iterator[str]:
        for check in self.checks:
            if check.status == "failed":
                limit = f"{'above' if check.type == 'max' else 'below'} {check.threshold:.10g}"
                found = f"the {check.dimension} of {check.model} is {check.value:.10g}"
                yield f"{found}, {limit} (worst: {some(check.worst)})"

    def doubts(self) -> Iterator[Doubt]:
        return iter(self._doubts)

    def assurance(self) -> str:
        return f"made {counted(len(self.checks), 'check')}, and none is beyond its limit"

    def remarks(self) -> Iterator[str]:
        return iter(self._remarks)

    def details(self) -> dict[str, Any]:
        return {"status": "pass" if self.passed else "fail", "checks": list(map(asdict, self.checks))}

    def grids(self) -> Iterator[Block]:
        rows = [(check.model, check.dimension, *check.figures.values()) for check in self.checks]
        yield Grid(("Model", "Dimension", *self.checks[0].figures), rows, numeric=("Cases", "Value"))

    def as_report(self) -> Report:
        has_several = len({check.model for check in self.checks}) > 1
        names = [f"{check.model}: {check.dimension}" if has_several else check.dimension for check in self.checks]
        dimensions = [
            Dimension(name, check.status, check.n, check.value, figures=check.figures)
            for name, check in zip(names, self.checks, strict=True)
        ]
        told = ("gate", self.subject, self.passed, self.headline, list(self.notes()))
        return Report(*told, after_label="Value", dimensions=dimensions, incomplete=self.verdict == "incomplete")
