"""Puts the scores of a review sheet on the results that they were given to, as ``scores.human_score``."""

import logging
from collections import defaultdict
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import polars as pl

from goldframe.errors import SourceError, suggest
from goldframe.io import jsontext
from goldframe.io.text import counted
from goldframe.loading.sheet import Sheet, SheetRow
from goldframe.model.identity import input_hash
from goldframe.model.tables import Tables

log = logging.getLogger(__name__)

_RESULT = ["source", "case_id", "model", "attempt"]


class _Result(NamedTuple):
    source: str
    case_id: str
    model: str
    attempt: int
    output: str | None


def output_hash(output: str | None) -> str:
    """Identifies an output, given as JSON text, so that a score is never put on one that the reviewer did not see."""
    return "xxh3:" + input_hash(output and jsontext.decode(output, "An output"))


def with_labels(tables: Tables, sheet: Sheet) -> Tables:
    """Returns the tables with the sheet's scores as ``human_score``, in place of any that they held.

    A score of ``overall`` gets a row of ``scores`` if it has none. Several scores of one output are averaged.
    The tables need ``cases.case_id``, ``results.output`` and ``scores``.

    Raises:
        SourceError: A row names no result of the tables, or several, or a dimension that they lack.
    """
    rows = [row for row in sheet.rows if row.scores]
    results = _results_by_id(tables, rows)
    dimensions = [*tables.scores["dimension"].unique(maintain_order=True), "overall"]
    given: dict[tuple[object, ...], list[float]] = defaultdict(list)
    for row in rows:
        result = _result_of(row, results.get(row.case_id or "", []), tables)
        for dimension, score in row.scores.items():
            if dimension not in dimensions:
                raise SourceError(
                    f"{row.place}: {tables.name} has no dimension '{dimension}'. {suggest(dimension, dimensions)}"
                )
            given[(*result[:4], dimension)].append(score)
    if unused := dict.fromkeys(column for row in sheet.rows for column in row.fields):
        log.info("%s: passed over the columns %s.", sheet.name, ", ".join(unused))
    if repeats := sum(len(scores) > 1 for scores in given.values()):
        log.info("%s scores %s more than once; each has the mean.", sheet.name, counted(repeats, "output"))
    key = [*_RESULT, "dimension"]
    schema = tables.scores.select(*key, "human_score").schema
    labels = pl.DataFrame([(*where, fmean(scores)) for where, scores in given.items()], schema, orient="row")
    added = labels.join(tables.scores, key, how="anti", maintain_order="left").join(
        tables.results.select(*_RESULT, score="overall", dimension=pl.lit("overall")),
        key,
        how="left",
        maintain_order="left",
    )
    scores = pl.concat([tables.scores.update(labels, on=key), added], how="diagonal")
    return replace(tables, parts={**tables.parts, "scores": [scores]}, is_batched=False)


def _results_by_id(tables: Tables, rows: list[SheetRow]) -> dict[str, list[_Result]]:
    """A case answers to its id and, since a later step may have named it, to the hash of its input."""
    ids = [row.case_id for row in rows if row.case_id]
    by_id = tables.cases.select("source", "case_id", id="case_id").filter(pl.col("id").is_in(ids))
    by_input = tables.cases.select("source", "case_id", id="input_hash").filter(pl.col("id").is_in(ids))
    named = pl.concat([by_id, by_input.join(by_id, "id", how="anti")]).join(tables.results, ["source", "case_id"])
    found = named.select("id", *_Result._fields).sort(_RESULT).rows_by_key("id")
    return {case_id: [_Result(*result) for result in results] for case_id, results in found.items()}


def _result_of(row: SheetRow, results: list[_Result], tables: Tables) -> _Result:
    if row.case_id is None:
        raise SourceError(f"{row.place}: the row has a score and no id. Give it the id of its case.")
    if not results:
        raise SourceError(
            f"{row.place}: {tables.name} has no result for the case '{row.case_id}'. Give the run that was reviewed."
        )
    named = [each for each in results if row.model in (None, each.model) and row.attempt in (None, each.attempt)]
    seen = [each for each in named if row.output_hash in (None, output_hash(each.output))]
    if len(seen) == 1:
        return seen[0]
    if named and not seen:
        raise SourceError(
            f"{row.place}: the reviewer scored another output of '{row.case_id}' than {tables.name} holds. "
            "Give the run that was reviewed, or delete the column output_hash if the scores hold for this one too."
        )
    offer = ", ".join(dict.fromkeys(f"{each.model} (attempt {each.attempt})" for each in results[:8]))
    if not seen:
        raise SourceError(f"{row.place}: '{row.case_id}' has no result of that model and attempt. It has: {offer}.")
    advice = "Give one run" if seen[0].source != seen[-1].source else "Add the columns model and attempt to say which"
    raise SourceError(f"{row.place}: '{row.case_id}' has {len(seen)} results: {offer}. {advice}.")
