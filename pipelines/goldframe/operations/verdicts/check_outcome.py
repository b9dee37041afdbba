"""The result of ``check``."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from goldframe.io.text import counted
from goldframe.model.outcome import Block
from goldframe.operations.verdicts.difference import Difference
from goldframe.operations.verdicts.doubt import Doubt, some
from goldframe.operations.verdicts.listing import SHOWN, label, listing
from goldframe.operations.verdicts.outcome import PairedOutcome, shown
from goldframe.operations.verdicts.policy import Rule
from goldframe.operations.verdicts.suspects import Suspect

# Falls look like noise when there are at least this many rises to each, and the other way round.
_BALANCED = 0.6
_SUSPECT_KEYS = ("case_id", "text", "dimension", "expected", "actual", "status", "reruns")
_SUSPECT_NOTES = {
    "open": "Fell far, perhaps by bad luck: {}. `bench --check-expected` runs such suspects again to find out.",
    "cleared": "Cleared by a good rerun: {}.",
    "confirmed": "Bad in every rerun: {}.",
    "unclear": "Bad in every rerun, as chance explains in a set this flaky: {}. Use --must-pass to hold such cases.",
}


@dataclass(frozen=True)
class Check(PairedOutcome):
    """The verdict on a run that was held to a golden set.

    Attributes:
        rule: ``calibrated`` if noise was allowed for, else ``floor``.
        suspects: The cases that fell far, and what their reruns showed.
        needs_repeats: Whether scores fell that repeated attempts could show to be noise.
    """

    golden: str
    report: str
    model: str
    rule: Rule
    suspects: Sequence[Suspect]
    needs_repeats: bool

    @property
    def tolerance(self) -> float:
        return self.policy.tolerance

    @property
    def alpha(self) -> float | None:
        return self.policy.alpha if self.rule == "calibrated" else None

    @property
    def subject(self) -> str:
        return f"{self.report} ({self.model}) against {self.golden}, by the {self.rule} rule"

    def assurance(self) -> str:
        scores, cases = (
            counted(self._distinct.filter("decides")["after"].count(), "score"),
            counted(self.coverage.cases_scored, "case"),
        )
        rest = f" ({counted(self.sides.not_run, 'case')} not run)" if self.sides.not_run else ""
        return f"checked {scores} in {cases}{rest}, and none fell short of the expected{self._allowance}"

    def doubts(self) -> Iterator[Doubt]:
        yield from super().doubts()
        if names := self._suspects("unscored"):
            yield Doubt(f"{names} fell far, and most reruns gave no score", "Mend what makes the reruns fail.")

    def remarks(self) -> Iterator[str]:
        yield from super().remarks()
        if self.sides.not_run:
            yield f"The run stopped early: {counted(self.sides.not_run, 'case')} of the golden set did not run."
        for status, note in _SUSPECT_NOTES.items():
            if (names := self._suspects(status)) and (status != "open" or self.passed):
                yield note.format(names)
        yield from self._calibration_notes() if self.rule == "calibrated" else self._noise_notes()

    def details(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in ("rule", "model", "tolerance", "alpha")},
            "cases": self.coverage.cases,
            "checked": self.ruling.scores.filter("decides")["after"].count(),
            "not_run": self.sides.not_run,
            "suspects": [{key: getattr(suspect, key) for key in _SUSPECT_KEYS} for suspect in self.suspects],
            **super().details(),
        }

    def figures(self, row: Difference) -> dict[str, str]:
        means = {"Expected": f"{row.expected:.3f}", "Actual": f"{row.actual:.3f}", "Delta": f"{row.delta:+z.3f}"}
        limits = {"Allowed": shown(row.allowed, ".3f"), "Detectable": shown(row.detectable_drop, ".3f")}
        tests = {**({} if row.by else limits), "Adjusted p": shown(row.p_adjusted, ".2g")} if self._has_tests else {}
        word: str = "ok" if row.verdict in ("unclear", "within margin") else row.verdict
        if word == "ok" and not row.by and row.dimension in self._violations["dimension"]:
            word = "cases fell"
        return {"Cases": str(row.n), **means, **tests, "Verdict": word}

    def _suite_drops(self) -> Iterator[str]:
        fallen = [
            f"{row.dimension} by {_short(row.drop)}{' in the added cases' if row.added_by_hand else ''}"
            for row in self.means
            if row.regressed
        ]
        if fallen:
            yield f"the suite is worse than noise explains ({', '.join(fallen)})"

    def _case_drops(self) -> str:
        is_strict = self._distinct.filter("is_failure")["is_must_pass"].all()
        if is_strict:
            return super()._case_drops()
        return f"{self._count_violations()} fell short of the expected{self._allowance}"

    def _case_grids(self) -> Iterator[Block]:
        failures = self._distinct.filter("is_failure").sort("gain", maintain_order=True)
        numeric = ("Expected", "Actual", "Delta", *(["Allowed"] if self._has_tests else []))
        rows = [_violation_row(row)[: 2 + len(numeric)] for row in failures.head(SHOWN).iter_rows(named=True)]
        yield from listing("Violations", ("Case", "Dimension", *numeric), rows, failures.height, numeric)
        if (blamed := self.falls(only_blamed=True)).height > failures.height:
            yield from self._fall_grid(blamed, ("Expected", "Actual"))

    @property
    def _has_tests(self) -> bool:
        return any(row.p_value is not None for row in self.means)

    @property
    def _allowance(self) -> str:
        if self._has_tests:
            return " by more than noise explains"
        return f" by more than {self.tolerance:g}" if self.tolerance else ""

    def _suspects(self, status: str) -> str:
        return some([f"'{label(each.case_id, each.text)}'" for each in self.suspects if each.status == status])

    def _noise_notes(self) -> Iterator[str]:
        """Noise moves each dimension both ways. One that only falls has changed, whatever the others do."""
        moves = (
            self._distinct.filter("decides")
            .group_by("dimension")
            .agg(drops=pl.col("is_failure").sum(), rises=(pl.col("gain") > self.tolerance).sum())
        )
        drops, rises = moves["drops"], moves["rises"]
        fell, rose = int(drops.sum()), int(rises.sum())
        if (rises >= _BALANCED * drops - 2).all() and min(fell, rose) >= max(2, _BALANCED * max(fell, rose) - 1):
            yield (
                f"This looks like noise: {fell} scores fell and {rose} rose. To tell noise from change, "
                "calibrate: run the baseline three times, then "
                "`goldframe dataset from-bench RUN1 RUN2 RUN3 -o golden.json`."
            )

    def _calibration_notes(self) -> Iterator[str]:
        tested = [row for row in self.means if row.test not in ("floor", "none", "paired-t", "sign-flip")]
        if exact := [row.dimension for row in self.means if row.test == "floor"]:
            cause = "no noise was measured there"
            if any(row.dimension in exact for row in tested):
                cause = "the expected scores were typed, or " + cause
            yield f"Held to the floor rule, since {cause}: {', '.join(exact)}."
        if drifting := dict.fromkeys(row.dimension for row in tested if row.drift):
            yield f"The baseline runs differ as wholes in {', '.join(drifting)}, and a like shift is allowed for."
        if tested:
            yield _power_note(max(tested, key=lambda row: (row.dimension == "overall", row.n)))


def _power_note(row: Difference) -> str:
    drops = {"across the suite": row.detectable_drop, "in one case": row.detectable_case_drop}
    found = ", or ".join(f"{_short(drop)} {where}" for where, drop in drops.items() if drop is not None)
    if not found:
        return f"This set is too small or too noisy to detect a drop in {row.dimension} reliably. Add cases or runs."
    blind = "" if row.detectable_case_drop is not None else " One case alone cannot fail it."
    return f"The smallest drop in {row.dimension} that this set detects (80% of the time) is {found}.{blind}"


def _short(value: float) -> str:
    return f"{value:.2f}" if abs(value) >= 0.1 else f"{value:.2g}"


def _violation_row(row: dict[str, Any]) -> tuple[str, ...]:
    before, after, digits = row["before"], row["after"], f".{row['places']}f"
    numbers = (f"{before:{digits}}", f"{after:{digits}}", f"{after - before:+{digits}}", f"{row['allowed']:{digits}}")
    return (label(row["case_id"], row["text"]), row["dimension"], *numbers)
