"""Lists the formats that goldframe reads and writes."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from goldframe.formats.registry import FORMATS
from goldframe.model.outcome import Block, Grid, Outcome


@dataclass(frozen=True)
class FormatEntry:
    """``reads`` and ``writes`` are file extensions."""

    name: str
    description: str
    holds: str
    reads: Sequence[str]
    writes: Sequence[str]


@dataclass(frozen=True)
class FormatList(Outcome):
    formats: Sequence[FormatEntry]

    def to_json(self) -> Any:
        return list(map(asdict, self.formats))

    def describe(self) -> Iterator[Block]:
        rows = [(f.name, f.description, f.holds, " ".join(f.reads), " ".join(f.writes)) for f in self.formats]
        yield Grid(("Format", "What it is", "Holds", "Reads", "Writes"), rows)


def list_formats() -> FormatList:
    """Lists the formats that goldframe reads and writes.

    Returns:
        Every name that ``from_`` takes. Those that write something are also the names for ``to``.
    """
    entries = (
        FormatEntry(f.name, f.title, f.holds, f.suffixes, f.writer.suffixes if f.writer else ()) for f in FORMATS
    )
    return FormatList(sorted(entries, key=lambda entry: (entry.holds, entry.name)))
