"""Paired tests of the sums that ``compare.sql`` gives, adjusted as one family."""

import math
from collections.abc import Sequence
from typing import Any, Literal

from scipy.special import bdtr, stdtr, stdtrit

from goldframe.operations.verdicts.compare_outcome import Difference

Sums = dict[str, Any]


def differences(family: Sequence[Sums], *, alpha: float, margin: float, is_clustered: bool) -> list[Difference]:
    tests = [_test_for(sums, is_clustered) for sums in family]
    p_values = [
        _mcnemar(sums) if test == "mcnemar" else _t_test(sums) for sums, test in zip(family, tests, strict=True)
    ]
    # A single case can show no significance, and a pass would then say nothing at all.
    is_anecdote = all(sums["is_whole"] and sums["n"] == 1 for sums in family)
    rows = []
    for sums, test, p_value, adjusted in zip(family, tests, p_values, holm(p_values), strict=True):
        delta, stderr = sums["delta"], sums["stderr"]
        reach = None if stderr is None else float(stdtrit(sums["clusters"] - 1, 0.975)) * stderr
        gain = delta * sums["direction"]
        is_clear = (adjusted is not None and adjusted <= alpha) or (is_anecdote and gain < 0)
        rows.append(
            Difference(
                **{key: sums[key] for key in ("dimension", "slice", "n", "clusters", "baseline", "candidate")},
                **{key: sums[key] for key in ("delta", "stderr", "worse", "better")},
                ci_low=None if reach is None else delta - reach,
                ci_high=None if reach is None else delta + reach,
                p_value=p_value,
                p_adjusted=adjusted,
                test=test,
                lower_is_better=sums["direction"] < 0,
                verdict=_direction(gain, margin) if is_clear else "unclear",
            )
        )
    return rows


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    ranked = sorted((p_value, index) for index, p_value in enumerate(p_values) if p_value is not None)
    adjusted: dict[int, float] = {}
    highest = 0.0
    for rank, (p_value, index) in enumerate(ranked):
        highest = adjusted[index] = min(max(highest, (len(ranked) - rank) * p_value), 1.0)
    return [adjusted.get(index) for index in range(len(p_values))]


def _test_for(sums: Sums, is_clustered: bool) -> Literal["mcnemar", "paired-t", "clustered-t"]:
    if is_clustered:
        return "clustered-t"
    return "mcnemar" if sums["is_binary"] and sums["n"] > 1 else "paired-t"


def _mcnemar(sums: Sums) -> float:
    worse, better = sums["worse"], sums["better"]
    return min(2 * float(bdtr(min(worse, better), worse + better, 0.5)), 1.0)


def _t_test(sums: Sums) -> float | None:
    if sums["stderr"] is None:
        return None
    if not sums["delta"]:
        return 1.0
    size = abs(sums["delta"]) / sums["stderr"] if sums["stderr"] else math.inf
    return 2 * float(stdtr(sums["clusters"] - 1, -size))


def _direction(gain: float, margin: float) -> Literal["worse", "better", "within margin"]:
    if gain > 0:
        return "better"
    return "worse" if round(-gain, 12) > margin else "within margin"
