"""A run or an input on its way to becoming a case."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import UNSET

from goldframe.formats.values import shown


@dataclass(frozen=True)
class Candidate:
    """``failure`` says why the run has no output to cache. ``former_name`` is another that its case may have."""

    name: str
    input: Any
    output: Any = UNSET
    latency_ms: float | None = None
    date: str = ""
    failure: str | None = None
    redacted: tuple[str, ...] = ()
    former_name: str | None = None

    def objection(self, include_failed: bool) -> str | None:
        if self.failure and not include_failed:
            return f"{self.failure.rstrip('.')}. --include-failed keeps its input."
        if not isinstance(self.input, dict):
            return f"its input is {shown(self.input)}, and a case's must be a mapping."
        return None


@dataclass(frozen=True)
class Entry:
    """What became of one. ``skipped`` ones were never cases; ``failed`` ones should have been saved."""

    name: str
    status: Literal["created", "updated", "unchanged", "skipped", "failed"]
    path: str | None = None
    reason: str | None = None


def in_input(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(path for path in paths if path.startswith("input"))
