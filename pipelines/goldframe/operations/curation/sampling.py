"""Seeded hashes in place of chance, and strata: what ``split`` and ``sample`` share."""

import polars as pl

from goldframe.model.identity import xxh3
from goldframe.model.tables import Tables
from goldframe.sql.database import Database
from goldframe.sql.files import sql_beside
from goldframe.sql.selection import metadata_keys

_sql = sql_beside(__file__)


def draws(keys: pl.Series, purpose: str, seed: int) -> pl.Series:
    """Returns a 64-bit number for each key, which depends on nothing but the key, the purpose and the seed."""
    return xxh3(f"{seed}:{purpose}:" + keys).alias("draw")


def values_of(tables: Tables, key: str) -> pl.Series:
    """Returns each case's value of a metadata key or of ``tags``, in the order of the cases."""
    with Database(tables.parts) as database:
        values = database.frame(_sql("strata"), key=key)["value"]
        if values.null_count() == len(values):
            metadata_keys(database, key)
    return values
