"""The cases that could not be set side by side, and whether the verdict can do without them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import polars as pl

from goldframe.errors import nearest
from goldframe.io.text import counted, shortened
from goldframe.model.outcome import Block, Grid, Line
from goldframe.sql.database import Database
from goldframe.sql.files import sql_beside

_sql = sql_beside(__file__)

SHOWN = 20

_GROUPS = {"missing": ["missing"], "unscored": ["failed", "unscored"], "new": ["new"], "unchecked": ["unchecked"]}


@dataclass(frozen=True)
class Gap:
    """``dimension`` is None where the whole case is meant."""

    case_id: str
    text: str | None
    dimension: str | None
    status: Literal["missing", "failed", "unscored", "new", "unchecked"]
    error: str | None


@dataclass(frozen=True)
class Coverage:
    """``max_missing`` is the share of the reference's cases that may be missing, failed or unscored."""

    gaps: pl.DataFrame = field(repr=False)
    max_missing: float
    cases: int
    cases_scored: int
    cases_paired: int
    lost_attempts: int
    absent_dimensions: Sequence[str]
    new_dimensions: Sequence[str]

    @classmethod
    def of(cls, database: Database, max_missing: float, *, all_required: bool) -> Self:
        (totals,) = database.rows(_sql("sides_totals"))
        return cls(database.frame(_sql("gaps"), all_required=all_required), max_missing, **totals)

    @property
    def lacking(self) -> pl.DataFrame:
        return self._rows("missing", "unscored")

    @property
    def is_complete(self) -> bool:
        return self.cases_scored > 0 and self.lacking["position"].n_unique() / self.cases <= self.max_missing

    def listed(self, group: str) -> list[Gap]:
        return [Gap(*row) for row in self._rows(group).drop("position").iter_rows()]

    def to_json(self) -> dict[str, Any]:
        return {group: self._rows(group).drop("position").to_dicts() for group in _GROUPS}

    def complaints(self) -> Iterator[str]:
        if not self.cases_scored:
            yield "no score could be checked"
        if not self.is_complete and self.lacking.height:
            yield self._count_lacking()

    def notes(self, reference: str) -> Iterator[str]:
        """``reference`` names the side that the run is held to."""
        for name in self.absent_dimensions if self.cases_paired and self.new_dimensions else ():
            near = nearest(name, self.new_dimensions)
            yield f"The run has no score for '{name}'." + (f" Did you mean '{near}'?" if near else "")
        if self.is_complete and self.lacking.height:
            yield f"Tolerated: {self._count_lacking()}."
        elif self.cases_scored and self.lacking.height:
            yield "If the run is partial on purpose, pass --allow-missing, or --max-missing with the share to tolerate."
        if self.lost_attempts:
            yield f"The means leave out {counted(self.lost_attempts, 'attempt')} that failed or had no score."
        if count := self._rows("unchecked").height:
            yield f"Not checked: {counted(count, 'case')} with no score in {reference}."
        if count := self._rows("new").height:
            yield f"Not checked: {counted(count, 'new case')}, absent from {reference}."

    def describe(self) -> Iterator[Block]:
        for title, rows, shown in (("Missing or unscored", self.lacking, SHOWN), ("New", self._rows("new"), 5)):
            cells = [
                (label(row), shortened(": ".join(filter(None, (row["status"], row["dimension"] or row["error"])))))
                for row in rows.head(shown).iter_rows(named=True)
            ]
            yield from listing(title, ("Case", "Status"), cells, rows.height)

    def _rows(self, *groups: str) -> pl.DataFrame:
        return self.gaps.filter(pl.col("status").is_in([status for group in groups for status in _GROUPS[group]]))

    def _count_lacking(self) -> str:
        counts = {"missing": self._rows("missing"), "failed or unscored": self._rows("unscored")}
        return " and ".join(
            f"{counted(rows['position'].n_unique(), 'case')} {status}" for status, rows in counts.items() if rows.height
        )


def label(row: dict[str, Any]) -> str:
    return shortened(" ".join((row["text"] or row["case_id"]).split()), 60)


def listing(
    title: str, columns: Sequence[str], rows: Sequence[Sequence[object]], total: int, numeric: Sequence[str] = ()
) -> Iterator[Block]:
    """The first rows of a list, if it has any, and how many are left."""
    if rows:
        yield Grid(columns, rows, title, numeric)
    if total > len(rows):
        yield Line(f"... and {total - len(rows)} more; --json lists them all.", "dim")
