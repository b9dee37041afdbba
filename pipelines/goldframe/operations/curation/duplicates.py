"""A case that repeats another, as dedupe and overlap list it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from goldframe.io.text import shortened
from goldframe.model.outcome import Block, Grid, Line

_SHOWN = 50
_COLUMNS = ("source", "case_id", "position", "text")


@dataclass(frozen=True, slots=True)
class Duplicate:
    source: str
    case_id: str
    position: int
    text: str | None
    twin_source: str
    twin_case_id: str
    twin_position: int
    twin_text: str | None
    similarity: float


def duplicates_of(pairs: pl.DataFrame, cases: pl.DataFrame, others: pl.DataFrame) -> list[Duplicate]:
    """``pairs`` has ``row``, a row of ``cases``, ``twin``, a row of ``others``, and ``similarity``."""
    columns = [
        *cases.select(_COLUMNS)[pairs["row"]].get_columns(),
        *others.select(_COLUMNS)[pairs["twin"]].get_columns(),
        pairs["similarity"].round(4),
    ]
    return list(map(Duplicate, *(column.to_list() for column in columns)))


def pairs_frame(pairs: Sequence[tuple[int, int, float]]) -> pl.DataFrame:
    return pl.DataFrame(pairs, {"row": pl.UInt32, "twin": pl.UInt32, "similarity": pl.Float64}, orient="row")


def listing(title: str, twins: Sequence[Duplicate]) -> Iterator[Block]:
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
