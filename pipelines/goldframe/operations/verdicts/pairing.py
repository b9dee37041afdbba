"""Pairs the cases of two sources: by id, else by input, and never by position."""

from dataclasses import dataclass

import polars as pl

from goldframe.io import jsontext
from goldframe.model.identity import input_hash
from goldframe.sql.database import Database
from goldframe.sql.files import shared_sql

_KEY = ["case_id", "input_hash"]


@dataclass(frozen=True)
class Pairs:
    """The cases that two sources have in common.

    ``positions`` has a row ``(position, partner)`` for each pair. ``conflicts`` are ids that name two inputs.
    """

    positions: pl.DataFrame
    conflicts: list[str]


def pair_cases(old: pl.DataFrame, new: pl.DataFrame) -> Pairs:
    """Pairs the cases of two frames, which have ``position, case_id, name, input, input_hash``."""
    by_id = old.select("position", *_KEY).join(new.select(*_KEY, partner="position"), _KEY).drop(_KEY)
    if by_id.height in (old.height, new.height):
        return Pairs(by_id, [])
    old = old.join(by_id, "position", how="anti")
    new = new.join(by_id, left_on="position", right_on="partner", how="anti")
    old, new = _without_choice_order(old, new)
    with Database() as database:
        for schema, cases in (("old", old), ("new", new)):
            database.register(f"{schema}_rest", cases.select("position", "name", *_KEY))
            database.run(f"create schema {schema}; create table {schema}.cases as from {schema}_rest")
        database.run(shared_sql("pairs"))
        ids = database.frame("from pairs")
        conflicts = database.frame("from conflicts")["case_id"].unique().sort().to_list()
    # The tasks of a folder may use the same ids, so an id names a case only together with its input.
    by_input = ids.join(old.select("position", "input_hash", old_id="case_id"), "old_id").join(
        new.select("input_hash", new_id="case_id", partner="position"), ["new_id", "input_hash"]
    )
    return Pairs(pl.concat([by_id, by_input.select(by_id.columns).unique()]), conflicts)


def _without_choice_order(old: pl.DataFrame, new: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Hashes multiple-choice inputs anew with their choices sorted, since some tools shuffle them in every run."""

    def unordered(text: str, known: str) -> str:
        value = jsontext.decode(text, "An input")
        if not (isinstance(value, dict) and isinstance(value.get("choices"), list)):
            return known
        return input_hash(value | {"choices": sorted(value["choices"], key=jsontext.text)})

    def rehashed(cases: pl.DataFrame) -> pl.DataFrame:
        rows = cases["input"].str.contains('"choices"', literal=True).arg_true()
        hashes = [unordered(*row) for row in cases[rows].select("input", "input_hash").iter_rows()]
        changed = cases.with_columns(cases["input_hash"].clone().scatter(rows, pl.Series(hashes, dtype=pl.String)))
        is_ambiguous = changed.select(_KEY).is_duplicated()
        return changed.with_columns(input_hash=cases["input_hash"].zip_with(is_ambiguous, changed["input_hash"]))

    return rehashed(old), rehashed(new)
