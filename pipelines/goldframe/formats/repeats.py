"""Finds the cases of a source that share an id, from hashes that take a few bytes a row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from goldframe.model.findings import Finding
from goldframe.model.identity import numbered

# Gives some columns of the cases at some rows, which count from 0 across the whole source.
Lookup = Callable[[Sequence[str], pl.Series], pl.DataFrame]


def keys_of(cases: pl.DataFrame, has_ids: bool) -> pl.DataFrame:
    """Returns what is remembered of a batch of cases. ``has_ids`` is false where their ids are mere positions."""
    name, case_id = pl.col("name"), pl.col("case_id")
    nothing = pl.lit(None, pl.UInt64)
    return cases.select(
        name=pl.when(name.is_not_null()).then(name.hash()),
        id=case_id.hash() if has_ids else nothing,
        input=pl.col("input_hash").hash() if has_ids else nothing,
        looks_numbered=case_id.str.contains("#", literal=True) if has_ids else False,
    )


def repeated_ids(source: str, keys: pl.DataFrame, lookup: Lookup, as_attempts: bool) -> list[Finding]:
    """Reports each case whose name an earlier one has. Attempts repeat a name on purpose, but not with a new input."""
    if _are_distinct(keys["name"]):
        return []
    named = keys.with_row_index("row").drop_nulls(["name", "input"] if as_attempts else "name")
    if as_attempts:
        named = named.unique(["name", "input"], keep="first", maintain_order=True)
    rows = named.filter(pl.col("name").is_duplicated())["row"]
    if rows.is_empty():
        return []
    cases = lookup(["name", "position", "file"], rows)
    is_first = pl.col("name").is_first_distinct()
    again = cases.filter(~is_first).join(cases.filter(is_first), on="name", maintain_order="left")
    return [repeated_id(source, *row) for row in again.iter_rows()]


def repeated_id(source: str, name: str, position: int, file: str | None, first: int, first_file: str | None) -> Finding:
    place = f"in {first_file}" if first_file else f"by item {first}"
    message = f"the id '{name}' is already used {place}. Give each case its own."
    return Finding("error", "duplicate-id", file or f"{source}, item {position}", message, unreadable=True)


@dataclass(frozen=True)
class Repeats:
    """What becomes of a source's repeated ids.

    Attributes:
        owners: For each row, the first row of the same case. None where no row is another attempt at an earlier one.
        renamed: The ``row`` and new ``case_id`` of each case that gets a number.
    """

    owners: pl.Series | None
    renamed: pl.DataFrame

    def ids(self, start: int, ids: pl.Series) -> pl.Series:
        """Returns the final ids of the rows from ``start`` on, given those that they were read with."""
        if self.renamed.is_empty():
            return ids
        rows = pl.int_range(start, start + len(ids), dtype=pl.UInt32, eager=True)
        owners = rows if self.owners is None else self.owners.gather(rows)
        nearest = self.renamed[self.renamed["row"].search_sorted(owners).clip(0, self.renamed.height - 1)]
        return nearest["case_id"].zip_with(nearest["row"] == owners, ids)


def find_repeats(keys: pl.DataFrame, lookup: Lookup, as_attempts: bool) -> Repeats | None:
    """Returns None where every case has an id of its own."""
    if _are_distinct(keys["id"]):
        return None
    cases, owners = keys.with_row_index("row"), None
    if as_attempts:
        owners = cases.select(pl.col("row").min().over("id", "input")).to_series()
        cases = cases.filter(pl.col("row") == owners)
    rows = cases.drop_nulls("id").filter(pl.col("id").is_duplicated() | pl.col("looks_numbered"))["row"]
    given = lookup(["case_id"], rows)["case_id"]
    ids = numbered(given)
    renamed = pl.DataFrame({"row": rows, "case_id": ids}).filter(ids != given)
    return Repeats(owners if cases.height < keys.height else None, renamed)


def _are_distinct(hashes: pl.Series) -> bool:
    present = hashes.drop_nulls()
    return present.n_unique() == len(present)
