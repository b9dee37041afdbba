"""``dataset dedupe``."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Unpack

import polars as pl

from goldframe.io.text import counted
from goldframe.loading.sources import read
from goldframe.model.identity import input_hashes
from goldframe.model.options import Destination, Reading, Sources
from goldframe.model.outcome import Block, Line, Outcome
from goldframe.model.projection import EVERYTHING
from goldframe.model.tables import Tables
from goldframe.operations.curation.duplicates import Duplicate, duplicates_of, listing, pairs_frame
from goldframe.operations.curation.places import file_for
from goldframe.operations.curation.similarity import NearTexts, check_similarity, plain_text, same_keys
from goldframe.sql.database import Database
from goldframe.sql.files import sql_beside
from goldframe.writing.cases import write_cases

_sql = sql_beside(__file__)


@dataclass(frozen=True)
class Deduped(Outcome):
    path: str | None
    kept: int
    dropped: Sequence[Duplicate]
    conflicts: Sequence[Duplicate]

    def describe(self) -> Iterator[Block]:
        yield from listing("Dropped" if self.path else "To drop", self.dropped)
        yield from listing("Kept, because their answers or contexts differ (see --drop-conflicts)", self.conflicts)
        if self.path:
            yield Line(f"Kept {counted(self.kept, 'case')} and dropped {len(self.dropped)}: {self.path}", "good")
        else:
            yield Line(
                f"Would keep {counted(self.kept, 'case')} and drop {len(self.dropped)}. Pass --output to write them."
            )


def dedupe(
    source: Sources,
    output: Destination | None = None,
    *,
    similarity: float | None = None,
    drop_conflicts: bool = False,
    to: str | None = None,
    allow_loss: bool = False,
    force: bool = False,
    **reading: Unpack[Reading],
) -> Deduped:
    """Keeps the first of cases with the same, or nearly the same, input. Without ``output`` it only lists them."""
    check_similarity(similarity)
    tables = read(source, EVERYTHING, reading)
    cases = tables.cases.with_row_index("row")
    suspects = _suspects(tables, cases.with_columns(same_keys(cases["input"])), every=similarity is not None)
    dropped = _repeats(suspects, [] if drop_conflicts else ["answers"], similarity)
    none_conflict = drop_conflicts or suspects["answers"].n_unique() == 1
    conflicts = dropped.clear() if none_conflict else _repeats(_without(suspects, dropped), [], similarity)
    kept = _without(cases, dropped)
    path = None
    if output is not None:
        path = file_for(tables, output, to)
        write_cases(tables.keep(kept), path, to=to, force=force, allow_loss=allow_loss)
    return Deduped(path, kept.height, duplicates_of(dropped, cases, cases), duplicates_of(conflicts, cases, cases))


def _suspects(tables: Tables, cases: pl.DataFrame, every: bool) -> pl.DataFrame:
    """The cases that may have a twin, with hashes of their answers and of the rest of their input."""
    suspects = (cases if every else cases.filter(pl.col("key").is_duplicated())).select(
        "row", "source", "case_id", "key", "text"
    )
    with Database(tables.parts) as database:
        database.register("suspects", suspects.select("row", "source", "case_id"))
        database.run(_sql("contents"))
        found = database.frame(_sql("answers"))
    return suspects.with_columns(answers=input_hashes(found["answers"]), setting=same_keys(found["setting"]))


def _repeats(suspects: pl.DataFrame, alike: list[str], similarity: float | None) -> pl.DataFrame:
    """Each case that repeats an earlier one which agrees with it in the columns ``alike``."""
    first = pl.col("row").first().over("key", *alike)
    exact = suspects.select("row", twin=first, similarity=1.0).filter(pl.col("row") != pl.col("twin"))
    if similarity is None:
        return exact
    rest = _without(suspects, exact).with_columns(group=pl.struct("setting", *alike).rank("dense"))
    rest = rest.filter(pl.col("group").is_duplicated())
    rows = rest["row"].to_list()
    texts = NearTexts(rest.select(plain_text()).to_series().to_list(), rest["group"].to_list(), similarity)
    near = pairs_frame([(rows[number], rows[twin], score) for number, twin, score in texts.scan()])
    # A copy of a case that is itself dropped is listed against the case that stays.
    onward = exact.join(near, left_on="twin", right_on="row", how="left")
    exact = onward.select("row", *(pl.coalesce(f"{name}_right", name).alias(name) for name in ("twin", "similarity")))
    return pl.concat([exact, near]).sort("row")


def _without(cases: pl.DataFrame, pairs: pl.DataFrame) -> pl.DataFrame:
    return cases.join(pairs, on="row", how="anti", maintain_order="left")
