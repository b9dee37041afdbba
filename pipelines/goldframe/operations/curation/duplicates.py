"""A case that repeats another, as dedupe and overlap list it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from goldframe.io.text import shortened
from goldframe.model.outcome import Block, Grid, Line
from goldframe.model.tables import Tables
from goldframe.operations.curation.columns import cases_at

_SHOWN = 50
_COLUMNS = ("source", "case_id", "position", "text")


@dataclass(frozen=True, slots=True)
class Duplicate:
    """A case and its twin, the case that it repeats."""

    source: str
    case_id: str
    position: int
    text: str | None
    twin_source: str
    twin_case_id: str
    twin_position: int
    twin_text: str | None
    similarity: float


def duplicates_of(pairs: pl.DataFrame, tables: Tables, others: Tables) -> list[Duplicate]:
    """Describes pairs, whose ``row`` indexes the cases of ``tables``, and ``twin`` those of ``others``."""
    if pairs.is_empty():
        return []
    columns = [
        *cases_at(tables, pairs["row"], _COLUMNS).get_columns(),
        *cases_at(others, pairs["twin"], _COLUMNS).get_columns(),
        pairs["similarity"].round(4),
    ]
    return list(map(Duplicate, *(column.to_list() for column in columns)))


def listing(title: str, twins: Sequence[Duplicate]) -> Iterator[Block]:
    """Yields a table of the first duplicates, if there are any."""
    shown = twins[:_SHOWN]
    has_one_source = len({source for twin in shown for source in (twin.source, twin.twin_source)}) == 1
    place = "{1}" if has_one_source else "{0} #{1}"
    rows = [
        (
            *(place.format(twin.source, twin.position), _line(twin.text)),
            *(place.format(twin.twin_source, twin.twin_position), _line(twin.twin_text)),
            f"{twin.similarity:.2f}",
        )
        for twin in shown
    ]
    if rows:
        yield Grid(("#", "Input", "Twin #", "Its input", "Similarity"), rows, title, ("#", "Twin #", "Similarity"))
    if len(twins) > _SHOWN:
        yield Line(f"And {len(twins) - _SHOWN} more, which --json lists.", "dim")


def _line(text: str | None) -> str:
    return shortened(" ".join((text or "").split()), 70)
