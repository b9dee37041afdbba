"""Finds the cases of one dataset that have leaked into another."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

import polars as pl

from goldframe.errors import SourceError
from goldframe.formats.values import text_of
from goldframe.io import jsontext
from goldframe.io.text import counted
from goldframe.model.options import Reading, Sources, name_of
from goldframe.model.outcome import Block, Line, Outcome
from goldframe.model.projection import Projection
from goldframe.model.tables import Tables
from goldframe.operations.curation.duplicates import Duplicate, duplicates_of, listing
from goldframe.operations.curation.paths import read_both
from goldframe.operations.curation.similarity import check_similarity, plain_texts, same_keys

_PROJECTION = Projection(frozenset({"cases.case_id", "cases.input", "cases.text"}), ids_only=True)
_IMAGE = r'"image(?:_url)?":("(?:[^"\\]|\\.)*"|\{[^{}]*\})'


@dataclass(frozen=True)
class Overlap(Outcome):
    """The number of cases in the first dataset, and those that are also in the second. It passes with none."""

    items: int
    overlaps: Sequence[Duplicate] = field(repr=False)

    @property
    def passed(self) -> bool:
        return not self.overlaps

    def to_json(self) -> object:
        return {"passed": self.passed, **super().to_json()}

    def describe(self) -> Iterator[Block]:
        yield from listing("Cases of the first that are also in the second", self.overlaps)
        yield Line(f"Overlap: {len(self.overlaps)} of {counted(self.items, 'case')}.", "good" if self.passed else "bad")


def overlap(a: Sources, b: Sources, *, similarity: float = 0.9, **reading: Unpack[Reading]) -> Overlap:
    """Finds the cases of ``a`` whose text also occurs in ``b``, exactly or nearly.

    Args:
        a: The cases to look for, such as a test set: paths, frames, tables or outcomes.
        b: The cases to look in, such as a training set. Every user message of a conversation counts.
        similarity: How alike two texts must be, from 0 to 1. At 1, only letter case and spacing may differ.
        **reading: How to read both, as in ``load``.

    Returns:
        The cases found, each with its duplicate in ``b``. ``passed`` is true when there are none.

    Raises:
        SourceError: A side cannot be read, or has no cases.
    """
    check_similarity(similarity)
    sides = read_both(a, b, _PROJECTION, reading)
    for source, tables in zip((a, b), sides, strict=True):
        if not tables.count():
            raise SourceError(f"{name_of(source)} has no cases, so there is nothing to compare.")
    ours = _comparable(sides[0], with_turns=False, with_texts=similarity < 1)
    theirs = _comparable(sides[1], with_turns=True, with_texts=similarity < 1)
    theirs = theirs.filter(pl.col("key").is_first_distinct())
    pairs = ours.join(theirs, on="key").select("row", twin="row_right", turn="turn_right", similarity=pl.lit(1.0))
    if similarity < 1 and pairs.height < ours.height:
        from goldframe.operations.curation.near import near_pairs

        both = pl.concat([theirs, ours.join(pairs, on="row", how="anti", maintain_order="left")])
        near = near_pairs(both["text"], both["image"], similarity, indexed=theirs.height)
        twins = both["row", "turn"][near["twin"]]
        near = near.with_columns(row=both["row"].gather(near["row"]), twin=twins["row"], turn=twins["turn"])
        pairs = pl.concat([pairs, near[pairs.columns]])
    pairs = pairs.sort("row")
    found = duplicates_of(pairs, *sides)
    for index in pairs["turn"].is_not_null().arg_true():
        found[index] = replace(found[index], twin_text=pairs["turn"][index])
    return Overlap(ours.height, found)


def _comparable(tables: Tables, with_turns: bool, with_texts: bool) -> pl.DataFrame:
    """Returns each case's ``row`` and a ``key`` that is equal for the same text about the same image."""
    found, start = [], 0
    for batch in tables.column_batches("cases", ["input", "text"]):
        cases = batch.with_row_index("row", start).with_columns(turn=pl.lit(None, pl.String))
        start += batch.height
        if with_turns:
            cases = pl.concat([cases, _turns(cases)])
        # A question has leaked whatever system prompt it comes with, but the same edit of another image has not.
        images = cases.select(image=pl.when(pl.col("input").str.contains('"image', literal=True)).then("input"))
        cases = cases.with_columns(plain_texts(cases["text"]), images["image"].str.extract(_IMAGE).hash())
        keys = cases["text", "image"].hash_rows()
        # An input with no text of its own is shown as its JSON, in which the order of the keys means nothing.
        if len(wordless := (cases["turn"].is_null() & cases["text"].str.contains(r'^(\[*\{"|$)')).arg_true()):
            keys.scatter(wordless, same_keys(cases["input"].gather(wordless)))
        found.append(cases.select("row", "turn", *(["text", "image"] if with_texts else []), key=keys))
    return pl.concat(found)


def _turns(cases: pl.DataFrame) -> pl.DataFrame:
    """Returns a row for each user message of each conversation. Its text is the last, and examples come before."""
    talks = cases.filter(pl.col("input").str.count_matches(r'"(role|from)":"(user|human)"') > 1)
    turns = [list(_said(jsontext.decode(text, "input"))) for text in talks["input"]]
    talks = talks.with_columns(turn=pl.Series(turns, dtype=pl.List(pl.String))).explode("turn")
    return talks.drop_nulls("turn").with_columns(text="turn")


def _said(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and value.get("role", value.get("from")) in ("user", "human"):
        yield text_of(value.get("value", value)) or ""
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _said(member)
