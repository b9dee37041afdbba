"""Helpers for the lists of cases that a verdict prints."""

import re
from collections.abc import Iterator, Sequence

from goldframe.io.text import shortened
from goldframe.model.outcome import Block, Grid, Line

SHOWN = 20
_HASHED_ID = re.compile(r"[0-9a-f]{16}(#\d+)?")


def label(case_id: str, text: str | None) -> str:
    """Names a case by its text, after its id if a person gave it one."""
    name = f"{case_id}: {text}" if text and text != case_id and not _HASHED_ID.fullmatch(case_id) else text or case_id
    return shortened(" ".join(name.split()), 60)


def listing(
    title: str, columns: Sequence[str], rows: Sequence[Sequence[object]], total: int, numeric: Sequence[str] = ()
) -> Iterator[Block]:
    """The first rows of a list, if it has any, and how many are left."""
    if rows:
        yield Grid(columns, rows, title, numeric)
    if total > len(rows):
        yield Line(f"... and {total - len(rows)} more; --json lists them all.", "dim")
