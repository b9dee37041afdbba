"""Chooses the test that fits a dimension's scores, and measures the change in their mean."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
import polars as pl

from goldframe.operations.verdicts.difference import Difference
from goldframe.operations.verdicts.paired import PairedSides
from goldframe.operations.verdicts.statistics import pass_fail, sign_flip
from goldframe.operations.verdicts.statistics.sample import Floats, Method, PairedSample, Tails

if TYPE_CHECKING:
    from goldframe.operations.verdicts.calibration import Calibration
    from goldframe.operations.verdicts.statistics.noise import DimensionNoise
    from goldframe.operations.verdicts.statistics.paired_t import StandardError

# How a score is judged: alone against its floor, by the noise of a calibration, by the spread of the paired
# differences, or not at all.
ScoreRule = Literal["floor", "calibrated", "paired", "none"]


@dataclass(frozen=True)
class Measurement:
    """A difference that has no verdict yet, with the p-values of its test if it has one."""

    difference: Difference
    sample: PairedSample
    tails: Tails | None


@dataclass(frozen=True)
class ScoreGroup:
    """The scores of one dimension that are judged by one rule. Cases that were added by hand are a group apart."""

    paired: PairedSides
    rows: pl.DataFrame
    calibration: "Calibration | None"
    tolerance: float

    @cached_property
    def dimension(self) -> str:
        return str(self.rows["dimension"][0])

    @cached_property
    def rule(self) -> ScoreRule:
        rule: ScoreRule = self.rows["rule"][0]
        return rule

    @cached_property
    def direction(self) -> int:
        return int(self.rows["direction"][0])

    @cached_property
    def sample(self) -> PairedSample:
        columns = ("position", "before", "gain", "runs", "attempts", "luck", "cluster")
        sample = PairedSample(*(self.rows[name].to_numpy() for name in columns))
        return replace(sample, before=sample.before * self.direction)

    @cached_property
    def noise(self) -> "DimensionNoise | None":
        return self.calibration.dimensions[self.dimension] if self.calibration and self.rule == "calibrated" else None

    @cached_property
    def is_clustered(self) -> bool:
        return bool(self.rows["is_clustered"][0])

    @cached_property
    def is_pass_fail(self) -> bool:
        """A golden set holds only means, so its calibration's step must show that the baseline was 0 or 1 too."""
        is_binary = self.rows["is_binary"].all() and self.rows["before"].is_between(0, 1).all()
        return is_binary and (self.noise is None or self.noise.step == 1)

    @cached_property
    def worst(self) -> float:
        """The worst possible score, negated where lower is better, or minus infinity where no scale says."""
        scale = (0.0, 1.0) if self.is_pass_fail else None if self.rows["is_cost"][0] else self.paired.before.scale
        if scale is None or self.rows["is_metric"].any():
            return -math.inf
        return min(min(bound * self.direction for bound in scale), self._worst_seen)

    def measure(self, sample: PairedSample | None = None) -> Measurement:
        """Measures the whole group or, given the ``sample`` of a slice, that part of it."""
        is_slice, sample = sample is not None, self.sample if sample is None else sample
        before, delta = (self.direction * float(values.mean()) + 0.0 for values in (sample.before, sample.gain))
        difference = Difference(
            dimension=self.dimension,
            added_by_hand=self.rows["is_added"][0],
            n=len(sample),
            clusters=np.unique(sample.cluster).size if self.is_clustered else len(sample),
            baseline=round(before, 12),
            candidate=round(before + delta, 12),
            delta=round(delta, 12),
            worse=int((sample.gain < 0).sum()),
            better=int((sample.gain > 0).sum()),
            lower_is_better=self.direction < 0,
            test="floor" if self.rule == "floor" else "none",
        )
        if self.rule in ("floor", "none"):
            return Measurement(difference, sample, None)
        luck = self._luck(sample)
        error = self._standard_error(sample, luck, is_slice)
        if error is None:
            return Measurement(replace(difference, test=self._t_test), sample, None)
        tails = self._test(sample, error, luck)
        reach = error.multiple(0.025) * error.value
        difference = replace(difference, stderr=error.value, ci_low=delta - reach, ci_high=delta + reach, error=error)
        drift = self.noise.drift if self.noise else 0.0
        difference = replace(difference, test=tails.method, luck=luck, drift=drift, tolerance=self.tolerance)
        return Measurement(difference, sample, tails)

    def best_exact_p(self, sample: PairedSample) -> float:
        """The p-value that a permutation test would give if every case fell."""
        # A hundred cases are more than enough to reach any level.
        counts = zip(sample.runs[:100].tolist(), sample.attempts[:100].tolist(), strict=True)
        return math.prod(1 / math.comb(runs + attempts, runs) for runs, attempts in counts)

    def known_noise(self) -> float:
        """The standard deviation between a case's attempts: the baseline's, else the new run's, else 0."""
        if self.noise:
            return self.noise.sd
        for squares, count in (("squares", "runs"), ("squares_after", "attempts")):
            if df := (self.rows[count] - 1).sum():
                return math.sqrt(float(self.rows[squares].sum()) / float(df))
        return 0.0

    @property
    def _t_test(self) -> Method:
        return "clustered-t" if self.is_clustered else "calibrated-t" if self.noise else "paired-t"

    @cached_property
    def _worst_seen(self) -> float:
        return float(min(self.sample.before.min(), (self.sample.before + self.sample.gain).min()))

    @cached_property
    def _is_exact(self) -> bool:
        """Attempts can be permuted only if they are independent, of each other and of the run that they are in."""
        return self.is_pass_fail and not self.is_clustered and not (self.noise and self.noise.drift)

    @cached_property
    def _variance(self) -> float:
        return float(self.sample.gain.var(ddof=1)) if len(self.sample) > 1 else 0.0

    def _luck(self, sample: PairedSample) -> float:
        """A run is never asked for more than the golden set says, however unlucky the baseline looks."""
        if self.calibration is None or self.noise is None or self.rows["is_added"][0]:
            return 0.0
        is_filtered = self.calibration.cases_run > len(self.sample) + self.paired.not_run
        if self._is_exact and not is_filtered:
            return 0.0
        return max(float(sample.luck.mean()), self.noise.near_misses * (self.direction > 0), 0.0)

    def _standard_error(self, sample: PairedSample, luck: float, is_slice: bool) -> "StandardError | None":
        from goldframe.operations.verdicts.statistics import calibrated_t, paired_t

        own = paired_t.standard_error(sample, least_variance=self._variance if is_slice else 0.0)
        if self.calibration is None or self.noise is None:
            return own
        observed = own.sd**2 if own and not self._is_exact else 0.0
        error = calibrated_t.standard_error(sample, self.noise, luck, self.calibration.cases_run, observed)
        if not is_slice:
            return error
        # The judge's slips are far from normal, and only the slice's own few cases can show whether it has one.
        return own and replace(error, df=min(error.df, own.df))

    def _test(self, sample: PairedSample, error: "StandardError", luck: float) -> Tails:
        from goldframe.operations.verdicts.statistics import paired_t

        forgiven = luck + self.tolerance * (self.noise is not None)
        if self._is_exact:
            return pass_fail.p_values(sample, self.worst, forgiven)
        if self.rule == "paired" and not self.is_clustered:
            varies = self._varies[np.searchsorted(self.sample.position, sample.position)]
            if sign_flip.applies(int(varies.sum()), len(sample)):
                return sign_flip.p_values(self._attempts(sample.take(varies)))
        room = float(sample.before.mean()) - (self.worst if math.isfinite(self.worst) else self._worst_seen)
        return paired_t.p_values(self._t_test, round(float(sample.gain.mean()) + forgiven, 12), error, room - forgiven)

    @cached_property
    def _varies(self) -> "np.ndarray[tuple[int], np.dtype[np.bool_]]":
        varies = (self.rows["gain"] != 0) | (self.rows["squares"] + self.rows["squares_after"] > 1e-18)
        return varies.to_numpy()

    def _attempts(self, sample: PairedSample) -> list[tuple[Floats, Floats]]:
        """The single scores of each case on both sides. Where a side has only means, those stand for them."""
        old, new = self.paired.before.marks, self.paired.after.marks
        if old is None or new is None or self.rows["is_cost"][0] or (sample.runs + sample.attempts == 2).all():
            return [(np.zeros(1), np.array([gain])) for gain in sample.gain]

        def scores(marks: pl.DataFrame, positions: pl.Series) -> list[Floats]:
            own = marks.filter(pl.col("position").is_in(positions.implode()), dimension=self.dimension).drop_nulls()
            by_case = dict(own.group_by("position").agg("score").iter_rows())
            return [np.array(by_case[position]) * self.direction for position in positions]

        rows = self.rows[np.searchsorted(self.sample.position, sample.position)]
        return list(zip(scores(old, rows["position"]), scores(new, rows["partner"]), strict=True))
