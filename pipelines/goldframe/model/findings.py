"""A fault found in a source."""

from dataclasses import dataclass, replace
from typing import Literal

Severity = Literal["error", "warning"]


@dataclass(frozen=True)
class Finding:
    """A fault in a source, and where it is.

    Attributes:
        severity: ``error`` or ``warning``.
        rule: The short name of the rule that is broken.
        location: The file, with the line, item or case.
        message: What was found, and what to do.
        unreadable: The record did not reach the tables whole, which stops every command but ``validate``.
        record: The text of an unreadable record.
        item: The item's position, where the location is an item of a list.
    """

    severity: Severity
    rule: str
    location: str
    message: str
    unreadable: bool = False
    record: str | None = None
    item: int | None = None

    def at_item(self, file: str, item: int) -> "Finding":
        """The same finding, placed at an item of a file."""
        return replace(self, location=f"{file}, item {item}", item=item)

    def __str__(self) -> str:
        return f"{self.location}: {self.message}" if self.location else self.message
