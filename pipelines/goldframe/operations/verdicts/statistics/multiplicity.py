"""Corrections for making many tests: Holm's, Tarone's, and Bonferroni's with weights."""

from collections.abc import Sequence

import numpy as np


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Returns the p-values adjusted by Holm's step-down method. None stands for a test that could not be made."""
    ranked = sorted((p_value, index) for index, p_value in enumerate(p_values) if p_value is not None)
    adjusted: dict[int, float] = {}
    highest = 0.0
    for rank, (p_value, index) in enumerate(ranked):
        highest = adjusted[index] = min(max(highest, (len(ranked) - rank) * p_value), 1.0)
    return [adjusted.get(index) for index in range(len(p_values))]


def tarone(least_p_values: Sequence[float], level: float) -> int:
    """Returns the number to multiply p-values by, given the smallest p-value that each test could reach.

    This is Bonferroni's correction over only the tests that could be significant: the smallest K for which at most K
    of them can reach ``level / K``.
    """
    counts = np.arange(1, len(least_p_values) + 2)
    able = np.searchsorted(np.sort(least_p_values), level / counts, side="right")
    return int(counts[np.argmax(able <= counts)])


def dimension_shares(names: Sequence[str]) -> dict[str, float]:
    """Shares a level among dimensions. ``overall`` shows a broad drop best, so it gets as much as the rest together."""
    weights = {name: max(len(names) - 1, 1) if name == "overall" else 1 for name in names}
    return {name: weight / sum(weights.values()) for name, weight in weights.items()}
