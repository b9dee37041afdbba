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


def _strongest_splits(scores: Matrix, membership: csr_array, alpha: float) -> NDArray[np.intp]:
    """Each group's most significant split, or 0 where it has none."""
    runs = scores.shape[1]
    best, splits = np.full(membership.shape[0], alpha), np.zeros(membership.shape[0], np.intp)
    for start, stop in _stretches(runs):
        # Bonferroni's correction: for the splits of a stretch, for the stretches of its length, and for the lengths.
        tries = (stop - start - 1) * (runs / (stop - start)) ** 2
        p_values, own = _test(scores[:, start:stop], membership, best / tries)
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


@np.errstate(divide="ignore", invalid="ignore")
def _test(
    scores: Matrix, membership: csr_array, to_beat: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Each group's best split and its p-value. The costlier test is skipped where the first fails ``to_beat``."""
    is_scored = ~np.isnan(scores)
    times = is_scored.sum(axis=1, keepdims=True)
    is_scored &= times > 1
    residuals = np.where(is_scored, scores, 0.0)
    means = residuals.sum(axis=1, keepdims=True) / times
    np.subtract(residuals, means, out=residuals, where=is_scored)
    # Both tests are blind to scale, and would take the error of floating point for a perfectly steady shift.
    residuals[np.abs(residuals) < 1e-9 * np.abs(means)] = 0
    sums, counts = membership @ residuals, membership @ is_scored

    excess, before = sums.cumsum(axis=1)[:, :-1], counts.cumsum(axis=1)[:, :-1]
    total = counts.sum(axis=1, keepdims=True)
    # A change is dated to a run that has scores.
    explained = np.where((before > 0) & (counts[:, 1:] > 0), excess**2 * total / (before * (total - before)), 0)
    at = (np.arange(len(sums)), explained.argmax(axis=1))
    share = np.minimum(explained[at] / np.nansum(sums**2 / counts, axis=1), 1)
    freedom = (counts > 0).sum(axis=1) - 2
    p_values = np.where((freedom > 0) & (share > 0), betainc(freedom / 2, 0.5, 1 - share), 1)

    if (p_values < to_beat).any():
        squares = (residuals**2).sum(axis=1, keepdims=True)
        variances = (membership @ np.where(is_scored, squares / (times - 1), 0)).cumsum(axis=1)
        variance = variances[at] * (1 - variances[at] / variances[:, -1])
        typical_step = (membership @ (np.abs(residuals) * residuals**2).sum(axis=1)) / (membership @ squares[:, 0])
        size = np.abs(excess[at])
        p_values = np.maximum(p_values, 2 * np.exp(-(size**2) / (2 * (variance + typical_step * size / 3))))
    return p_values, at[1] + 1
