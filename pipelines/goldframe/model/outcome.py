"""What every operation returns: a verdict, a JSON document and a description for people."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal


@dataclass(frozen=True)
class Line:
    """A line of text for people. ``tone`` decides its colour."""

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
    """The base class of what every operation returns.

    Read ``passed`` for the verdict and ``to_json()`` for what ``--json`` prints. In a notebook it shows what the
    command would print.
    """

    @property
    def passed(self) -> bool:
        """The one verdict behind the summary, the JSON and the exit code."""
        return True

    @property
    def exit_code(self) -> int:
        """0 when the outcome passed, and 1 when the data fails."""
        return 0 if self.passed else 1

    def to_json(self) -> Any:
        """What ``--json`` prints: by default, every field but the tables."""
        return {field.name: getattr(self, field.name) for field in fields(self) if field.name != "tables"}

    @abstractmethod
    def describe(self) -> Iterator[Block]:
        """What the command prints."""

    def _repr_html_(self) -> str:
        from goldframe.model.display import as_html

        return as_html(self.describe())
