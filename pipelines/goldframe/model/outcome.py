"""What every operation returns: a verdict, a JSON document and a description for people."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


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


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count} {noun if count == 1 else plural or noun + 's'}"


def shortened(text: str, width: int = 80) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def printable(value: object) -> str:
    """Text with its control codes spelt out, so that a terminal or a page shows them rather than obeys them."""
    text = "" if value is None else str(value).replace("\r\n", "\n")
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
