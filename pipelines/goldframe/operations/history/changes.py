"""Lists the changes of the suite, its slices and its cases, with the means on either side of each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from goldframe.operations.history.case_changes import CaseScan, case_changes
from goldframe.operations.history.group_changes import group_changes
from goldframe.operations.history.outcome import ChangePoint
from goldframe.operations.history.queries import Matrix, Slice
from goldframe.operations.history.runs import DatedRun, differences

# The chances of finding a change where there is none. Together they stay under 5%.
_SUITE_ALPHA, _SLICES_ALPHA, _CASES_ALPHA = 0.01, 0.01, 0.02
# A case that only fails more often may pass for a while by luck, so its own change can seem this many runs off.
_NEARBY_RUNS = 5
# A group's change is put down to one case, or to another slice, that makes up more than this share of it.
_MOSTLY = 0.75


class _Shift(NamedTuple):
    """A change, with how far the mean of each of its cases moved, by the case's number."""

    change: ChangePoint
    by_case: dict[int, float]


class ChangeFinder:
    """Scans every dimension of a history. ``scores`` has the matrix of each."""

    def __init__(
        self, runs: Sequence[DatedRun], cases: pl.DataFrame, scores: Mapping[str, Matrix], lower_is_better: set[str]
    ) -> None:
        self._runs, self._cases, self._scores, self._lower_is_better = runs, cases, scores, lower_is_better

    def find(self, slices: Sequence[Slice]) -> list[ChangePoint]:
        """The changes in the order of their runs: the suite's first, then slices' and cases', the largest first."""
        suite = Slice(None, "suite", range(self._cases.height))
        slices = [each for each in slices if 1 < len(each.members) < self._cases.height]
        scans = [CaseScan(scores) for scores in self._scores.values()]
        found: list[ChangePoint] = []
        for dimension, by_case in zip(self._scores, case_changes(scans, len(self._runs), _CASES_ALPHA), strict=True):
            of_slices = self._of_groups(dimension, slices, _SLICES_ALPHA)
            of_suite = self._of_groups(dimension, [suite], _SUITE_ALPHA)
            found += [shift.change for shift in of_suite]
            found += [_attributed(shift, of_slices) for shift in of_slices]
            # Where a slice accounts for the suite's change, a case outside it is news of its own.
            sliced = {shift.change.run for shift in of_slices}
            wider = [*of_slices, *(shift for shift in of_suite if shift.change.run not in sliced)]
            found += self._of_cases(dimension, by_case, wider)
        scopes = ("suite", "slice", "case")
        return sorted(found, key=lambda each: (each.run, scopes.index(each.scope), -abs(each.after - each.before)))

    def _of_groups(self, dimension: str, groups: Sequence[Slice], alpha: float) -> list[_Shift]:
        """The largest first."""
        found = group_changes(self._scores[dimension], [each.members for each in groups], alpha / len(self._scores))
        shifts = [
            _Shift(replace(change, scope="slice" if group.key else "suite", name=group.name, by=group.key), by_case)
            for group, splits in zip(groups, found, strict=True)
            for change, by_case in self._measured(dimension, group.members, splits)
        ]
        return sorted(shifts, key=lambda shift: -abs(shift.change.after - shift.change.before))

    def _of_cases(
        self, dimension: str, found: Mapping[int, list[int]], wider: Sequence[_Shift]
    ) -> Iterator[ChangePoint]:
        for number, splits in found.items():
            for change, _ in self._measured(dimension, [number], splits):
                part_of = (
                    group.name
                    for group, members in wider
                    if number in members and group.worse == change.worse and abs(change.run - group.run) <= _NEARBY_RUNS
                )
                case_id, text = self._cases["case_id"][number], self._cases["text"][number]
                yield replace(change, name=case_id, text=text, part_of=next(part_of, None))

    def _measured(self, dimension: str, members: Sequence[int], splits: Sequence[int]) -> Iterator[_Shift]:
        """The change at each split, as yet unnamed, over the cases that were scored on both sides of it."""
        bounds = [0, *splits, len(self._runs)]
        for start, split, stop in zip(bounds, splits, bounds[2:], strict=False):
            scores = self._scores[dimension][members]
            before, after = mean_of_scored(scores[:, start:split], 1), mean_of_scored(scores[:, split:stop], 1)
            is_paired = ~np.isnan(after - before)
            shifts = (after - before)[is_paired]
            if not shifts.sum() or (len(members) > 1 and (shifts / shifts.sum()).max() > _MOSTLY):
                continue
            change = ChangePoint(
                scope="case",
                name="",
                dimension=dimension,
                since=self._runs[split].header.source,
                before=round(float(before[is_paired].mean()), 10),
                after=round(float(after[is_paired].mean()), 10),
                run=split + 1,
                worse=bool(shifts.sum() > 0) == (dimension in self._lower_is_better),
                cases=shifts.size,
                changed=list(differences(self._runs[split - 1], self._runs[split])),
            )
            yield _Shift(change, dict(zip(np.array(members)[is_paired].tolist(), shifts.tolist(), strict=True)))


def _attributed(shift: _Shift, others: Sequence[_Shift]) -> ChangePoint:
    """Marks a slice's change as part of a much larger one at the same run, if their common cases account for it."""
    change, by_case = shift
    for other, members in others:
        if other.run == change.run and abs(other.after - other.before) > 1.5 * abs(change.after - change.before):
            in_common = sum(by_case[number] for number in by_case.keys() & members.keys())
            if in_common / sum(by_case.values()) > _MOSTLY:
                return replace(change, part_of=other.name)
    return change


def mean_of_scored(scores: Matrix, axis: int) -> Matrix:
    """Means that leave out NaN, and are NaN where there is nothing else."""
    with np.errstate(invalid="ignore"):
        means: Matrix = np.nansum(scores, axis) / (~np.isnan(scores)).sum(axis)
    return means
