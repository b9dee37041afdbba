"""A binomial test of how many suspects stayed bad through all their reruns.

A flaky case that was lucky in the baseline can stay bad by chance. Each suspect's chance of a bad result is taken to
follow a beta distribution, whose mean is learnt from the suspects that were cleared.
"""

import math
from collections.abc import Sequence

# The distribution's first parameter: a flat prior, and the one bad result that made the case a suspect.
_SEEN_BAD = 2
# The chance of a second bad result that is assumed for a graded score, whose far falls are mostly rare slips.
_GRADED_RELAPSE = 0.2
# The assumed chance counts for as much as this many cleared suspects.
_PRIOR_WEIGHT = 12


def relapse_chance(runs: int, is_pass_fail: bool) -> float:
    """The assumed chance that a rerun is bad too. For pass/fail, it is Laplace's rule after ``runs`` passes."""
    return _SEEN_BAD / (runs + 3) if is_pass_fail else _GRADED_RELAPSE


def p_value(assumed: Sequence[float], relapsed: Sequence[bool], stayed_bad: int, reruns: int) -> float:
    """The chance that at least ``stayed_bad`` suspects of an unchanged system are bad in all ``reruns``.

    ``assumed`` has each suspect's ``relapse_chance``. ``relapsed`` says of each cleared one whether its first rerun
    was bad.
    """
    staying = 0.0
    for chance in assumed:
        learnt = (sum(relapsed) + _PRIOR_WEIGHT * chance) / (len(relapsed) + _PRIOR_WEIGHT)
        staying += math.prod((_SEEN_BAD + seen) / (_SEEN_BAD / learnt + seen) for seen in range(reruns))
    count, each = len(assumed), staying / len(assumed)
    return 1 - sum(math.comb(count, fewer) * each**fewer * (1 - each) ** (count - fewer) for fewer in range(stayed_bad))
