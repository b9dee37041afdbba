"""Filters and merges sources into one set of cases, and writes it in any writable format."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Unpack

from goldframe.errors import SourceError, UsageError
from goldframe.formats import registry
from goldframe.formats.tabular.copying import TableCopy
from goldframe.formats.tabular.tables import CONTAINERS
from goldframe.io.text import counted
from goldframe.loading.sources import read
from goldframe.model.options import Destination, Reading, Sources, each_source, listed, name_of
from goldframe.model.outcome import Block, Line, Outcome
from goldframe.model.projection import EVERYTHING
from goldframe.model.tables import Tables
from goldframe.writing.cases import write_cases


@dataclass(frozen=True)
class Converted(Outcome):
    """What ``convert`` kept and wrote.

    Attributes:
        output: The file that was written, if any.
        format: The name of its format.
        cases: The number of cases.
        losses: How often each thing was left out under ``allow_loss``.
    """

    output: str | None
    format: str | None
    cases: int
    losses: Mapping[str, int]
    _load: Callable[[], Tables] = field(repr=False, compare=False)

    @cached_property
    def tables(self) -> Tables:
        """The cases that were kept, with all their rows.

        Copying one table file to another takes only some columns, so that file is read in full when this is first used.
        """
        return self._load()

    def to_json(self) -> object:
        return {"output": self.output, "format": self.format, "cases": self.cases, "losses": self.losses}

    def describe(self) -> Iterator[Block]:
        cases = counted(self.cases, "case")
        yield Line(f"Wrote {cases} to {self.output} as {self.format}." if self.output else f"Kept {cases}.", "good")


def convert(
    sources: Sources,
    output: Destination | None = None,
    *,
    to: str | None = None,
    where: str | None = None,
    allow_loss: bool = False,
    raw: bool = False,
    force: bool = False,
    **reading: Unpack[Reading],
) -> Converted:
    """Merges sources in order, keeps the cases that meet a condition, and writes them as one file.

    Args:
        sources: Files, folders, globs, snapshots, frames, tables or outcomes.
        output: The file to write. Without one, nothing is written.
        to: A format that ``list_formats`` gives. By default it is the sources' own where the output's extension
            suits that, and else the table of that extension.
        where: A SQL condition, such as ``"'billing' in tags"``.
        allow_loss: Write even if the format cannot hold everything.
        raw: Do not escape CSV and TSV cells that a spreadsheet would run as formulas.
        force: Replace a file that was edited, or that goldframe did not write.
        **reading: How to read the sources, as for ``load``.

    Returns:
        What was written, with the cases as ``.tables``.

    Raises:
        SourceError: A source cannot be read, or no case meets the condition.
        OutputError: The format would lose something, or the file may not be replaced.
    """
    if to is not None:
        registry.named(to)  # A misspelt name should not wait for a long read.
        if output is None:
            raise UsageError("--to names the format of a file, and there is no --output to write.")
    format = _plain_format(output, to) if output is not None and where is None else None
    stamp = _stamp(sources) if format else None
    tables = read(sources, TableCopy(format=format) if format and stamp else EVERYTHING, reading).where(where)
    if where is not None and not tables.count():
        raise SourceError(f"No case meets the condition {where}, so nothing was written.")
    if output is None:
        return Converted(None, None, tables.count(), {}, lambda: tables)
    written = write_cases(tables, output, to=to, force=force, allow_loss=allow_loss, raw=raw, inputs=listed(sources))
    is_whole = not stamp or tables.headers[0].format not in CONTAINERS
    load = (lambda: tables) if is_whole else partial(_read_again, sources, stamp, reading)
    return Converted(written.path, written.format, written.count, written.losses, load)


def _plain_format(output: Destination, to: str | None) -> str | None:
    """The plain format that a plain table would be written in, if the output is one."""
    suffix = Path(output).suffix.lower()
    name = next((name for name, container in CONTAINERS.items() if suffix in container.suffixes), None)
    return name if to is None or to.lower() == name else None


def _stamp(sources: Sources) -> tuple[int, ...] | None:
    """What tells whether the source has changed, if it is one local file."""
    paths = listed(sources)
    if len(each_source(sources)) != 1 or not paths or not Path(paths[0]).is_file():
        return None
    status = Path(paths[0]).stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def _read_again(sources: Sources, stamp: tuple[int, ...] | None, reading: Reading) -> Tables:
    if _stamp(sources) != stamp:
        raise SourceError(f"{name_of(sources)} has changed or moved since it was converted. Load the output instead.")
    return read(sources, EVERYTHING, reading)
