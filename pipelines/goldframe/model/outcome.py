"""What every operation returns: a verdict, a JSON document and a description for people."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal


@dataclass(frozen=True)
class Line:
    text: str
    tone: Literal["plain", "title", "good", "warning", "bad", "dim"] = "plain"


@dataclass(frozen=True)
class Grid:
    """A table of plain values. The columns named in ``numeric`` are aligned on the right."""

    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    title: str = ""
    numeric: Sequence[str] = ()


Block = Line | Grid


@dataclass(frozen=True)
class Outcome(ABC):
    """The base of every result object."""

    @property
    def passed(self) -> bool:
        """The one verdict behind the summary, the JSON and the exit code."""
        return True

    @property
    def exit_code(self) -> int:
        return 0 if self.passed else 1

    def to_json(self) -> Any:
        """What ``--json`` prints: by default, the fields."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @abstractmethod
    def describe(self) -> Iterator[Block]:
        """What the command prints."""
