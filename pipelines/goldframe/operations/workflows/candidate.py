"""A run or an input on its way to becoming a case."""

from dataclasses import dataclass
from typing import Any, Literal

from msgspec import UNSET

from goldframe.formats.values import shown


@dataclass(frozen=True)
class Candidate:
    """An input, and the result of running it, that may become a case.

    ``failure`` says why the run has no output to cache. ``redacted`` holds the paths, such as ``input.key``, at which
    secrets were taken out. ``former_name`` is another name that its case may have. ``is_whole`` says that the output
    is known to be as the target gave it.
    """

    name: str
    input: Any
    output: Any = UNSET
    latency_ms: float | None = None
    date: str = ""
    failure: str | None = None
    redacted: tuple[str, ...] = ()
    former_name: str | None = None
    is_whole: bool = False

    @property
    def redacted_in_input(self) -> list[str]:
        return [path for path in self.redacted if path.startswith("input")]

    def objection(self, include_failed: bool) -> str | None:
        """Why this cannot become a case, if it cannot."""
        if self.failure and not include_failed:
            return f"{self.failure.rstrip('.')}. --include-failed keeps its input."
        if not isinstance(self.input, dict):
            return f"its input is {shown(self.input)}, and a case's must be a mapping."
        return None


@dataclass(frozen=True)
class Placement:
    """What became of a candidate. ``skipped`` ones were never cases; ``failed`` ones should have been saved."""

    name: str
    status: Literal["created", "updated", "unchanged", "skipped", "failed"]
    path: str | None = None
    reason: str | None = None
