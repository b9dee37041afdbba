"""Tests whether chance explains the suspects that stayed bad through all their reruns: a beta-binomial model.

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
_PRIOR_WEIGHT = 30
# The share of the level that goes to counting all the suspects that stayed bad, and not to the first of them.
_FOR_THE_COUNT = 0.05


def relapse_chance(runs: int, is_pass_fail: bool) -> float:
    """The assumed chance that a rerun is bad too. For pass/fail, it is Laplace's rule after ``runs`` passes."""
    return _SEEN_BAD / (runs + 3) if is_pass_fail else _GRADED_RELAPSE


def p_value(assumed: Sequence[float], stayed_bad: Sequence[bool], relapsed: Sequence[bool], reruns: int) -> float:
    """Tests the furthest suspect that stayed bad, with Bonferroni's correction for those ahead of it, and their count.

    Args:
        assumed: The ``relapse_chance`` of each suspect, the furthest first.
        stayed_bad: Whether each of them was bad in all its ``reruns``.
        relapsed: For each one that was cleared, whether its first rerun was bad.
        reruns: The number of reruns.
    """
    staying = []
    for chance in assumed:
        learnt = (sum(relapsed) + _PRIOR_WEIGHT * chance) / (len(relapsed) + _PRIOR_WEIGHT)
        staying.append(math.prod((_SEEN_BAD + seen) / (_SEEN_BAD / learnt + seen) for seen in range(reruns)))
    first = sum(staying[: stayed_bad.index(True) + 1])
    # The chance that k or more of them stay bad is at most the k-th power of the expected number, over k factorial.
    count = sum(stayed_bad)
    all_of_them = math.exp(min(count * math.log(sum(staying)) - math.lgamma(count + 1), 0.0))
    return min(first / (1 - _FOR_THE_COUNT), all_of_them / _FOR_THE_COUNT, 1.0)
