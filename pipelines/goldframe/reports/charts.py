"""The geometry of the page's charts, in percentages, so that they stretch and their text does not."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from goldframe.reports import phrases
from goldframe.reports.model import Dimension, Distribution

_MARGIN = 8
# The interval of a slice with fewer cases can be many times wider than the rest, so it may run off the axis.
_FEW_CASES = 10


@dataclass(frozen=True)
class Mark:
    """A difference and its interval, on an axis that has zero in the middle."""

    low: float
    at: float
    high: float


@dataclass(frozen=True)
class Differences:
    """The coordinates for drawing each dimension's change.

    ``ticks`` is empty where the dimensions are too unlike to share an axis.
    """

    marks: Sequence[Mark | None]
    ticks: Sequence[tuple[float, str]]


@dataclass(frozen=True)
class Bar:
    run: str
    x: float
    width: float
    height: float
    count: int
    centre: float


@dataclass(frozen=True)
class Histogram:
    dimension: str
    bars: Sequence[Bar]
    ticks: Sequence[tuple[float, str]]


def differences(dimensions: Sequence[Dimension]) -> Differences | None:
    if all(dimension.delta is None for dimension in dimensions):
        return None
    sizes = [max(1, abs(dimension.after or 0)) for dimension in dimensions]
    if max(sizes) > 10 * min(sizes):
        marks = [_mark(one, _reach([each for each in dimensions if each.name == one.name])) for one in dimensions]
        return Differences(marks, ())
    reach = _reach(dimensions)
    ticks = [(_position(value, reach), phrases.score(value, "+" if value else "")) for value in (-reach, 0, reach)]
    return Differences([_mark(dimension, reach) for dimension in dimensions], ticks)


def histogram(distribution: Distribution) -> Histogram:
    runs = {run: counts for run, counts in (("before", distribution.before), ("after", distribution.after)) if counts}
    tallest = max(max(counts) for counts in runs.values())
    slot = 100 / len(distribution.centres)
    width = min(slot * 0.8 / len(runs), 12)
    bars = [
        Bar(
            run,
            slot * (index + 0.5) + width * (turn - len(runs) / 2),
            width,
            max(1, 100 * count / tallest),
            count,
            centre,
        )
        for turn, (run, counts) in enumerate(runs.items())
        for index, (centre, count) in enumerate(zip(distribution.centres, counts, strict=True))
        if count
    ]
    ticks = [(slot * (index + 0.5), phrases.score(centre)) for index, centre in enumerate(distribution.centres)]
    return Histogram(distribution.dimension, bars, _roundest(ticks))


def _roundest(ticks: list[tuple[float, str]]) -> list[tuple[float, str]]:
    """A few evenly spaced ticks, with labels as short as can be."""
    step = 1 if len(ticks) <= 6 else 2 if len(ticks) <= 12 else 5
    choices = [ticks[start::step] for start in range(step)]
    return min(choices, key=lambda chosen: fmean(len(label) for _, label in chosen))


def _reach(dimensions: Sequence[Dimension]) -> float:
    """The round number at which an axis ends."""
    sizeable = [each for each in dimensions if each.slice is None or each.n >= _FEW_CASES]
    values = [end for each in sizeable for end in (each.delta, *(each.interval or ()))]
    values += [each.delta for each in dimensions if each.status == "failed" or not sizeable]
    ends = [abs(value) for value in values if value is not None]
    furthest = max((end for end in ends if 1e-12 < end < 1e300), default=1.0)
    power = 10.0 ** math.floor(math.log10(furthest))
    return next(power * step for step in (1, 1.5, 2, 3, 4, 5, 6, 8, 10, 20) if power * step >= furthest)


def _mark(dimension: Dimension, reach: float) -> Mark | None:
    if dimension.delta is None:
        return None
    low, high = dimension.interval or (dimension.delta, dimension.delta)
    return Mark(*(_position(value, reach) for value in (low, dimension.delta, high)))


def _position(value: float, reach: float) -> float:
    """A value beyond the axis goes in its margin."""
    return round(max(2.0, min(98.0, 50 + (50 - _MARGIN) * value / reach)), 2)
