"""Hashes what cases hold beside their input's text, which duplicates must agree on to be mere repeats."""

import re
from typing import Any

import polars as pl

from goldframe.io import jsontext
from goldframe.io.redaction import is_redacted_column
from goldframe.model.identity import canonical, canonical_inputs
from goldframe.model.tables import CASE_KEY, Tables
from goldframe.operations.curation.columns import summed_hashes
from goldframe.operations.curation.similarity import same_keys

# Fields that say which row this is or when it was recorded, and nothing of what is tested. Spelt as `_plain` spells.
_BOOKKEEPING = frozenset(
    {
        *("id", "uid", "uuid", "index", "idx", "row", "rowid", "rownumber", "unnamed0", "indexlevel0"),
        *("itemid", "caseid", "testid", "sampleid", "exampleid", "questionid", "inspectid", "testname"),
        *("runid", "traceid", "spanid", "requestid", "sessionid", "sourcetraceid", "sourceobservationid"),
        *("added", "addedat", "created", "createdat", "updated", "updatedat", "modified", "modifiedat"),
    }
)
_FIELDS = ["input", "ground_truth", "metadata", "extra"]


def content_hashes(tables: Tables) -> pl.Series:
    """Returns for each case a hash of its reference, its other fields, its expected scores and its results."""
    own = pl.concat(map(_own_hashes, tables.column_batches("cases", _FIELDS[1:])))
    others = {
        "expected": ["dimension", "score"],
        "results": ["model", "status", "output", "error", "overall"],
        "scores": ["model", "dimension", "score", "verdict", "human_score"],
    }
    return own.with_columns(summed_hashes(tables, *each) for each in others.items()).hash_rows().alias("content")


def _own_hashes(cases: pl.DataFrame) -> pl.DataFrame:
    fields = (_without_bookkeeping(cases[name]).hash().alias(name) for name in ("metadata", "extra"))
    return pl.DataFrame([canonical_inputs(cases["ground_truth"]).hash().alias("ground_truth"), *fields])


def _without_bookkeeping(objects: pl.Series) -> pl.Series:
    def kept(text: str) -> str:
        value = jsontext.decode(text, objects.name)
        if isinstance(value, dict):
            value = {key: member for key, member in value.items() if _plain(key) not in _BOOKKEEPING}
        return canonical(jsontext.text(value)).decode()

    distinct = objects.drop_nulls().unique()
    return objects.replace(distinct, pl.Series(map(kept, distinct), dtype=pl.String)).fill_null("{}")


def _plain(key: str) -> str:
    return re.sub(r"[\W_]", "", key.lower())


def has_redactions(tables: Tables) -> pl.Series:
    """Returns for each case whether a secret was removed from it, so that it cannot be told from one like it."""
    is_marked = pl.any_horizontal(is_redacted_column(pl.exclude(CASE_KEY)))
    marked = pl.concat(batch.select(is_marked).to_series() for batch in tables.column_batches("cases", _FIELDS))
    results = pl.concat(batch.filter(is_marked) for batch in tables.column_batches("results", [*CASE_KEY, "output"]))
    if results.height:
        cases = pl.concat(batch.hash_rows() for batch in tables.column_batches("cases", CASE_KEY))
        marked |= cases.is_in(results[CASE_KEY].hash_rows().implode())
    return marked.alias("is_redacted")


def setting_keys(cases: pl.DataFrame) -> pl.Series:
    """Returns a hash of each input without its text: the image, say, or the system prompt."""
    structured = (~canonical_inputs(cases["input"]).str.starts_with('"')).arg_true()
    settings = [
        jsontext.text(_without(text, jsontext.decode(input or "null", "input")))
        for input, text in cases["input", "text"][structured].iter_rows()
    ]
    blank = pl.repeat('""', cases.height, eager=True)
    return same_keys(blank.scatter(structured, pl.Series(settings, dtype=pl.String))).alias("setting")


def _without(text: str | None, value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without(text, member) for key, member in value.items()}
    if isinstance(value, list):
        return [_without(text, member) for member in value]
    return "" if value == text else value
