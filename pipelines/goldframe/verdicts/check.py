"""``goldframe check``: holds a report to a golden set."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, Unpack

import polars as pl

from goldframe import sources
from goldframe.errors import SourceError
from goldframe.need import Need
from goldframe.options import Destination, Reading, Source
from goldframe.outcome import Block, Grid, Line, Outcome
from goldframe.verdicts import runs


@dataclass(frozen=True)
class Check(Outcome):
    ok: bool
    rule: str
    model: str
    violations: list[dict[str, Any]]
    missing: list[dict[str, Any]]
    unscored: list[dict[str, Any]]
    new: list[dict[str, Any]]

    @property
    def passed(self) -> bool:
        return self.ok

    def to_json(self) -> Any:
        return {"passed": self.ok, **super().to_json()}

    def describe(self) -> Iterator[Block]:
        for rows in (self.violations, self.missing, self.unscored, self.new):
            if rows:
                yield Grid(list(rows[0]), [list(row.values()) for row in rows[:20]])
        yield Line("Passed." if self.ok else "Failed.")


def check(
    golden: Source,
    report: Source,
    *,
    model: str | None = None,
    rule: Literal["floor", "calibrated"] | None = None,
    tolerance: float = 0.0,
    allow_missing: bool = False,
    junit: Destination | None = None,
    markdown: Destination | None = None,
    html: Destination | None = None,
    **reading: Unpack[Reading],
) -> Check:
    """Checks one model's scores in a report against a golden set's expected scores."""
    expectations = sources.read(golden, Need.of(*runs.CASES, "expected", "sources"), reading)
    if expectations.expected.is_empty():
        raise SourceError(f"{golden} has no expected scores, so there is nothing to check.")
    extra = expectations.header.extra or {}
    parts = (*runs.SCORES, "scores.human_score")
    run = runs.read_run(report, parts, reading, model=model, usual=extra.get("source_model"), flag="--model")
    with runs.paired(expectations, run.tables) as database:
        scores = database.frame(
            "check",
            model=run.model,
            scale_max=expectations.header.scale_max,
            human_scores=bool(extra.get("human_scores")),
        )
        gaps = database.frame("check_gaps")
    violations = scores.filter(pl.col("delta") < -tolerance).select(
        "case_id", "text", "dimension", "expected", "actual"
    )
    missing, unscored, new = (
        gaps.filter(pl.col("status").is_in(kinds)).to_dicts()
        for kinds in (["missing"], ["failed", "unscored"], ["new"])
    )
    ok = scores.height > 0 and violations.is_empty() and (allow_missing or not (missing or unscored))
    return Check(ok, "floor", run.model, violations.to_dicts(), missing, unscored, new)
