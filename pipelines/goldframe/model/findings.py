"""A fault found in a source."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning"]


@dataclass(frozen=True)
class Finding:
    """``unreadable`` marks a record that did not reach the tables whole, which stops every command but ``validate``."""

    severity: Severity
    rule: str
    location: str
    message: str
    unreadable: bool = False
    record: str | None = None

    def __str__(self) -> str:
        return f"{self.location}: {self.message}" if self.location else self.message
