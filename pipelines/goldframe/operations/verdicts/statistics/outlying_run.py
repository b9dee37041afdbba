"""A leave-one-out paired t-test for a baseline run that is far from the others, such as one hit by an outage.

Calibration would take such a run for noise and drift, and excuse every later drop.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from goldframe.operations.verdicts.statistics.sample import Floats

# Fewer cases than this cannot tell a bad run from chance.
_MIN_CASES = 5
# The two-sided p-value at which the gap is clear, shared among the runs and dimensions.
_LEVEL = 0.002
# An outage inflates its own run's spread, so a gap is clear too if it is this many standard errors by the noise of the
# other runs. Its own t must then still show that more than a few slips made it.
_BY_OTHERS = 5.0
_BY_ITSELF = 2.5
# A clear gap is far if it is this share of the range of the scores, or if the run strays from the others this many
# times as much, in mean square, as their noise predicts. Anything less is drift, which calibration allows for.
_SHARE_OF_RANGE = 0.08
_STRAYS = 2.0
# A gap of less than this share of the range is never far, however quiet the other runs are.
_TRIFLE = 0.02
# Runs that all differ are drifting, and none stands out: the gap must be this many times the spread of the rest.
_STANDS_OUT = 2.0


@dataclass(frozen=True)
class OutlyingRun:
    """The indexes of the run and the dimension, with the run's mean and that of the others on the same cases."""

    run: int
    dimension: int
    mean: float
    others: float


def find(scores: Floats, span: float) -> OutlyingRun | None:
    """Finds a run that is far from the others, if there is one.

    Takes cases by runs by dimensions, with NaN where there is no score, and the length of the scale or 0.

    Of two runs, it names the lower.
    """
    _, runs, dimensions = scores.shape
    for dimension in range(dimensions):
        own = scores[:, :, dimension]
        found = [
            OutlyingRun(run, dimension, *means)
            for run in range(runs)
            if (means := _means_if_far(own, run, span, _LEVEL / runs / dimensions))
        ]
        if found:
            return max(found, key=lambda each: (round(abs(each.mean - each.others), 9), -each.mean))
    return None


def _means_if_far(scores: Floats, run: int, span: float, level: float) -> tuple[float, float] | None:
    rest = np.delete(scores, run, axis=1)
    is_paired = np.isfinite(scores[:, run]) & np.isfinite(rest).any(axis=1)
    own, rest = scores[is_paired, run], rest[is_paired]
    if own.size < _MIN_CASES:
        return None
    counts, usual = np.isfinite(rest).sum(axis=1), np.nanmean(rest, axis=1)
    gaps, errors = own - usual, np.nan_to_num(rest - usual[:, None])
    gap, df = abs(float(gaps.mean())), int((counts - 1).sum())
    if gap < 1e-9:
        return None
    predicted = float((errors**2).sum() / df * np.mean(1 + 1 / counts)) if df else math.inf
    t = gap * math.sqrt(own.size) / max(float(gaps.std(ddof=1)), 1e-12)
    is_clear = 2 * stdtr(own.size - 1, -t) <= level
    is_clear |= t >= _BY_ITSELF and gap >= _BY_OTHERS * math.sqrt(predicted / own.size)
    share = gap / max(span, float(np.nanmax(scores) - np.nanmin(scores)))
    is_far = share >= _SHARE_OF_RANGE or (share >= _TRIFLE and np.mean(gaps**2) >= _STRAYS * predicted)
    shifts = errors.sum(axis=0) / np.maximum(np.isfinite(rest).sum(axis=0), 1)
    stands_out = gap >= _STANDS_OUT * np.ptp(shifts)
    return (float(own.mean()), float(usual.mean())) if is_clear and is_far and stands_out else None
