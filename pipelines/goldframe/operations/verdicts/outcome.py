"""What the results of ``check`` and ``compare`` share."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal

import polars as pl

from goldframe.io.text import counted
from goldframe.model.outcome import Block, Grid, Line, Outcome
from goldframe.operations.verdicts.changes import describe_labels
from goldframe.operations.verdicts.costs import CostChange, cost_grid
from goldframe.operations.verdicts.coverage import Coverage, Gap
from goldframe.operations.verdicts.difference import Difference
from goldframe.operations.verdicts.doubt import Doubt, some
from goldframe.operations.verdicts.listing import SHOWN, label, listing
from goldframe.operations.verdicts.paired import PairedSides
from goldframe.operations.verdicts.policy import Policy, as_names
from goldframe.operations.verdicts.rules import Ruling

Verdict = Literal["passed", "regressed", "incomplete"]

_WORDS = {"passed": "Passed", "regressed": "Failed", "incomplete": "Failed (incomplete)"}


@dataclass(frozen=True)
class Violation:
    """A score that fell by more than was ``allowed``."""

    case_id: str
    text: str | None
    dimension: str
    expected: float
    actual: float
    allowed: float


@dataclass(frozen=True)
class Fall:
    """A case's score that got worse. ``flipped`` marks one that went from pass to fail."""

    case_id: str
    text: str | None
    dimension: str
    baseline: float
    candidate: float
    flipped: bool


@dataclass(frozen=True)
class VerdictOutcome(Outcome):
    """A result whose verdict is ``passed``, ``regressed`` or ``incomplete``."""

    @property
    def verdict(self) -> Verdict:
        if any(self.drops()):
            return "regressed"
        return "incomplete" if any(self.doubts()) else "passed"

    @property
    def passed(self) -> bool:
        return self.verdict == "passed"

    @property
    def headline(self) -> str:
        """Why it passed or failed, in a sentence."""
        clauses = "; ".join([*self.drops(), *(doubt.clause for doubt in self.doubts())]) or self.assurance()
        return f"{clauses[0].upper()}{clauses[1:]}."

    def notes(self) -> Iterator[str]:
        """Sentences that help to read the verdict, and the way forward from each doubt."""
        yield from self.remarks()
        yield from dict.fromkeys(doubt.advice for doubt in self.doubts() if doubt.advice)

    def to_json(self) -> dict[str, Any]:
        summary = {"passed": self.passed, "verdict": self.verdict, "reason": self.headline}
        return {**summary, **self.details(), "notes": list(self.notes())}

    def describe(self) -> Iterator[Block]:
        yield Line(self.subject, "title")
        yield from self.grids()
        yield from map(Line, self.notes())
        yield Line(f"{_WORDS[self.verdict]}. {self.headline}", "good" if self.passed else "bad")

    @property
    @abstractmethod
    def subject(self) -> str:
        """Says what was held to what."""

    @abstractmethod
    def drops(self) -> Iterator[str]:
        """Yields a clause for each way in which the run is worse."""

    @abstractmethod
    def doubts(self) -> Iterator[Doubt]:
        """Yields each thing that could not be judged."""

    @abstractmethod
    def assurance(self) -> str:
        """Says in a clause what a pass has shown."""

    @abstractmethod
    def remarks(self) -> Iterator[str]:
        """Yields the notes that are not advice."""

    @abstractmethod
    def details(self) -> dict[str, Any]:
        """Returns the command's own JSON keys."""

    @abstractmethod
    def grids(self) -> Iterator[Block]:
        """Yields the tables that the command prints."""


