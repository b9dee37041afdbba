"""``dataset overlap``."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import polars as pl

from goldframe.errors import SourceError
from goldframe.formats.values import text_of
from goldframe.io import jsontext
from goldframe.io.text import counted
from goldframe.model.options import Reading, Sources, listed
from goldframe.model.outcome import Block, Line, Outcome
from goldframe.model.projection import Projection
from goldframe.model.tables import Tables
from goldframe.operations.curation.duplicates import Duplicate, duplicates_of, listing, pairs_frame
from goldframe.operations.curation.places import read_both
from goldframe.operations.curation.similarity import NearTexts, check_similarity, plain_text, same_keys

_NEED = Projection.of("cases.case_id", "cases.text")


@dataclass(frozen=True)
class Overlap(Outcome):
    items: int
    overlaps: Sequence[Duplicate]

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
    ours, theirs = map(_cases, (a, b), read_both(a, b, _NEED, reading))
    ours, theirs = _comparable(ours), _comparable(_with_every_turn(theirs))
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
    return Overlap(ours.height, duplicates_of(pl.concat(found).sort("row"), ours, theirs))


def _cases(source: Sources, tables: Tables) -> pl.DataFrame:
    if tables.cases.is_empty():
        raise SourceError(f"{', '.join(listed(source))} has no cases, so there is nothing to compare.")
    return tables.cases


def _with_every_turn(cases: pl.DataFrame) -> pl.DataFrame:
    """Adds a row for each user message of a conversation. Its text is the last, and few-shot examples come before."""
    talks = cases.filter(pl.col("input").str.count_matches(r'"role":"(user|human)"') > 1)
    turns = [list(_said(jsontext.decode(text, "input"))) for text in talks["input"]]
    return pl.concat([cases, talks.with_columns(text=pl.Series(turns, dtype=pl.List(pl.String))).explode("text")])


def _said(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and value.get("role") in ("user", "human"):
        yield text_of(value) or ""
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _said(member)


def _comparable(cases: pl.DataFrame) -> pl.DataFrame:
    # A question has leaked whatever system prompt it comes with, but the same edit of another image has not.
    image = pl.col("input").str.extract(r'^\{"image_url":("(?:[^"\\]|\\.)*")').fill_null("")
    return cases.with_row_index("row").with_columns(same_keys(cases["input"]), plain=plain_text(), image=image)
