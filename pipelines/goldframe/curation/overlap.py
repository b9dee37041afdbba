"""``dataset overlap``."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Unpack

import polars as pl

from goldframe.curation.likeness import NearTexts, check_similarity, plain_text, same_keys
from goldframe.curation.twins import Twin, listing, pairs_frame, twins_of
from goldframe.errors import SourceError
from goldframe.need import Need
from goldframe.options import Reading, Sources, listed
from goldframe.outcome import Block, Line, Outcome, counted
from goldframe.sources import read

_NEED = Need.of("cases.case_id", "cases.text")


@dataclass(frozen=True)
class Overlap(Outcome):
    items: int
    overlaps: Sequence[Twin]

    @property
    def passed(self) -> bool:
        return not self.overlaps

    def to_json(self) -> object:
        return {"passed": self.passed, **super().to_json()}

    def describe(self) -> Iterator[Block]:
        yield from listing("Cases of the first that are also in the second", self.overlaps)
        yield Line(f"Overlap: {len(self.overlaps)} of {counted(self.items, 'case')}.", "good" if self.passed else "bad")


def overlap(a: Sources, b: Sources, *, similarity: float = 0.9, **reading: Unpack[Reading]) -> Overlap:
    """The cases of ``a`` that also occur in ``b``, exactly or nearly. It fails when there are any."""
    check_similarity(similarity)
    ours, theirs = (_cases(source, reading) for source in (a, b))
    exact = pl.concat(
        ours.join(theirs.unique(on, keep="first"), on=on).select("row", twin="row_right", similarity=1.0)
        for on in (["key"], ["plain", "image"])
    ).unique("row", keep="first")
    found = [exact]
    rest = ours.join(exact, on="row", how="anti", maintain_order="left")
    if similarity < 1 and rest.height:
        known = theirs.unique(["plain", "image"], keep="first", maintain_order=True)
        both = pl.concat([known, rest])
        rows = both["row"].to_list()
        near = NearTexts(both["plain"].to_list(), both["image"].to_list(), similarity).scan(indexed=known.height)
        found.append(pairs_frame([(rows[number], rows[twin], score) for number, twin, score in near]))
    return Overlap(ours.height, twins_of(pl.concat(found).sort("row"), ours, theirs))


def _cases(source: Sources, reading: Reading) -> pl.DataFrame:
    cases = read(source, _NEED, reading).cases.with_row_index("row")
    if cases.is_empty():
        raise SourceError(f"{', '.join(listed(source))} has no cases, so there is nothing to compare.")
    # A question has leaked whatever system prompt it comes with, but the same edit of another image has not.
    image = pl.col("input").str.extract(r'^\{"image_url":("(?:[^"\\]|\\.)*")').fill_null("")
    return cases.with_columns(same_keys(cases["input"]), plain=plain_text(), image=image)