@dataclass(frozen=True)
class PairedOutcome(VerdictOutcome):
    """A verdict on a run beside a baseline or a golden set."""

    sides: PairedSides = field(repr=False)
    ruling: Ruling = field(repr=False)
    policy: Policy = field(repr=False)

    @property
    def means(self) -> Sequence[Difference]:
        """The change in each dimension, also in those that have no test."""
        return self.ruling.means

    @property
    def dimensions(self) -> list[Difference]:
        """The change in each dimension that is not held to the floor rule."""
        return [row for row in self.means if row.test != "floor"]

    @property
    def slices(self) -> Sequence[Difference]:
        """The change in each slice and dimension."""
        return self.ruling.slices

    @property
    def costs(self) -> Sequence[CostChange]:
        """The changes in cost, latency and tokens."""
        return self.ruling.costs

    @property
    def coverage(self) -> Coverage:
        return self.ruling.coverage

    @property
    def missing(self) -> list[Gap]:
        return self.coverage.listed("missing")

    @property
    def unscored(self) -> list[Gap]:
        return self.coverage.listed("unscored")

    @property
    def new(self) -> list[Gap]:
        return self.coverage.listed("new")

    @property
    def violations(self) -> list[Violation]:
        """The single scores that fail the run."""
        return [Violation(*row) for row in self._violations.iter_rows()]

    @property
    def blamed(self) -> list[Fall]:
        """The scores behind a failure, furthest first: violations, and falls in a failed dimension or slice."""
        return [Fall(*row) for row in self.falls(only_blamed=True).iter_rows()]

    @cached_property
    def scores(self) -> pl.DataFrame:
        """A row for each score of the baseline, with ``before``, ``after`` and ``gain``.

        ``is_failure`` marks a violation and ``is_blamed`` any score behind a failure. ``severity`` sorts the falls by
        their share of the range of scores, the blamed ones first.
        """
        scores, gain = self._distinct, pl.col("gain")
        blaming = [row for row in (*self.means, *self.slices) if row.verdict == "worse" and row.test != "floor"]
        whole = [row.dimension for row in self.means if row in blaming or row.verdict == "too few cases"]
        is_within = pl.col("dimension").is_in(whole)
        if failed := [(row.by, row.slice, row.dimension) for row in blaming if row.by]:
            keys = pl.DataFrame(failed, dict.fromkeys(("by", "slice", "dimension"), pl.String), orient="row")
            hit = keys.join(self.ruling.members, ["by", "slice"], nulls_equal=True).select(
                pl.struct("position", "dimension")
            )
            is_within |= pl.struct("position", "dimension").is_in(hit.to_series().implode())
        is_blamed = pl.col("is_failure") | (is_within & (gain < 0)).fill_null(False)
        span = pl.max_horizontal("before", "after").max() - pl.min_horizontal("before", "after").min()
        has_one_scale = self.sides.before.scale is not None and not scores["is_cost"].any()
        share = (-gain / (span if has_one_scale else span.over("dimension"))).fill_nan(0)
        is_whole_number = pl.col("before").is_in([0.0, 1.0]) & pl.col("after").is_in([0.0, 1.0])
        flipped = (gain < 0) & is_whole_number & pl.col("is_binary").all().over("dimension")
        return scores.with_columns(is_blamed=is_blamed, severity=share + is_blamed, flipped=flipped.fill_null(False))

    def falls(self, *, only_blamed: bool) -> pl.DataFrame:
        """The rows of ``Fall``, the furthest first."""
        fallen = self.scores.filter("is_blamed" if only_blamed else pl.col("gain") < 0)
        ranked = fallen.sort("severity", descending=True, maintain_order=True)
        return ranked.select("case_id", "text", "dimension", baseline="before", candidate="after", flipped="flipped")

    def drops(self) -> Iterator[str]:
        yield from self._suite_drops()
        failed = [row for row in self.slices if row.regressed and row.test != "floor"]
        if names := list(
            dict.fromkeys(f"'{row.slice_name}'" for row in sorted(failed, key=lambda row: row.p_value or 0))
        ):
            dimensions = some(list(dict.fromkeys(row.dimension for row in failed)))
            yield (
                f"the slice {names[0]} is worse in {dimensions}"
                if len(names) == 1
                else f"the slices {some(names)} are worse in {dimensions}"
            )
        if self._violations.height:
            yield self._case_drops()
        yield from (change.complaint for change in self.costs if change.exceeded)

    def doubts(self) -> Iterator[Doubt]:
        return iter(self.ruling.doubts)

    def remarks(self) -> Iterator[str]:
        yield from describe_labels(self.sides.before, self.sides.after)
        yield from self.sides.changes.notes()
        yield from self.coverage.notes("the baseline" if self.sides.before.model else "the golden set")
        if names := list(dict.fromkeys(f"'{row.slice_name}'" for row in self.slices if row.verdict == "too few cases")):
            yield f"Fell, in too few cases for a test to judge: {some(names, 5)}. Use --must-pass to hold such cases."

    def details(self) -> dict[str, Any]:
        return {
            "dimensions": [row.to_json() for row in self.dimensions],
            "slices": [row.to_json() for row in self.slices],
            "costs": list(map(asdict, self.costs)),
            "violations": self._violations.to_dicts(),
            "blamed": self.falls(only_blamed=True).to_dicts(),
            "changed_evaluators": list(self.sides.changes.evaluators),
            **self.coverage.to_json(),
        }

    def grids(self) -> Iterator[Block]:
        if self.means:
            yield self._grid("Suite", self.means)
        asked = as_names(self.policy.by)
        slices = [row for row in self.slices if (row.regressed and row.test != "floor") or row.by in (*asked, "task")]
        if slices:
            yield self._grid("Slices", sorted(slices, key=lambda row: not row.regressed)[: 5 * SHOWN])
            yield from listing("", (), [], len(slices) - 5 * SHOWN)
        yield from cost_grid(self.costs)
        yield from self._case_grids()
        yield from self.coverage.describe()

    @abstractmethod
    def figures(self, row: Difference) -> dict[str, str]:
        """Returns the cells that the terminal and every report show for a dimension or slice, by heading."""

    @abstractmethod
    def _suite_drops(self) -> Iterator[str]:
        """Yields the clauses on the dimensions that are worse."""

    @abstractmethod
    def _case_grids(self) -> Iterator[Block]:
        """Yields the lists of cases that fell."""

    def _case_drops(self) -> str:
        return f"{self._count_violations()} that must pass got worse"

    def _count_violations(self) -> str:
        failures = self._distinct.filter("is_failure")["position"]
        return f"{counted(len(failures), 'score')} in {counted(failures.n_unique(), 'case')}"

    @cached_property
    def _distinct(self) -> pl.DataFrame:
        """The scores, without an ``overall`` that only repeats another."""
        return self.ruling.scores.filter(~pl.col("is_repeat"))

    @cached_property
    def _violations(self) -> pl.DataFrame:
        failures, allowed = self.ruling.scores.filter("is_failure"), pl.col("allowed").round(4)
        return failures.select("case_id", "text", "dimension", expected="before", actual="after", allowed=allowed)

    def _grid(self, title: str, rows: Sequence[Difference]) -> Grid:
        headings = list(self.figures(rows[0]))
        cells = [
            (*filter(None, [row.by and (row.slice_name or "''")]), row.name, *self.figures(row).values())
            for row in rows
        ]
        return Grid([*(["Slice"] if rows[0].by else []), "Dimension", *headings], cells, title, headings[:-1])

    def _fall_grid(self, falls: pl.DataFrame, headings: tuple[str, str]) -> Iterator[Block]:
        rows = [
            (label(case_id, text), dimension, f"{before:.4g}", f"{after:.4g}")
            for case_id, text, dimension, before, after, _ in falls.head(SHOWN).iter_rows()
        ]
        yield from listing("Fell furthest", ("Case", "Dimension", *headings), rows, falls.height, headings)


def shown(value: float | None, form: str) -> str:
    """A number for a table, or a dash where there is none."""
    return "-" if value is None else format(value, form)
