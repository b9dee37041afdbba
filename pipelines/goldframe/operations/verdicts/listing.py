"""Helpers for the lists of cases that a verdict prints."""

from collections.abc import Iterator, Sequence

from goldframe.io.text import shortened
from goldframe.model.outcome import Block, Grid, Line

SHOWN = 20


def label(case_id: str, text: str | None) -> str:
    return shortened(" ".join((text or case_id).split()), 60)


def listing(
    title: str, columns: Sequence[str], rows: Sequence[Sequence[object]], total: int, numeric: Sequence[str] = ()
) -> Iterator[Block]:
    """The first rows of a list, if it has any, and how many are left."""
    if rows:
        yield Grid(columns, rows, title, numeric)
    if total > len(rows):
        yield Line(f"... and {total - len(rows)} more; --json lists them all.", "dim")
