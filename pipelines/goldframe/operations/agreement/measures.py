"""Measures of agreement between a judge and people, with 95% intervals by the delete-a-group jackknife.

The outputs of one case are alike, so the jackknife leaves out whole cases at a time.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import stats

Scores = NDArray[np.float64]
Measure = Callable[[Scores, Scores], float]
Interval = tuple[float, float]

# More groups would steady an interval little, and each costs another pass over the scores.
_GROUPS = 40
_MOST_CATEGORIES = 11


def pearson(judge: Scores, human: Scores) -> float:
    return float(np.corrcoef(judge, human)[0, 1]) if _both_vary(judge, human) else math.nan


def spearman(judge: Scores, human: Scores) -> float:
    return pearson(stats.rankdata(judge), stats.rankdata(human))


def kendall(judge: Scores, human: Scores) -> float:
    """Kendall's tau-b, which allows for ties."""
    return float(stats.kendalltau(judge, human).statistic) if _both_vary(judge, human) else math.nan


def kappa(judge: Scores, human: Scores) -> float:
    """Cohen's kappa, unweighted: the share of exact agreement beyond that which chance would give."""
    counts = confusion(judge, human, np.union1d(judge, human)) / judge.size
    chance = float(counts.sum(axis=0) @ counts.sum(axis=1))
    return (float(counts.trace()) - chance) / (1 - chance) if len(counts) > 1 else math.nan


def bias(judge: Scores, human: Scores) -> float:
    return float((judge - human).mean())


def categories(judge: Scores, human: Scores) -> Scores | None:
    """The scores in use, where they are a few whole numbers, or else fail, partial and pass."""
    values = np.union1d(judge, human)
    is_categorical = not (values % 1).any() or np.isin(values, (0, 0.5, 1)).all()
    return values if is_categorical and values.size <= _MOST_CATEGORIES else None


def confusion(judge: Scores, human: Scores, values: Scores) -> NDArray[np.intp]:
    """Counts with a row for each of people's scores and a column for each of the judge's."""
    cells = np.searchsorted(values, human) * values.size + np.searchsorted(values, judge)
    return np.bincount(cells, minlength=values.size**2).reshape(values.size, values.size)


def interval(measure: Measure, judge: Scores, human: Scores, cases: NDArray[np.uint32]) -> Interval | None:
    """Gives a measure's 95% interval.

    None where the cases are too few or too alike to tell. ``cases`` numbers each score's case from 0.
    """
    groups = cases % _GROUPS
    if (count := int(groups.max()) + 1) < 4:
        return None
    estimates = np.array(
        [measure(judge, human), *(measure(judge[groups != n], human[groups != n]) for n in range(count))]
    )
    # Correlations and kappa lie between -1 and 1, and Fisher's transformation keeps their intervals there.
    is_bounded = measure is not bias
    with np.errstate(divide="ignore", invalid="ignore"):
        transformed = np.arctanh(estimates) if is_bounded else estimates
        # Where leaving out a case gives perfect agreement, the transformation has no value, and its slope serves.
        is_extreme = is_bounded and not (np.abs(estimates[1:]) < 1 - 1e-9).all()
        spread = estimates[1:].std() / (1 - estimates[0] ** 2) if is_extreme else transformed[1:].std()
        reach = stats.t.ppf(0.975, count - 1) * spread * math.sqrt(count - 1)
    if not 1e-9 < reach < math.inf or (is_bounded and abs(estimates[0]) > 1 - 1e-9):
        return None
    ends = transformed[0] + np.array([-reach, reach])
    low, high = np.tanh(ends) if is_bounded else ends
    return float(low), float(high)


def _both_vary(judge: Scores, human: Scores) -> bool:
    return bool(judge.size and np.ptp(judge) and np.ptp(human))
