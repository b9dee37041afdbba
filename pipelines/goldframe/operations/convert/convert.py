"""``convert``: filters and merges sources into one file of any writable format."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Unpack

from goldframe.errors import SourceError
from goldframe.formats import registry
from goldframe.io.text import counted
from goldframe.loading.sources import read
from goldframe.model.options import Destination, Reading, Sources, listed
from goldframe.model.outcome import Block, Line, Outcome
from goldframe.model.projection import EVERYTHING
from goldframe.writing.cases import write_cases


@dataclass(frozen=True)
class Converted(Outcome):
    """``losses`` counts what ``allow_loss`` let go."""

    output: str
    format: str
    cases: int
    losses: Mapping[str, int]

    def describe(self) -> Iterator[Block]:
        yield Line(f"Wrote {counted(self.cases, 'case')} to {self.output} as {self.format}.", "good")


def convert(
    sources: Sources,
    output: Destination,
    *,
    to: str | None = None,
    where: str | None = None,
    allow_loss: bool = False,
    raw: bool = False,
    force: bool = False,
    **reading: Unpack[Reading],
) -> Converted:
    """Writes the sources' cases in the format ``to``, else in the one that the output's extension names."""
    if to is not None:
        registry.named(to)  # A misspelt name should not wait for a long read.
    tables = read(sources, EVERYTHING, reading).where(where)
    if where is not None and not tables.count():
        raise SourceError(f"No case meets the condition {where}, so nothing was written.")
    written = write_cases(tables, output, to=to, force=force, allow_loss=allow_loss, raw=raw, inputs=listed(sources))
    return Converted(written.path, written.format, written.count, written.losses)
