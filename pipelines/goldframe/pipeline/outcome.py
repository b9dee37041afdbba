"""What running a pipeline returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from goldframe.errors import GoldframeError
from goldframe.io.text import counted
from goldframe.model.outcome import Block, Line, Outcome

Status = Literal["ran", "skipped", "failed", "would-run", "stale"]


@dataclass(frozen=True)
class StepResult:
    """What became of one step, and why. ``outcome`` is what its function returned, and ``error`` what it raised."""

    name: str
    status: Status
    reason: str
    outcome: Outcome | None = None
    error: GoldframeError | None = None

    def describe(self) -> Iterator[Block]:
        is_bad = self.status in ("failed", "stale")
        tone: Any = "bad" if is_bad else "dim" if self.status == "skipped" else "title"
        yield Line(f"[{self.status}] {self.name}: {self.reason}", tone)
        if self.outcome:
            yield from self.outcome.describe()


@dataclass(frozen=True)
class PipelineRun(Outcome):
    """The result of each step that was reached, and the number of steps after the first that failed."""

    steps: Sequence[StepResult]
    not_reached: int = 0

    @property
    def passed(self) -> bool:
        return all(step.status not in ("failed", "stale") for step in self.steps)

    @property
    def exit_code(self) -> int:
        last = self.steps[-1]
        if last.status == "failed":
            return last.outcome.exit_code if last.outcome else 2
        return super().exit_code

    def to_json(self) -> Any:
        steps = [
            {"name": step.name, "status": step.status, "reason": step.reason}
            | ({"result": step.outcome.to_json()} if step.outcome else {})
            | ({"error": step.error.message} if step.error else {})
            for step in self.steps
        ]
        return {"passed": self.passed, "steps": steps}

    def describe(self) -> Iterator[Block]:
        for step in self.steps:
            yield from step.describe()
        statuses = [step.status for step in self.steps] + ["not reached"] * self.not_reached
        tally = ", ".join(f"{statuses.count(status)} {status}" for status in dict.fromkeys(statuses))
        yield Line(f"{counted(len(statuses), 'step')}: {tally}.", "good" if self.passed else "bad")
