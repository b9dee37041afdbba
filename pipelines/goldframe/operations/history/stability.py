"""Sorts cases by their record of passes: always passing, never passing, flaky, or broken and still failing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from goldframe.operations.history.outcome import CaseRecord, Stability
from goldframe.operations.history.queries import AttemptScores, Matrix
from goldframe.operations.history.runs import DatedRun

# A record's marks, by share of passing attempts: none, some, all, and no score.
_MARKS = np.frombuffer(b"x~+.", "S1")


@dataclass(frozen=True)
class PassRule:
    """A score passes beyond ``mark``, and at it too if ``inclusive``."""

    mark: float
    inclusive: bool
    lower_is_better: bool

    @classmethod
    def of(
        cls, attempts: AttemptScores, runs: Sequence[DatedRun], mark: float | None, lower_is_better: bool
    ) -> "PassRule":
        """The user's mark, else the middle of the dimension's scale. A scale that no run states is taken to reach 0."""
        if mark is not None:
            return cls(mark, True, lower_is_better)
        low, high = float(attempts.scores.min()), float(attempts.scores.max())
        low, high = (0, 1) if 0 <= low <= high <= 1 else runs[-1].header.scale or (min(low, 0), max(high, 0))
        return cls((low + high) / 2, False, lower_is_better)

    def shares(self, attempts: AttemptScores) -> Matrix:
        """The share of each case's attempts that passed in each run."""
        beyond = self.mark - attempts.scores if self.lower_is_better else attempts.scores - self.mark
        return attempts.mean(beyond >= 0 if self.inclusive else beyond > 0)

    def __str__(self) -> str:
        words = ("at most", "below") if self.lower_is_better else ("at least", "above")
        return f"{words[not self.inclusive]} {self.mark:g}"


def with_lasting_crashes(shares: Matrix, has_crashed: NDArray[np.bool_]) -> Matrix:
    """Counts crashes as failures where a case has done nothing else for two runs or more. Others say nothing of it."""
    is_scored_later = np.logical_or.accumulate(~np.isnan(shares[:, ::-1]), axis=1)[:, ::-1]
    is_final = has_crashed & ~is_scored_later
    return np.where(is_final & (is_final.sum(axis=1, keepdims=True) > 1), 0, shares)


def stability(shares: Matrix, cases: pl.DataFrame, runs: Sequence[DatedRun], changed: Mapping[str, int]) -> Stability:
    """Sorts the cases into flaky, broken, and never or always passing.

    ``shares`` are those of passing attempts. A case that ``changed`` at a run is flaky only if it is since then.
    """
    is_scored, passes = ~np.isnan(shares), shares == 1
    scored, passed = is_scored.sum(axis=1), passes.sum(axis=1)
    is_mixed = (shares > 0) & ~passes
    flips, last_flip = _flips(passes, is_scored)
    marks = _MARKS[np.where(is_scored, 2 * passes.astype(np.int8) + is_mixed, 3)]
    ids, texts = cases["case_id"].to_list(), cases["text"].to_list()

    def record(number: int) -> CaseRecord:
        since = runs[last_flip[number]].header.source if flips[number] else None
        counts = int(passed[number]), int(scored[number]), int(flips[number])
        return CaseRecord(ids[number], texts[number], *counts, since, marks[number].tobytes().decode())

    is_steady = (flips == 0) & ~is_mixed.any(axis=1)
    is_current = np.arange(len(runs)) >= np.array([changed.get(case_id, 0) for case_id in ids])[:, None]
    is_flaky = (_flips(passes, is_scored & is_current)[0] > 1) | (is_mixed & is_current).any(axis=1)
    is_broken = ~is_flaky & (flips > 0) & ~passes[np.arange(len(ids)), last_flip]
    return Stability(
        flaky=sorted(map(record, np.flatnonzero(is_flaky).tolist()), key=lambda case: -case.flips),
        broken=[record(number) for number in sorted(np.flatnonzero(is_broken).tolist(), key=last_flip.__getitem__)],
        never_pass=list(map(record, np.flatnonzero(is_steady & (scored > 0) & (passed == 0)).tolist())),
        always_pass=cases["case_id"].filter(is_steady & (passed > 0)).to_list(),
    )


def _flips(passes: NDArray[np.bool_], is_scored: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """How often each case went from pass to fail or back, across runs without a score, and the last run that did."""
    flips, last_flip = np.zeros(len(passes), int), np.zeros(len(passes), int)
    previous = np.full(len(passes), -1, np.int8)
    for run in range(passes.shape[1]):
        has_flipped = is_scored[:, run] & (previous >= 0) & (previous != passes[:, run])
        flips += has_flipped
        last_flip[has_flipped] = run
        previous = np.where(is_scored[:, run], passes[:, run], previous)
    return flips, last_flip
