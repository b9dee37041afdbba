"""Counts scores into a few bins, so that a chart of any number of cases has the same size."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from goldframe.reports.model import Distribution

Scores = ArrayLike | Sequence[float | None]

_FEWEST_STEPS = 10
_MOST_STEPS = 24


def distribution(dimension: str, after: Scores, before: Scores = ()) -> Distribution:
    """Bins both runs alike. Nulls and NaN are left out."""
    runs = [scores[np.isfinite(scores)] for scores in (np.asarray(after, float), np.asarray(before, float))]
    values = np.unique(np.concatenate(runs))
    if not values.size:
        return Distribution(dimension, (), ())
    steps = min(max(2 * math.sqrt(max(run.size for run in runs)), _FEWEST_STEPS), _MOST_STEPS)
    width = _bin_width(values, steps)
    first, last = _bins(values[[0, -1]], width)
    size = int(last - first) + 1
    counts = [np.bincount((_bins(run, width) - first).astype(int), minlength=size).tolist() for run in runs]
    centres = [float(f"{(first + index) * width:.12g}") for index in range(size)]
    return Distribution(dimension, centres, counts[0], counts[1] if runs[1].size else ())


def _bins(scores: NDArray[np.float64], width: float) -> NDArray[np.float64]:
    # Without the nudge, scores on the edge between two bins would fall to either side by floating-point error.
    return np.floor(scores / width + 0.5 + 1e-9)


def _bin_width(values: NDArray[np.float64], steps: float) -> float:
    """A round width no finer than the scores are, so that whole-number scores leave no gaps."""
    span = float(values[-1] / 2 - values[0] / 2) * 2 or abs(float(values[0])) or 1.0
    finest = min(max(span / steps, 1e-300), 1e307)
    power = 10.0 ** math.floor(math.log10(finest))
    widths = [power * factor for factor in (1, 2, 5, 10, 20, 50, 100) if power * factor >= finest]
    exact = [width for width in widths if width <= span and np.allclose(values / width, _bins(values, width), rtol=0)]
    return exact[-1] if exact else widths[0]
