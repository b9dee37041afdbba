"""The cases and attempts that could not be compared, and whether the verdict can do without them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import polars as pl

from goldframe.errors import nearest
from goldframe.io.text import counted, shortened
from goldframe.model.outcome import Block
from goldframe.operations.verdicts.doubt import Doubt
from goldframe.operations.verdicts.listing import SHOWN, label, listing
from goldframe.operations.verdicts.paired import PairedSides
from goldframe.operations.verdicts.scoring import FULLY_ANSWERED

_GROUPS = {
    "missing": ["missing"],
    "unscored": ["failed", "unscored"],
    "unreliable": ["unreliable"],
    "changed": ["changed"],
    "new": ["new"],
    "unchecked": ["unchecked"],
}
_GAP = pl.Schema({"position": pl.Int64} | dict.fromkeys(("case_id", "text", "dimension", "status", "error"), pl.String))
_TOLERATE = "If the run is partial on purpose, pass --allow-missing, or --max-missing with the share to tolerate."


@dataclass(frozen=True)
class Gap:
    """A case that was not compared in full. ``dimension`` is None where the whole case is meant.

    An ``unreliable`` case has scores, but lost too many attempts. A ``changed`` one has another reference answer.
    """

    case_id: str
    text: str | None
    dimension: str | None
    status: Literal["missing", "failed", "unscored", "unreliable", "changed", "new", "unchecked"]
    error: str | None


@dataclass(frozen=True)
class Attempts:
    """The attempts at the cases that have a score.

    ``is_excessive`` says that the suite lost more than chance explains, and ``outliers`` which single cases did.
    """

    made: int
    lost: int
    is_excessive: bool = False
    outliers: Sequence[int] = ()


@dataclass(frozen=True)
class Coverage:
    """How much of a run could be compared, and whether that is enough for a verdict.

    ``max_missing`` is the share of the cases, and of the attempts, that may lack a score.

    ``required`` counts the must-pass cases with a gap, which no share excuses.
    """

    gaps: pl.DataFrame = field(repr=False)
    max_missing: float
    cases: int
    cases_scored: int
    cases_paired: int
    required: int
    attempts: Attempts
    absent_dimensions: Sequence[str]
    new_dimensions: Sequence[str]

    @cached_property
    def lacking(self) -> pl.DataFrame:
        return self.rows("missing", "unscored")

    @cached_property
    def is_complete(self) -> bool:
        return self.cases_scored > 0 and not (self._lacks_cases or self._lacks_attempts)

    def rows(self, *groups: str) -> pl.DataFrame:
        if self.gaps.is_empty():
            return self.gaps
        return self.gaps.filter(pl.col("status").is_in([status for group in groups for status in _GROUPS[group]]))

    def listed(self, group: str) -> list[Gap]:
        return [Gap(*row) for row in self.rows(group).drop("position").iter_rows()]

    def to_json(self) -> dict[str, Any]:
        groups = {group: self.rows(group).drop("position").to_dicts() for group in _GROUPS}
        return {**groups, "attempts": {"made": self.attempts.made, "lost": self.attempts.lost}}

    def doubts(self) -> Iterator[Doubt]:
        if not self.cases_scored:
            yield Doubt("no score could be checked")
        if self.required:
            yield Doubt(f"{counted(self.required, 'must-pass case')} could not be checked in full")
        if self._lacks_cases and self.lacking.height:
            yield Doubt(self._count_lacking(), _TOLERATE if self.cases_scored and not self.required else "")
        if self._lacks_attempts or (self._lacks_cases and self.attempts.outliers):
            yield Doubt(self._count_lost(), "Mend what makes attempts fail, or tolerate them with --max-missing.")

    def notes(self, reference: str) -> Iterator[str]:
        """Yields notes on what was not compared. ``reference`` names the side that the run is held to."""
        for name in self.absent_dimensions if self.cases_paired and self.new_dimensions else ():
            near = nearest(name, self.new_dimensions)
            yield f"The run has no score for '{name}'." + (f" Did you mean '{near}'?" if near else "")
        if self.is_complete and self.lacking.height:
            yield f"Tolerated: {self._count_lacking()}."
        if self.is_complete and self.rows("unreliable").height:
            yield f"Tolerated: {self._count_lost()}."
        if self.attempts.lost:
            yield f"The means leave out {counted(self.attempts.lost, 'attempt')} that failed or had no score."
        if count := self.rows("unchecked").height:
            yield f"Not checked: {counted(count, 'case')} with no score in {reference}."
        if count := self.rows("new").height:
            yield f"Not checked: {counted(count, 'new case')}, absent from {reference}."

    def describe(self) -> Iterator[Block]:
        lists = {"Missing or unscored": self.lacking, "Lost attempts": self.rows("unreliable")}
        for title, rows in (
            lists | {"Another reference answer": self.rows("changed"), "New": self.rows("new")}
        ).items():
            shown = rows.drop("position").head(5 if title == "New" else SHOWN).iter_rows()
            cells = [
                (label(case_id, text), shortened(": ".join(filter(None, (status, dimension, error)))))
                for case_id, text, dimension, status, error in shown
            ]
            yield from listing(title, ("Case", "Status"), cells, rows.height)

    @property
    def _lacks_cases(self) -> bool:
        count = self.lacking["position"].n_unique()
        count += len(set(self.attempts.outliers).difference(self.lacking["position"]))
        return bool(self.required) or count / max(self.cases, 1) > self.max_missing

    @property
    def _lacks_attempts(self) -> bool:
        return self.attempts.is_excessive and self.attempts.lost / self.attempts.made > self.max_missing

    def _count_lacking(self) -> str:
        counts = {"missing": self.rows("missing"), "failed or unscored": self.rows("unscored")}
        return " and ".join(
            f"{counted(rows['position'].n_unique(), 'case')} {status}" for status, rows in counts.items() if rows.height
        )

    def _count_lost(self) -> str:
        if self.attempts.is_excessive:
            count = f"{self.attempts.lost} of {self.attempts.made}"
            return f"{count} attempts failed or had no score, more than chance explains"
        return f"{counted(len(self.attempts.outliers), 'case')} lost more attempts than chance explains"


def coverage_of(paired: PairedSides, max_missing: float, level: float) -> Coverage:
    """Finds the gaps between two sides, and tests whether too many attempts were lost.

    ``level`` is the chance of a false alarm that the tests of lost attempts may take.
    """
    deciding = paired.scores.filter("decides")
    tallies = deciding.group_by("position").agg(FULLY_ANSWERED, scored=pl.col("after").count())
    cases = paired.cases.join(tallies, "position", how="left", maintain_order="left")
    scored = cases.filter(pl.col("scored") > 0).with_columns(lost_after=pl.col("made_after") - pl.col("answered"))
    attempts = _test_attempts(scored, paired.before.losses, level)
    gaps = _gaps(paired, cases, deciding)
    if attempts.is_excessive or attempts.outliers:
        gaps = pl.concat([gaps, _unreliable(scored, attempts)])
    required = set(cases.filter("is_must_pass")["position"])
    if required:
        without = gaps.filter(pl.col("status").is_in(["missing", "failed", "unscored", "unchecked"]))["position"]
        required &= {*without, *attempts.outliers}
    has_score = deciding.drop_nulls("after")["dimension"].unique().to_list()
    absent = [name for name in deciding["dimension"].unique().sort() if name not in has_score]
    counts = (cases.height, scored.height, cases["partner"].count(), len(required))
    return Coverage(gaps, max_missing, *counts, attempts, absent, sorted(paired.after.dimensions))


def _test_attempts(scored: pl.DataFrame, baseline: tuple[int, int], level: float) -> Attempts:
    """Spends half of ``level`` on the suite, and half on single cases."""
    lost, made = int(scored["lost_after"].sum()), int(scored["made_after"].sum())
    if not lost:
        return Attempts(made, lost)
    from goldframe.operations.verdicts.statistics import lost_attempts

    before = lost_attempts.credited(*baseline)
    counts = scored.select("lost_after", "made_after", "lost", "made").fill_null(0).to_numpy()
    outliers = scored["position"].filter(pl.Series(lost_attempts.unreliable_cases(counts, before, level / 2)))
    return Attempts(made, lost, lost_attempts.p_value(lost, made, *before) <= level / 2, outliers.to_list())


def _gaps(paired: PairedSides, cases: pl.DataFrame, deciding: pl.DataFrame) -> pl.DataFrame:
    """A case that failed whole is one row. A golden set asks for a result even of a case with no expected score."""
    scored, ended = pl.col("scored"), pl.col("status_after").fill_null("missing")
    is_unjudged = pl.col("position").is_in(paired.scores["position"].implode()) & scored.is_null()
    status = (
        pl.when("is_changed")
        .then(pl.lit("changed"))
        .when((ended != "success") & (scored == 0).fill_null(paired.before.model is None))
        .then(ended)
        .when(scored.is_null() & ~(is_unjudged & bool(paired.changes.evaluators)))
        .then(pl.lit("unchecked"))
    )
    error = pl.when(status.is_in(["failed", "unscored"])).then("error_after")
    parts = [cases.select("position", "case_id", "text", status=status, error=error).drop_nulls("status")]
    if deciding["after"].has_nulls():
        partial = deciding.filter(pl.col("after").is_null()).join(parts[0], "position", how="anti")
        partial = partial.join(cases.select("position", "error_after"), "position")
        cause = pl.when(pl.col("answered") > 0).then(pl.lit("no longer applies")).otherwise("error_after")
        parts.append(partial.select("position", "case_id", "text", "dimension", status=pl.lit("unscored"), error=cause))
    if cases["partner"].count() < paired.after.cases.height:
        new = paired.after.cases.join(cases, left_on="position", right_on="partner", how="anti", maintain_order="left")
        parts.append(new.select("case_id", "text", status=pl.lit("new")))
    return pl.concat([_GAP.to_frame(), *parts], how="diagonal").sort(
        "position", "dimension", nulls_last=True, maintain_order=True
    )


def _unreliable(scored: pl.DataFrame, attempts: Attempts) -> pl.DataFrame:
    is_behind = pl.col("lost_after") > 0 if attempts.is_excessive else pl.col("position").is_in(attempts.outliers)
    count = pl.format("lost {} of {} attempts", "lost_after", "made_after")
    rows = scored.filter(is_behind).sort(-pl.col("lost_after") / pl.col("made_after"), maintain_order=True)
    error = pl.concat_str(count, "error_after", separator=": ", ignore_nulls=True)
    return rows.select(
        "position", "case_id", "text", dimension=pl.lit(None, pl.String), status=pl.lit("unreliable"), error=error
    )
