"""The rules between the tables: each row belongs to a row of its parent table."""

from typing import NamedTuple

import polars as pl


class Relation(NamedTuple):
    """Every row of ``child`` has a row in ``parent`` with the same values in ``key``."""

    child: str
    parent: str
    key: tuple[str, ...]

    def holds(self, child: pl.DataFrame, parent: pl.DataFrame) -> pl.Series:
        """True for each row of ``child`` that has its parent. Keys are compared by their 64-bit hashes."""
        return child.select(self.key).hash_rows().is_in(parent.select(self.key).hash_rows().implode())


# Parents come before their children, so that one pass also finds the rows whose parent was removed.
RELATIONS = (
    Relation("cases", "sources", ("source",)),
    Relation("expected", "cases", ("source", "case_id")),
    Relation("results", "cases", ("source", "case_id")),
    Relation("scores", "results", ("source", "case_id", "model", "attempt")),
)
