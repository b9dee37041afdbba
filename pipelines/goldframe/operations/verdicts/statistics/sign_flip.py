"""Fisher's exact sign-flip test, for graded scores that differ in only a few cases.

A t-test on such scores counts the cases that moved and ignores how far. Here each case's attempts are dealt out between
the two sides in every possible way, which with one attempt on each side flips the sign of its difference.
"""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from goldframe.operations.verdicts.statistics.convolution import ZERO, Chances
from goldframe.operations.verdicts.statistics.sample import Floats, Tails

# With more cases that differ than this, or more than half of all, the t-test is accurate.
_FEW = 20
# Differences are counted in whole steps, of which the largest has this many. Every number up to 6 divides it, so
# that equal sums of whole scores stay equal.
_STEPS = 120
# A case whose attempts can be dealt out in more ways than this only has its sign flipped.
_MAX_DEALS = 1000


def applies(differing: int, cases: int) -> bool:
    return 0 < differing <= min(_FEW, cases / 2)


def p_values(cases: Sequence[tuple[Floats, Floats]]) -> Tails:
    """Tests the change, given the old and new scores of each case whose scores are not all equal."""
    gains = [_possible_gains(before, after) for before, after in cases]
    step = max(float(np.abs(possible).max()) for possible in gains) / _STEPS or 1.0
    chances, observed = ZERO, 0
    for possible in gains:
        # Rounded away from zero, so that a small difference still counts.
        steps = (np.sign(possible) * np.ceil((np.abs(possible) / step).round(6))).astype(int)
        observed += int(steps[0])
        chances = chances.plus(Chances(int(steps.min()), np.bincount(steps - steps.min()) / steps.size))
    return chances.tails("sign-flip", observed)


def _possible_gains(before: Floats, after: Floats) -> Floats:
    """The gain under each way to deal out the scores. The first is the one that was observed."""
    scores = np.concatenate([after, before])
    if math.comb(scores.size, after.size) > _MAX_DEALS:
        gain = after.mean() - before.mean()
        return np.array([gain, -gain])
    dealt = scores[list(combinations(range(scores.size), after.size))].sum(axis=1)
    gains: Floats = dealt / after.size - (scores.sum() - dealt) / before.size
    return gains
