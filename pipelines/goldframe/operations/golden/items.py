"""Writes the kept cases of a selection as the items of an evaly dataset."""

from dataclasses import replace
from typing import Any

import polars as pl

from goldframe.formats.evaly.dataset_text import item_of
from goldframe.io import jsontext
from goldframe.model.tables import CASE_KEY
from goldframe.operations.editing.changes import OUT_OF_DATE
from goldframe.operations.golden.selection import Selection

# The formats whose `cases.record` is an item of an evaly dataset already.
_EVALY_REPORTS = ("evaly-report", "evaly-eval")


def items_of(selection: Selection) -> pl.DataFrame:
    """Returns ``position, item`` with each item as JSON text. It is taken from the first run that has the case."""
    side = selection.side
    firsts = side.members.unique("position", keep="first", maintain_order=True)
    cases = firsts.join(_scores_as_json(selection), "position")
    records = side.tables.frame("cases", [*CASE_KEY, "record"])
    evaly = [
        header.source for header in side.headers if header.format in _EVALY_REPORTS and not selection.criteria.sheet
    ]
    has_record = pl.col("source").is_in(evaly) & (pl.col("record") != "{}").fill_null(False)
    cases = cases.join(records, CASE_KEY).with_columns(has_record=has_record)
    member = f',"{selection.kind.scores_key}":'
    item = pl.concat_str(pl.col("record").str.strip_suffix("}"), pl.lit(member), "scores", pl.lit("}"))
    parts = [cases.filter("has_record").select("position", item=item)]
    if (others := cases.filter(~pl.col("has_record"))).height:
        parts.append(_built_items(selection, others))
    return pl.concat(parts).sort("position")


def corrected_references(selection: Selection) -> pl.DataFrame:
    """Returns ``position, corrected, is_rescored`` for the references that a review sheet gives, as JSON text.

    A case ``is_rescored`` if the reviewer scored it too. Otherwise its scores stand on the old reference.
    """
    sheet = selection.criteria.sheet
    references = sheet.references if sheet else {}
    scored = {row.case_id for row in sheet.rows if row.scores} if sheet else set()
    rows = [
        (position, jsontext.text(references[key]), key in scored)
        for position, *keys in (
            selection.kept.select("position", "case_id", "input_hash").iter_rows() if references else ()
        )
        for key in [key for key in keys if key in references][:1]
    ]
    return pl.DataFrame(rows, {"position": pl.Int64, "corrected": pl.String, "is_rescored": pl.Boolean}, orient="row")


def _scores_as_json(selection: Selection) -> pl.DataFrame:
    keys = {name: f"{jsontext.text(name)}:" for name in selection.dimensions}
    member = pl.col("dimension").replace_strict(keys) + pl.col("score").cast(pl.String)
    members = selection.expected.select("position", scores=member).group_by("position").agg("scores")
    return members.with_columns(scores="{" + pl.col("scores").list.join(",") + "}")


def _built_items(selection: Selection, cases: pl.DataFrame) -> pl.DataFrame:
    side, kind = selection.side, selection.kind
    outputs = side.tables.results.filter(not kind.is_image, model=side.model, status="success").sort("attempt")
    parts = {**side.tables.parts, "results": [outputs], "expected": [side.tables.expected.clear()]}
    parts["cases"] = [side.tables.cases.drop("position").join(cases.select(*CASE_KEY, "position"), CASE_KEY)]
    scores = dict(cases.select("position", "scores").iter_rows())
    corrections = corrected_references(selection).rows_by_key("position", unique=True)
    items: list[tuple[int, Any]] = []
    for case in replace(side.tables, parts=parts, is_batched=False).whole_cases():
        case.expected = jsontext.decode(scores[case.position], "Scores")
        # The run's scores are new, whatever the dataset that it was run on said of the old ones.
        case.extra = case.extra and {key: value for key, value in case.extra.items() if key != OUT_OF_DATE}
        if correction := corrections.get(case.position):
            reference = jsontext.decode(correction[0], "A reference")
            if reference != case.ground_truth and not correction[1]:
                case.extra = {**(case.extra or {}), OUT_OF_DATE: True}
            case.ground_truth = reference
        items.append((case.position, jsontext.text(item_of(case, kind))))
    return pl.DataFrame(items, {"position": pl.Int64, "item": pl.String}, orient="row")
