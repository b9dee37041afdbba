"""Finds the run at which a single case changed, by a likelihood scan with a permutation threshold.

A case's scores are scaled to run from 0 to 1, and each split of the runs gets the Bernoulli log likelihood ratio of
two means against one. The same scan is run on shuffles of the runs. A case has changed when its ratio, as a multiple
of what shuffles give it, beats the best of all cases in nearly every shuffle (Westfall and Young's method).
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from goldframe.operations.history.queries import Matrix

Floats = NDArray[np.float32]

# The number of shuffles falls as a history grows. With 49, a chance of 2% can still be told exactly.
_SHUFFLES = (49, 999)
_RATIOS_AFFORDED = 10_000_000
# Long histories are tested at this many splits from either end, spaced ever wider. A change is then dated exactly.
_SPLITS_FROM_AN_END = 14
_ORDERS_AT_ONCE = 10
_TIE = 1e-3


class CaseScan:
    """The scan of one dimension. ``rows`` are the cases whose score ever varies."""

    def __init__(self, scores: Matrix) -> None:
        lowest, highest = np.fmin.reduce(scores, axis=1), np.fmax.reduce(scores, axis=1)
        self.rows = np.flatnonzero(highest - lowest > 1e-9 * np.abs(highest))
        scaled = ((scores[self.rows] - lowest[self.rows, None]) / (highest - lowest)[self.rows, None]).astype("f4")
        self._is_scored = (~np.isnan(scaled)).astype("f4")
        self._scaled = np.nan_to_num(scaled)
        self._totals = self._scaled.sum(axis=1), self._is_scored.sum(axis=1)
        self._has_gaps = not self._is_scored.all()

    def best_ratios(self, orders: NDArray[np.intp], splits: NDArray[np.intp]) -> Floats:
        """Each case's highest ratio over the splits, with a row for each order. An order gives every run's place."""
        best = []
        for start in range(0, len(orders), _ORDERS_AT_ONCE):
            some = orders[start : start + _ORDERS_AT_ONCE]
            is_before = (some[:, None, :] < splits[:, None]).reshape(-1, some.shape[1]).astype("f4")
            counts = is_before @ self._is_scored.T if self._has_gaps else is_before.sum(axis=1, keepdims=True)
            ratios = _ratios(is_before @ self._scaled.T, counts, *self._totals)
            best.append(ratios.reshape(len(some), splits.size, self.rows.size).max(axis=1, initial=0))
        return np.concatenate(best)

    def changes(self, index: int, threshold: float, start: int = 0, stop: int | None = None) -> Iterator[int]:
        """The first run after each change of the case at ``rows[index]`` whose ratio is above the threshold."""
        sums, counts = self._scaled[index, start:stop].cumsum(), self._is_scored[index, start:stop].cumsum()
        # A change is dated to a run that has a score.
        ratios = _ratios(sums[:-1], counts[:-1], sums[-1:], counts[-1:]) * (counts[1:] > counts[:-1])
        if ratios.size and ratios.max() > threshold:
            split = start + int(ratios.argmax()) + 1
            yield from self.changes(index, threshold, start, split)
            yield split
            yield from self.changes(index, threshold, split, stop)


def case_changes(scans: Sequence[CaseScan], runs: int, alpha: float) -> list[dict[int, list[int]]]:
    """For each dimension's scan, the cases that changed, with the first run after each of their changes.

    ``alpha`` bounds the chance of finding a change in any case and dimension when there is none.
    """
    cases = sum(scan.rows.size for scan in scans)
    if not cases:
        return [{} for _ in scans]
    splits = _tested_splits(runs)
    shuffles = int(np.clip(_RATIOS_AFFORDED // (cases * splits.size), *_SHUFFLES))
    random = np.random.default_rng(0)
    orders = np.array([np.arange(runs), *(random.permutation(runs) for _ in range(shuffles))])
    ratios = [scan.best_ratios(orders, splits) for scan in scans]
    usual = [np.maximum(own.mean(axis=0), _TIE) for own in ratios]
    best_of_all = np.max([(own[1:] / mean).max(axis=1, initial=0) for own, mean in zip(ratios, usual, strict=True)], 0)
    threshold = np.sort(best_of_all)[-int(alpha * len(orders))] + _TIE
    return [
        {
            int(scan.rows[index]): list(scan.changes(index, threshold * mean[index]))
            for index in np.flatnonzero(own[0] > threshold * mean).tolist()
        }
        for scan, own, mean in zip(scans, ratios, usual, strict=True)
    ]


def _tested_splits(runs: int) -> NDArray[np.intp]:
    if runs <= 4 * _SPLITS_FROM_AN_END:
        return np.arange(1, runs)
    near_start = np.geomspace(2, runs // 2, _SPLITS_FROM_AN_END).round().astype(np.intp)
    return np.union1d(near_start, runs - near_start)


def _ratios(sums: Floats, counts: Floats, total: Floats, total_count: Floats) -> Floats:
    split = _log_likelihood(sums, counts) + _log_likelihood(total - sums, total_count - counts)
    return split - _log_likelihood(total, total_count)


def _log_likelihood(passes: Floats, count: Floats) -> Floats:
    return _x_log_x(passes) + _x_log_x(count - passes) - _x_log_x(count)


def _x_log_x(values: Floats) -> Floats:
    """Several times quicker than SciPy's, which works in double precision."""
    positive = np.maximum(values, np.float32(1e-20))
    return positive * np.log(positive)
