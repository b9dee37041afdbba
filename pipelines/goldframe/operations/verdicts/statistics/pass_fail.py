"""An exact test for pass/fail scores, which permutes the runs within each case.

If nothing changed, a case's passes are as likely to have fallen to any of its attempts, old or new, so the number that
the new run got is hypergeometric. The statistic is a weighted sum of these numbers. With one attempt on each side,
this is McNemar's exact test.
"""

import math
from collections import Counter
from functools import lru_cache

import numpy as np

from goldframe.operations.verdicts.statistics.convolution import ZERO, Chances
from goldframe.operations.verdicts.statistics.sample import PairedSample, Tails

# A stable case that breaks has as many passes as the baseline has runs. A case with that many or more gets this weight,
# and one with fewer gets less, down to 1. The weight ignores which run the passes fell to, so the test stays exact.
_HEAVIEST = 3


def p_values(sample: PairedSample, worst: float, forgiven: float = 0.0) -> Tails:
    """Tests scores that are ``worst`` for a fail and one more for a pass.

    ``forgiven`` is a drop in the mean that must not count, such as luck. It enters as cases that failed in one
    baseline run and pass now: the very cases that a filter on the baseline's scores leaves out.
    """
    before = sample.before - worst
    new = np.rint((before + sample.gain) * sample.attempts).astype(int)
    passes = np.rint(before * sample.runs).astype(int) + new
    varies = (passes > 0) & (passes < sample.runs + sample.attempts)
    columns = (column[varies].tolist() for column in (sample.runs, sample.attempts, passes, new))
    cases = Counter(zip(*columns, strict=True))
    if forgiven > 0:
        runs, attempts = (int(np.median(column)) for column in (sample.runs, sample.attempts))
        if count := round(min(forgiven, 1.0) * len(sample) * runs):
            cases[runs, attempts, runs + attempts - 1, attempts] += count

    kinds: Counter[tuple[int, int, int]] = Counter()
    observed = 0
    for (runs, attempts, total, got), count in cases.items():
        kinds[runs, attempts, total] += count
        observed += _weight(total, runs) * got * count
    chances = ZERO
    for kind, count in kinds.items():
        chances = chances.plus(_weighted_passes(*kind).times(count))
    is_single = bool((sample.runs + sample.attempts == 2).all())
    return chances.tails("mcnemar" if is_single else "permutation", observed)


def _weight(passes: int, runs: int) -> int:
    return math.ceil(_HEAVIEST * min(passes, runs) / runs)


@lru_cache(maxsize=1024)
def _weighted_passes(runs: int, attempts: int, passes: int) -> Chances:
    """The hypergeometric distribution of the new run's share of a case's passes, times the case's weight."""
    weight, splits = _weight(passes, runs), math.comb(runs + attempts, passes)
    possible = range(max(passes - runs, 0), min(passes, attempts) + 1)
    chances = np.zeros(weight * (len(possible) - 1) + 1)
    chances[::weight] = [math.comb(attempts, got) * math.comb(runs, passes - got) / splits for got in possible]
    return Chances(weight * possible[0], chances)
