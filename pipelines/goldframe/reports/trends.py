"""The geometry of a line chart over runs, in percentages."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from goldframe.reports import phrases

# The share of the height that is kept free above the highest value and below the lowest.
_MARGIN = 10


@dataclass(frozen=True)
class TrendStep:
    """A change, at the index of the first run that shows it."""

    run: int
    is_worse: bool
    label: str


@dataclass(frozen=True)
class Trend:
    """A value for each run. None or NaN leaves a gap."""

    title: str
    values: Sequence[float | None]
    steps: Sequence[TrendStep] = ()


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    label: str


@dataclass(frozen=True)
class TrendChart:
    """The coordinates for drawing a trend.

    ``lines`` are the stretches without a gap, and ``levels`` the heights of the lowest and highest value.
    """

    title: str
    lines: Sequence[Sequence[Point]]
    levels: Sequence[tuple[float, str]]
    steps: Sequence[tuple[float, TrendStep]]


def trend_chart(trend: Trend, runs: Sequence[str]) -> TrendChart:
    known = {run: value for run, value in enumerate(trend.values) if value is not None and math.isfinite(value)}
    low, high = min(known.values(), default=0), max(known.values(), default=0)

    def x(run: float) -> float:
        return round(100 * (run + 0.5) / len(runs), 2)

    def y(value: float) -> float:
        return round(_MARGIN + (100 - 2 * _MARGIN) * (high - value) / (high - low), 2) if high > low else 50

    lines = [
        [Point(x(run), y(known[run]), f"{runs[run]}: {phrases.score(known[run])}") for run in stretch]
        for is_known, stretch in groupby(range(len(runs)), known.__contains__)
        if is_known
    ]
    levels = [(y(value), f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}") for value in sorted({low, high})]
    return TrendChart(trend.title, lines, levels, [(x(step.run - 0.5), step) for step in trend.steps])
