"""Fisher's exact test of whether more attempts failed or went unscored than in the baseline."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from goldframe.operations.verdicts.statistics.sample import Floats, Integers

# A baseline that lost nothing, or does not say, is credited with one loss in this many more attempts. So a small or
# typed golden set neither excuses a run that mostly crashes nor fails one with a few errors in a hundred.
_USUAL_ATTEMPTS_PER_LOSS = 40


def credited(lost: int, made: int) -> tuple[int, int]:
    """The baseline's lost and made attempts, as the tests take them."""
    return (lost, made) if lost else (1, made + _USUAL_ATTEMPTS_PER_LOSS)


def p_value(lost: int, made: int, lost_before: int, made_before: int) -> float:
    """The chance that the new run gets at least ``lost`` of both runs' losses, were they dealt out at random."""
    losses = lost + lost_before
    counts = np.arange(lost, min(made, losses) + 1)
    ways = _log_choose(made, counts) + _log_choose(made_before, losses - counts)
    return min(math.fsum(np.exp(ways - _log_choose(made + made_before, losses))), 1.0)


def unreliable_cases(counts: Integers, baseline: tuple[int, int], level: float) -> NDArray[np.bool_]:
    """Tests each case, with Bonferroni's correction. A row of ``counts`` has the four arguments of ``p_value``.

    A case that lost attempts in the baseline too is held to its own record. Any other is held to the whole
    ``baseline`` and the rest of the new run together.
    """
    all_lost, all_made = (counts[:, :2].sum(axis=0) + baseline).tolist()

    def is_unreliable(lost: int, made: int, lost_before: int, made_before: int) -> bool:
        others = (lost_before, made_before) if lost_before else (all_lost - lost, all_made - made)
        return lost > 0 and p_value(lost, made, *others) <= level / len(counts)

    kinds, of_case = np.unique(counts, axis=0, return_inverse=True)
    return np.array([is_unreliable(*kind) for kind in kinds.tolist()])[of_case.ravel()]


def _log_choose(total: int, chosen: Integers | int) -> Floats:
    return np.asarray(gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1))
