"""What ``from-bench`` is asked to take, and the reading of just that much of the runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from goldframe.loading.sources import read
from goldframe.model.options import Reading, Sources, each_source, listed
from goldframe.model.projection import Projection
from goldframe.model.tables import Tables
from goldframe.operations.verdicts import runs

if TYPE_CHECKING:
    from goldframe.loading.sheet import Sheet


@dataclass(frozen=True)
class Criteria:
    """Whose scores to take, and of which cases."""

    model: str | None
    min_score: float | None
    where: str | None
    human_scores: bool
    sheet: "Sheet | None" = None


def read_runs(reports: Sources, criteria: Criteria, reading: Reading) -> Tables:
    """Of a snapshot that holds a golden set too, this takes only the runs."""
    tables = read(reports, _projection(reports, criteria), reading)
    return tables.holding("results", "traces") if len(each_source(reports)) == 1 else tables


def _projection(reports: Sources, criteria: Criteria) -> Projection:
    if criteria.where or criteria.sheet:
        # A condition may look at any column, and like a sheet at the results of other models.
        return Projection()
    names = listed(reports)
    scores = {*runs.RESULTS, *(["scores.human_score"] if criteria.human_scores else [])}
    return Projection(
        frozenset({"cases", "results.output", *scores}),
        None if criteria.model is None else (criteria.model,),
        winner=len(each_source(reports)) == len(names) == 1 and Path(names[0]).is_file(),
        given_record=frozenset({"cases.case_id", "cases.record", "cases.ground_truth", *scores}),
    )
