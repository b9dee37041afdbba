"""Finds the runs at which the mean of a group of cases changed, by seeded binary segmentation.

Each score is taken less its case's own mean, so that cases which join or leave move nothing. A split of the runs is a
change only if two tests agree: Student's t over the runs' means, which allows for noise that a whole run shares, and
Bernstein's bound over the cases, which allows for rare failures that happen to fall in one run.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import betainc

from goldframe.operations.history.queries import Matrix

# A dip that was mended is hard to see across a whole history, so ever shorter stretches are tried, down to this.
_SHORTEST_STRETCH = 7


def group_changes(scores: Matrix, groups: Sequence[Sequence[int]], alpha: float) -> list[list[int]]:
    """For each group of rows, the first column after each of its changes, in order.

    ``alpha`` bounds the chance of finding a change in any group when there is none.
    """
    found: list[list[int]] = [[] for _ in groups]
    pending = [(0, scores.shape[1], list(range(len(groups))))] if groups else []
    while pending:
        start, stop, chosen = pending.pop()
        rows, membership = _membership([groups[group] for group in chosen])
        splits = _strongest_splits(scores[rows, start:stop], membership, alpha / len(groups))
        for split in np.unique(splits[splits > 0]).tolist():
            changed = [group for group, own in zip(chosen, splits, strict=True) if own == split]
            for group in changed:
                found[group].append(start + split)
            pending += [(start, start + split, changed), (start + split, stop, changed)]
    return [sorted(runs) for runs in found]


def _membership(groups: Sequence[Sequence[int]]) -> tuple[NDArray[np.intp], csr_array]:
    """The rows that are in any group, and a matrix that sums them by group."""
    rows, columns = np.unique(np.concatenate(groups), return_inverse=True)
    starts = np.cumsum([0, *map(len, groups)])
    return rows, csr_array((np.ones(columns.size), columns, starts), shape=(len(groups), rows.size))


@np.errstate(divide="ignore", invalid="ignore")
def _strongest_splits(scores: Matrix, membership: csr_array, alpha: float) -> NDArray[np.intp]:
    """Each group's most significant split, or 0 where it has none."""
    runs = scores.shape[1]
    best, splits = np.full(membership.shape[0], alpha), np.zeros(membership.shape[0], np.intp)
    sums, counts = (membership @ each for each in _residuals(scores))
    for start, stop in _stretches(runs):
        # Bonferroni's correction: for the splits of a stretch, for the stretches of its length, and for the lengths.
        tries = (stop - start - 1) * (runs / (stop - start)) ** 2
        # Most stretches are ruled out by the groups' sums alone, without another pass over the cases.
        if (_t_test(sums[:, start:stop], counts[:, start:stop])[0] * tries < best).any():
            p_values, own = _both_tests(scores[:, start:stop], membership)
            is_better = p_values * tries < best
            best[is_better], splits[is_better] = p_values[is_better] * tries, start + own[is_better]
    return splits


def _stretches(runs: int) -> Iterator[tuple[int, int]]:
    """All the runs, then halves, quarters and so on, each overlapping the next by half."""
    parts = 1
    while runs >= 3 and (parts == 1 or runs / parts >= _SHORTEST_STRETCH):
        for step in range(2 * parts - 1):
            yield step * runs // (2 * parts), (step + 2) * runs // (2 * parts)
        parts *= 2


def _residuals(scores: Matrix) -> tuple[Matrix, NDArray[np.bool_]]:
    """Each score less its case's mean, and which cells count: those of the cases that have several scores."""
    is_scored = ~np.isnan(scores)
    times = is_scored.sum(axis=1, keepdims=True)
    is_scored &= times > 1
    residuals = np.where(is_scored, scores, 0.0)
    means = residuals.sum(axis=1, keepdims=True) / times
    np.subtract(residuals, means, out=residuals, where=is_scored)
    # Both tests are blind to scale, and would take the error of floating point for a perfectly steady shift.
    residuals[np.abs(residuals) < 1e-9 * np.abs(means)] = 0
    return residuals, is_scored


def _t_test(sums: Matrix, counts: Matrix) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Each group's p-value at its best split, and that split, from the sum and number of its scores in each run."""
    total = counts.sum(axis=1, keepdims=True)
    sums = sums - counts * sums.sum(axis=1, keepdims=True) / total
    excess, before = sums.cumsum(axis=1)[:, :-1], counts.cumsum(axis=1)[:, :-1]
    # A change is dated to a run that has scores.
    explained = np.where((before > 0) & (counts[:, 1:] > 0), excess**2 * total / (before * (total - before)), 0)
    share = np.minimum(explained.max(axis=1) / np.nansum(sums**2 / counts, axis=1), 1)
    freedom = (counts > 0).sum(axis=1) - 2
    return np.where((freedom > 0) & (share > 0), betainc(freedom / 2, 0.5, 1 - share), 1), explained.argmax(axis=1) + 1


def _both_tests(scores: Matrix, membership: csr_array) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Each group's best split, with the larger of its two p-values."""
    residuals, is_scored = _residuals(scores)
    sums = membership @ residuals
    p_values, splits = _t_test(sums, membership @ is_scored)
    at = (np.arange(len(sums)), splits - 1)
    squares = np.einsum("ij,ij->i", residuals, residuals)
    cubes = np.einsum("ij,ij,ij->i", residuals, residuals, np.abs(residuals))
    variances = (membership @ np.where(is_scored, (squares / (is_scored.sum(axis=1) - 1))[:, None], 0)).cumsum(axis=1)
    variance = variances[at] * (1 - variances[at] / variances[:, -1])
    # The bound asks for the largest residual. A typical one keeps a single outlier from hiding every change.
    step, excess = (membership @ cubes) / (membership @ squares), np.abs(sums.cumsum(axis=1)[at])
    return np.maximum(p_values, 2 * np.exp(-(excess**2) / (2 * (variance + step * excess / 3)))), splits
