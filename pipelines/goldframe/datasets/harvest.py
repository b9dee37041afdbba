"""Picks from reports the cases of a golden set and the scores to expect of them."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from goldframe.errors import SourceError, UsageError, suggest
from goldframe.formats.case import Case
from goldframe.formats.evaly.kinds import KINDS, Kind
from goldframe.need import Need
from goldframe.options import Reading, Sources, listed
from goldframe.sources import read
from goldframe.sql.database import Database
from goldframe.sql.selection import select_cases
from goldframe.tables import Header, Tables, decoded_cases

_PARTS = frozenset({"cases", "results.overall", "results.output", "scores.human_score", "scores.is_metric"})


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
class Harvest:
    reports: list[Header]
    kind: Kind
    model: str
    scale: tuple[float, float] | None
    cases: list[Case]
    left_out: LeftOut
    calibration: dict[str, Any] | None


def harvest(
    reports: Sources, *, model: str | None, min_score: float | None, where: str | None, human: bool, reading: Reading
) -> Harvest:
    names = listed(reports)
    is_one_file = len(names) == 1 and Path(names[0]).is_file()
    need = Need(None if where else _PARTS, models=None if model is None else (model,), winner=is_one_file and not where)
    tables = read(names, need, reading)
    first = _first_report(tables)
    kind = KINDS.get(first.type or "", KINDS["text"])
    scale = None if first.scale_min is None or first.scale_max is None else (first.scale_min, first.scale_max)
    _check_threshold(min_score, scale)
    with Database(tables.parts) as database:
        model = _choose_model(database, tables, model)
        _link_reports(database, tables)
        if where:
            select_cases(database, where, model=model)
        database.run("measured")
        values = {"model": model, "human": human, "places": 2 if first.scale_max == 5 else 4}
        (totals,) = database.rows("golden_scores", **values, min_score=min_score, filtered=bool(where))
        if min_score is not None and not totals["has_overall"]:
            raise UsageError(
                f'{first.source} has no overall score for --min-score. Use --where "DIMENSION >= {min_score}".'
            )
        cases = decoded_cases(database.run("golden_cases", **values, with_outputs=not kind.is_image).fetchall())
        calibration = None
        if cases and totals["runs"] > 1:
            from goldframe.verdicts.calibration import calibrate

            calibration = calibrate(database.frame("golden_observations", **values), scale)
    left_out = LeftOut(totals["failed"], totals["unscored"], totals["filtered"], totals["below"])
    if not cases:
        raise SourceError(
            f"No items pass the filter criteria ({left_out})." if str(left_out) else "Report has no items."
        )
    return Harvest(list(tables.headers), kind, model, scale, cases, left_out, calibration)


def _first_report(tables: Tables) -> Header:
    reports = [header for header in tables.headers if header.holds != "cases" or header.format.startswith("output")]
    if len(reports) < len(tables.headers):
        dataset = next(header for header in tables.headers if header not in reports)
        raise SourceError(f"{dataset.source} is a dataset, not a report: it has no scored results to take.")
    first = reports[0]
    for other in reports:
        if (other.type, other.scale_max) != (first.type, first.scale_max):
            raise SourceError(
                f"{first.source} and {other.source} differ in type or scale, so they are not runs of one set."
            )
    return first


def _check_threshold(min_score: float | None, scale: tuple[float, float] | None) -> None:
    if min_score is not None and not math.isfinite(min_score):
        raise UsageError(f"--min-score is {min_score}, and must be a number.")
    if min_score is not None and scale and not scale[0] <= min_score <= scale[1]:
        raise UsageError(f"--min-score {min_score:g} is outside the report's scale, {scale[0]:g}-{scale[1]:g}.")


def _choose_model(database: Database, tables: Tables, asked: str | None) -> str:
    (choice,) = database.rows("golden_model", model=asked, first=tables.headers[0].source)
    if choice["model"] is None:
        raise SourceError(f"Report has no items with results: {tables.headers[0].source}")
    for header in tables.headers:
        if header.source in (choice["lacking"] or ()):
            raise SourceError(
                f"Model '{choice['model']}' not found in {header.source}. {suggest(choice['model'], header.models)}"
            )
    return str(choice["model"])


def _link_reports(database: Database, tables: Tables) -> None:
    first, *others = tables.headers
    database.run("golden_first", source=first.source)
    for number, header in enumerate(others, 1):
        database.run("golden_next", source=header.source)
        database.run("pairs")
        if clash := database.run("golden_merge", report=number).fetchone():
            raise SourceError(
                f"{header.source}: the id '{clash[0]}' has another input than in the reports before it. "
                "Give reports of the same cases."
            )
