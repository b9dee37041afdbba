"""Repeatable chance, and strata: what split and sample share."""

import polars as pl
import xxhash

from goldframe.model.tables import Tables
from goldframe.sql.database import Database
from goldframe.sql.files import sql_beside
from goldframe.sql.selection import metadata_keys

_sql = sql_beside(__file__)


def draws(keys: pl.Series, seed: int) -> pl.Series:
    """A number in [0, 1) for each key, which depends on nothing but the key and the seed."""
    salted = (f"{seed}:" + keys).cast(pl.Binary).to_list()
    return pl.Series("draw", list(map(xxhash.xxh3_64_intdigest, salted)), pl.UInt64) // 2**11 / 2**53


def values_of(tables: Tables, key: str | None) -> pl.Series:
    """Each case's value of a metadata key or of ``tags``, in the order of the cases. Null without a key."""
    if key is None:
        return pl.repeat(None, tables.cases.height, dtype=pl.String, eager=True)
    with Database(tables.parts) as database:
        metadata_keys(database, key)
        values = database.frame(_sql("strata"), key=key)
    keys = ["source", "case_id"]
    return tables.cases.select(keys).join(values, keys, how="left", maintain_order="left")["value"]
