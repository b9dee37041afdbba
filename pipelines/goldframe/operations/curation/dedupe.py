"""Drops the cases that repeat an earlier one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Unpack

import polars as pl

from goldframe.io.text import counted
from goldframe.loading.sources import read
from goldframe.model.options import Destination, Reading, Sources
from goldframe.model.outcome import Block, Line, Outcome
from goldframe.model.projection import EVERYTHING
from goldframe.model.tables import Tables
from goldframe.operations.curation.columns import mask_of, per_case
from goldframe.operations.curation.contents import content_hashes, has_redactions, setting_keys
from goldframe.operations.curation.duplicates import Duplicate, duplicates_of, listing
from goldframe.operations.curation.paths import file_for
from goldframe.operations.curation.similarity import check_similarity, plain_texts, same_keys
from goldframe.writing.cases import write_cases


@dataclass(frozen=True)
class Deduped(Outcome):
    """What ``dedupe`` kept and dropped.

    Attributes:
        path: The file that was written, if any.
        kept: The number of cases kept.
        dropped: Each dropped case, with the kept case that it repeats.
        conflicts: The cases that repeat an input but were kept, because something else differs or was redacted.
        tables: The cases kept.
    """

    path: str | None
    kept: int
    dropped: Sequence[Duplicate] = field(repr=False)
    conflicts: Sequence[Duplicate] = field(repr=False)
    tables: Tables = field(repr=False, compare=False)

    def describe(self) -> Iterator[Block]:
        yield from listing("Dropped" if self.path else "To drop", self.dropped)
        yield from listing("Kept, because other fields differ (see --drop-conflicts) or are redacted", self.conflicts)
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
    """Keeps the first of the cases that differ only in their id, tags or bookkeeping, or in letter case and spacing.

    Args:
        source: Paths, frames, tables or outcomes.
        output: The file to write the kept cases to. Without it, nothing is written.
        similarity: Also drop a case whose text is at least this alike to an earlier one's, from 0 to 1.
        drop_conflicts: Drop a case that repeats an input even if its reference, output or other fields differ.
        to: The output's format, if it is not the source's own or the one that its extension names.
        allow_loss: Write even if the format cannot hold everything.
        force: Replace an output that was edited, or that goldframe did not write.
        **reading: How to read the source, as in ``load``.

    Returns:
        The kept cases as ``tables``, and lists of the dropped and the conflicting ones.

    Raises:
        SourceError: The source cannot be read.
        OutputError: The output would lose something, or may not be replaced.
    """
    check_similarity(similarity)
    tables = read(source, EVERYTHING, reading)
    suspects = _suspects(tables, is_near=similarity is not None)
    whole = suspects.filter(~pl.col("is_redacted"))
    dropped = _repeats(whole, [] if drop_conflicts else ["content"], similarity)
    may_conflict = whole.height < suspects.height or (not drop_conflicts and suspects["content"].n_unique() > 1)
    conflicts = _repeats(_without(suspects, dropped), [], similarity) if may_conflict else dropped.clear()
    kept = tables.filter(~mask_of(tables, dropped["row"]))
    path = None if output is None else file_for(tables, output, to)
    if path is not None:
        write_cases(kept, path, to=to, force=force, allow_loss=allow_loss)
    listed = duplicates_of(pl.concat([dropped, conflicts]), tables, tables)
    return Deduped(path, kept.count(), listed[: dropped.height], listed[dropped.height :], kept)


def _suspects(tables: Tables, is_near: bool) -> pl.DataFrame:
    """Returns the cases that may have a duplicate, with hashes of their input and of everything else."""

    def keys(cases: pl.DataFrame) -> pl.DataFrame:
        near = [setting_keys(cases), plain_texts(cases["text"])] if is_near else []
        return pl.DataFrame([same_keys(cases["input"]), *near])

    cases = per_case(tables, ["input", "text"] if is_near else ["input"], keys)
    if not is_near:
        is_repeated = cases["key"].is_duplicated()
        cases, tables = cases.filter(is_repeated), tables.filter(is_repeated)
    return cases.with_columns(content_hashes(tables), has_redactions(tables))


def _repeats(suspects: pl.DataFrame, alike: list[str], similarity: float | None) -> pl.DataFrame:
    """Returns each case that repeats an earlier one which agrees with it in the columns ``alike``."""
    first = pl.col("row").first().over("key", *alike)
    exact = suspects.select("row", twin=first, similarity=pl.lit(1.0)).filter(pl.col("row") != pl.col("twin"))
    if similarity is None:
        return exact
    from goldframe.operations.curation.near import near_pairs

    rest = _without(suspects, exact)
    rest = rest.with_columns(group=rest.select("setting", *alike).hash_rows()).filter(pl.col("group").is_duplicated())
    near = near_pairs(rest["text"], rest["group"], similarity)
    near = near.with_columns(row=rest["row"].gather(near["row"]), twin=rest["row"].gather(near["twin"]))
    # A copy of a case that is itself dropped is listed against the case that stays.
    onward = exact.join(near, left_on="twin", right_on="row", how="left")
    exact = onward.select("row", *(pl.coalesce(f"{name}_right", name).alias(name) for name in ("twin", "similarity")))
    return pl.concat([exact, near]).sort("row")


def _without(cases: pl.DataFrame, pairs: pl.DataFrame) -> pl.DataFrame:
    return cases.join(pairs, on="row", how="anti", maintain_order="left")
