"""Works on the columns of ``cases`` a batch at a time, so that only small keys are held for every case."""

from collections.abc import Callable, Sequence

import polars as pl

from goldframe.model.tables import CASE_KEY, Tables
from goldframe.sql.parts import gathered


def per_case(tables: Tables, columns: Sequence[str], compute: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
    """Returns what ``compute`` makes of each batch of these columns, with ``row``, the case's index in ``cases``."""
    return pl.concat(map(compute, tables.column_batches("cases", columns))).with_row_index("row")


def cases_at(tables: Tables, rows: pl.Series, columns: Sequence[str]) -> pl.DataFrame:
    """Returns some columns of the cases at these indexes, in the order given."""
    wanted = rows.unique().sort()
    found, start = [], 0
    for batch in tables.column_batches("cases", columns):
        own = wanted.filter(wanted.is_between(start, start + batch.height, "left")) - start
        found.append(pl.DataFrame([gathered(column, own) for column in batch]))
        start += batch.height
    return pl.concat(found)[wanted.search_sorted(rows)]


def mask_of(tables: Tables, rows: pl.Series) -> pl.Series:
    """Returns a Boolean for each case, which is true at these indexes."""
    return pl.repeat(False, tables.count(), eager=True).scatter(rows, True)


def summed_hashes(tables: Tables, table: str, columns: Sequence[str]) -> pl.Series:
    """Returns for each case a hash of its rows in another table, whatever their order. It is 0 where there are none."""
    hashes = pl.concat(
        pl.DataFrame({"case": batch[CASE_KEY].hash_rows(), "hash": batch[list(columns)].hash_rows()})
        for batch in tables.column_batches(table, [*CASE_KEY, *columns])
    )
    if hashes.is_empty():
        return pl.zeros(tables.count(), pl.UInt64, eager=True).alias(table)
    cases = pl.concat(batch.hash_rows() for batch in tables.column_batches("cases", CASE_KEY)).to_frame("case")
    sums = cases.join(hashes.group_by("case").sum(), "case", how="left", maintain_order="left")
    return sums["hash"].fill_null(0).alias(table)
