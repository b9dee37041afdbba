"""The result of ``check``."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal

import polars as pl

from goldframe.io.text import counted
from goldframe.model.outcome import Block, Grid
from goldframe.operations.verdicts.coverage import SHOWN, label, listing
from goldframe.operations.verdicts.judgement import Judgement

Rule = Literal["floor", "calibrated"]

# A drop counts as detectable when it would be caught this often.
POWER = 0.8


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
class SuiteTest:
    """The calibrated test of one dimension's mean.

    ``luck`` is how much better than the truth ``expected`` is likely to be, and is part of ``allowed``.
    ``half_width`` is that of the 95% interval, and ``p_value`` is one-sided and unadjusted.
    """

    dimension: str
    added_by_hand: bool
    n: int
    expected: float
    actual: float
    lower_is_better: bool
    luck: float
    drift: float
    stderr: float
    half_width: float
    p_value: float
    allowed: float
    detectable_drop: float
    detectable_case_drop: float

    @property
    def drop(self) -> float:
        return self.actual - self.expected if self.lower_is_better else self.expected - self.actual

    @property
    def regressed(self) -> bool:
        return self.drop > self.allowed

    @property
    def name(self) -> str:
        return f"{self.dimension} (added by hand)" if self.added_by_hand else self.dimension


@dataclass(frozen=True)
class Check(Judgement):
    golden: str
    report: str
    model: str
    rule: Rule
    tolerance: float
    alpha: float | None
    dimensions: Sequence[SuiteTest]

    @property
    def violations(self) -> list[Violation]:
        return [Violation(*row) for row in self._violations.iter_rows()]

    @property
    def subject(self) -> str:
        return f"{self.report} ({self.model}) against {self.golden}, by the {self.rule} rule"

    def drops(self) -> Iterator[str]:
        if fallen := [f"{test.name} by {_short(test.drop)}" for test in self.dimensions if test.regressed]:
            yield f"the suite is worse than noise explains ({', '.join(fallen)})"
        if count := self._fallen.height:
            cases = counted(self._fallen["position"].n_unique(), "case")
            yield f"{counted(count, 'score')} in {cases} fell short of the expected{self._allowance}"

    def assurance(self) -> str:
        scores = counted(self.scores["after"].count(), "score")
        cases = counted(self.coverage.cases_scored, "case")
        return f"checked {scores} in {cases}, and none fell short of the expected{self._allowance}"

    def notes(self) -> Iterator[str]:
        yield from self.coverage.notes("the golden set")
        yield from self._calibration_notes() if self.rule == "calibrated" else self._noise_notes()

    def details(self) -> dict[str, Any]:
        return {
            "rule": self.rule,
            "model": self.model,
            "tolerance": self.tolerance,
            "alpha": self.alpha,
            "cases": self.coverage.cases,
            "checked": self.scores["after"].count(),
            "dimensions": [{**asdict(test), "regressed": test.regressed} for test in self.dimensions],
            "violations": self._violations.to_dicts(),
        }

    def tables(self) -> Iterator[Block]:
        if self.dimensions:
            numeric = ("Cases", "Expected", "Actual", "Delta", "Allowed", "Detectable")
            yield Grid(("Dimension", *numeric, "Verdict"), list(map(_suite_row, self.dimensions)), "Suite", numeric)
        worst = self._fallen.sort("gain", maintain_order=True).head(SHOWN)
        numeric_columns = ("Expected", "Actual", "Delta", *(["Allowed"] if self.dimensions else []))
        columns = ("Case", "Dimension", *numeric_columns)
        rows = [_violation_row(row)[: len(columns)] for row in worst.iter_rows(named=True)]
        yield from listing("Violations", columns, rows, self._fallen.height, numeric_columns)

    @cached_property
    def _fallen(self) -> pl.DataFrame:
        return self.scores.filter("is_failure")

    @property
    def _violations(self) -> pl.DataFrame:
        allowed = pl.col("allowed").round(4)
        return self._fallen.select("case_id", "text", "dimension", expected="before", actual="after", allowed=allowed)

    @property
    def _allowance(self) -> str:
        if self.dimensions:
            return " by more than noise explains"
        return f" by more than {self.tolerance:g}" if self.tolerance else ""

    def _noise_notes(self) -> Iterator[str]:
        drops, rises = self._fallen.height, self.scores.filter(pl.col("gain") > self.tolerance).height
        if min(drops, rises) >= max(2, 0.6 * max(drops, rises) - 1):
            yield (
                f"This looks like noise: {drops} scores fell and {rises} rose. To tell noise from change, calibrate: "
                "run the baseline three times, then `goldframe dataset from-bench RUN1 RUN2 RUN3 -o golden.json`."
            )

    def _calibration_notes(self) -> Iterator[str]:
        scored = set(self.scores.drop_nulls("after")["dimension"].unique())
        if exact := sorted(scored - {test.dimension for test in self.dimensions}):
            yield f"Held to the floor rule, since no noise was measured there: {', '.join(exact)}."
        if drifting := dict.fromkeys(test.dimension for test in self.dimensions if test.drift):
            yield f"The baseline runs differ as wholes in {', '.join(drifting)}, and a like shift is allowed for."
        if self.dimensions:
            main = max(self.dimensions, key=lambda test: (test.dimension == "overall", test.n))
            yield (
                f"The smallest drop in {main.dimension} that this set detects ({POWER:.0%} of the time) is "
                f"{_short(main.detectable_drop)} across the suite, or {_short(main.detectable_case_drop)} in one case."
            )


def _short(value: float) -> str:
    return f"{value:.2f}" if abs(value) >= 0.1 else f"{value:.2g}"


def _suite_row(test: SuiteTest) -> tuple[object, ...]:
    means = (f"{test.expected:.3f}", f"{test.actual:.3f}", f"{test.actual - test.expected:+z.3f}")
    limits = (f"{test.allowed:.3f}", f"{test.detectable_drop:.3f}")
    return (test.name, test.n, *means, *limits, "worse" if test.regressed else "ok")


def _violation_row(row: dict[str, Any]) -> tuple[str, ...]:
    before, after, digits = row["before"], row["after"], f".{row['places']}f"
    numbers = (f"{before:{digits}}", f"{after:{digits}}", f"{after - before:+{digits}}", f"{row['allowed']:{digits}}")
    return (label(row), row["dimension"], *numbers)
