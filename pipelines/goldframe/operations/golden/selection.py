"""Picks from reports the cases of a golden set and the scores to expect of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from goldframe.errors import SourceError, UsageError, suggest
from goldframe.formats.evaly.dataset_text import item_of
from goldframe.formats.evaly.kinds import KINDS, Kind
from goldframe.io import jsontext
from goldframe.loading.sources import read
from goldframe.model.options import Reading, Sources, listed
from goldframe.model.projection import Projection
from goldframe.model.tables import Header, Tables, decoded_cases
from goldframe.sql.database import Database
from goldframe.sql.files import shared_sql, sql_beside
from goldframe.sql.selection import select_cases

_sql = sql_beside(__file__)


@dataclass(frozen=True)
class LeftOut:
    """How many cases were not taken, by cause."""

    failed: int
    unscored: int
    filtered: int
    below: int

    def __str__(self) -> str:
        causes = {
            "failed": self.failed,
            "unscored": self.unscored,
            "not matching --where": self.filtered,
            "below --min-score": self.below,
        }
        return ", ".join(f"{count} {cause}" for cause, count in causes.items() if count)


@dataclass(frozen=True)
class Criteria:
    """Whose scores to take, and of which cases."""

    model: str | None
    min_score: float | None
    where: str | None
    human_scores: bool


@dataclass(frozen=True)
class Selection:
    reports: Sequence[Header]
    criteria: Criteria
    kind: Kind
    model: str
    items: dict[int, bytes]  # JSON, by position.
    left_out: LeftOut
    calibration: dict[str, Any] | None

    def provenance(self) -> dict[str, Any]:
        """The header keys that say where the scores came from and how to compare them."""
        header: dict[str, Any] = {"source_report": ", ".join(report.source for report in self.reports)}
        header["source_model"] = self.model
        if (scale := self.reports[0].scale) != self.kind.scale:
            header["scale"] = scale and [int(bound) if bound.is_integer() else bound for bound in scale]
        if self.criteria.min_score is not None:
            header["min_score"] = float(self.criteria.min_score)
        if self.criteria.where:
            header["where"] = self.criteria.where
        if self.criteria.human_scores:
            header["human_scores"] = True
        return header


def select_golden(reports: Sources, criteria: Criteria, reading: Reading, onto: Tables | None = None) -> Selection:
    """With ``onto``, a golden set, the positions of the items are those that they have or will have there."""
    tables = read(reports, _need(reports, criteria), reading)
    if len(listed(reports)) == 1:
        tables = tables.holding("results", "traces")
    first = _first_report(tables, onto)
    kind = KINDS.get(first.type or "", KINDS["text"])
    _check_threshold(criteria.min_score, first.scale)
    everything = tables if onto is None else Tables.union([onto, tables])
    with Database(everything.parts) as database:
        model = _choose_model(database, tables, criteria.model)
        _link_cases(database, everything, starts_with_report=onto is None)
        if criteria.where:
            select_cases(database, criteria.where, model=model)
        database.run(shared_sql("measured"))
        values = {
            "model": model,
            "human": criteria.human_scores,
            "min_score": criteria.min_score,
            "filtered": bool(criteria.where),
            "places": 2 if first.scale_max == 5 else 4,
            "settled": onto.count() if onto else 0,
            "scores_key": kind.scores_key,
            "with_outputs": not kind.is_image,
        }
        (totals,) = database.rows(_sql("scores"), **values)
        if criteria.min_score is not None and not totals["has_overall"]:
            raise UsageError(f'{first.source} has no overall score for --min-score. Use --where "DIMENSION >= SCORE".')
        items = _items(database.run(_sql("cases"), **values).fetchall(), kind)
        calibration = None
        if items and totals["runs"] > 1:
            from goldframe.operations.verdicts.calibration import calibrate

            calibration = calibrate(database.frame(_sql("observations"), **values))
    left_out = LeftOut(totals["failed"], totals["unscored"], totals["filtered"], totals["below"])
    if not items:
        raise SourceError(
            f"No items pass the filter criteria for {model} ({left_out})." if str(left_out) else "Report has no items."
        )
    return Selection(tables.headers, criteria, kind, model, items, left_out, calibration)


def _items(rows: list[tuple[int, bytes | None, bytes | None]], kind: Kind) -> dict[int, bytes]:
    built = (item_of(case, kind) for case in decoded_cases((case,) for _, _, case in rows if case))
    return {position: item or jsontext.encode(next(built)) for position, item, _ in rows}


def _need(reports: Sources, criteria: Criteria) -> Projection:
    models = None if criteria.model is None else (criteria.model,)
    if criteria.where:
        # The condition may look at any column, and at the results of other models.
        return Projection()
    names = listed(reports)
    scores = {"results.overall", "scores.is_metric", *(["scores.human_score"] if criteria.human_scores else [])}
    return Projection(
        frozenset({"cases", "results.output", *scores}),
        models,
        winner=len(names) == 1 and Path(names[0]).is_file(),
        given_record=frozenset({"cases.case_id", "cases.record", *scores}),
    )


def _first_report(tables: Tables, onto: Tables | None) -> Header:
    first = tables.headers[0]
    for header in tables.headers:
        if header.holds == "cases" and header.type != "workflow":
            raise SourceError(f"{header.source} is a dataset, not a report: it has no scored results to take.")
    for other in (*tables.headers, *(onto.headers if onto else ())):
        if (KINDS.get(other.type or "", KINDS["text"]), other.scale) != (
            KINDS.get(first.type or "", KINDS["text"]),
            first.scale,
        ):
            raise SourceError(f"{first.source} and {other.source} differ in type or scale, so they are not of one set.")
    return first


def _check_threshold(min_score: float | None, scale: tuple[float, float] | None) -> None:
    if min_score is not None and not math.isfinite(min_score):
        raise UsageError(f"--min-score is {min_score}, and must be a number.")
    if min_score is not None and scale and not scale[0] <= min_score <= scale[1]:
        raise UsageError(f"--min-score {min_score:g} is outside the report's scale, {scale[0]:g}-{scale[1]:g}.")


def _choose_model(database: Database, tables: Tables, asked: str | None) -> str:
    (choice,) = database.rows(_sql("model"), model=asked, first=tables.headers[0].source)
    if choice["model"] is None:
        raise SourceError(f"Report has no items with results: {tables.headers[0].source}")
    for header in tables.headers:
        if header.source in (choice["lacking"] or ()):
            raise SourceError(
                f"Model '{choice['model']}' not found in {header.source}. {suggest(choice['model'], header.models)}"
            )
    return str(choice["model"])


def _link_cases(database: Database, tables: Tables, starts_with_report: bool) -> None:
    first, *others = tables.headers
    database.run(_sql("first"), source=first.source, is_report=starts_with_report)
    for number, header in enumerate(others, 1):
        database.run(_sql("next"), source=header.source)
        database.run(shared_sql("pairs"))
        if clash := database.run(_sql("merge"), report=number).fetchone():
            raise SourceError(
                f"{header.source}: the id '{clash[0]}' has another input than in the files before it. "
                "Give reports of the same cases."
            )
