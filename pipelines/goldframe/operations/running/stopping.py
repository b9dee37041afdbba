"""Predicts the verdict of the full check from the cases that have run, so that a run may stop early.

The cases come in random order, so those so far are a sample without replacement. The mean drop of all N is then about
normal around theirs, with variance sd² (1/n - 1/N). The chance that it ends beyond what the full check allows is
known in sequential trials as predictive power.
"""

import math
import random
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from statistics import NormalDist
from typing import Literal

from goldframe.model.case import Case
from goldframe.operations.verdicts.check_outcome import Check

Outlook = Literal["fails", "passes", "open"]

LOOKS = 10
SURE_TO_FAIL = 0.99
SURE_TO_PASS = 0.02
# A standard deviation from fewer cases than this is too rough to predict with.
FEWEST_CASES = 10
# Before a pass, this many cases of each slice have run. A slice that has collapsed shows in any one of them.
SLICE_SAMPLE = 3
# A score with no noise has no mean to predict. It is looked at until a fault in one case of twenty would have shown.
_FAULTY_SHARE = 0.05


def random_stages(cases: Sequence[Case], seed: int) -> Iterator[list[Case]]:
    """The cases in random order, a tenth at a time. Unnamed copies of an input stay together, to pair in order."""
    copies = defaultdict(list)
    for case in cases:
        copies[case.name or case.case_id.partition("#")[0]].append(case)
    groups = list(copies.values())
    random.Random(seed).shuffle(groups)
    for look in range(LOOKS):
        if stage := groups[look * len(groups) // LOOKS : (look + 1) * len(groups) // LOOKS]:
            yield [case for group in stage for case in group]


def outlook(check: Check, cases_run: int, case_count: int, *, may_be_cleared: bool) -> Outlook:
    """Where the full check is heading. ``may_be_cleared`` says that reruns could still undo a case's failure."""
    share_run, has_failed = cases_run / case_count, check.verdict == "regressed"
    if has_failed and check.rule == "floor" and not may_be_cleared:  # No later case makes up for one below its floor.
        return "fails"
    if (check.rule == "floor" and has_failed) or cases_run < FEWEST_CASES:
        return "open"
    chance = _chance_of_failing(check, share_run)
    if has_failed and chance > SURE_TO_FAIL and any(test.regressed for test in check.dimensions):
        return "fails"
    lacks_noise = any(test.test != "none" and not test.sd for test in check.means)
    is_too_soon = lacks_noise and (1 - _FAULTY_SHARE) ** cases_run >= SURE_TO_PASS
    is_slice_low = any(test.sd and test.drop > test.allowed_at(round(test.n / share_run)) for test in check.slices)
    return "passes" if chance < SURE_TO_PASS and not (is_too_soon or is_slice_low) else "open"


def _chance_of_failing(check: Check, share_run: float) -> float:
    """The dimensions move together, so the chance that any of their tests fails is taken to be the likeliest one's."""
    chances = [0.0]
    for test in check.dimensions:
        if test.sd:
            total = test.n / share_run
            margin = test.allowed_at(round(total)) - test.drop
            chances.append(NormalDist().cdf(-margin / (test.sd * math.sqrt(1 / test.n - 1 / total))))
    return max(chances)


def owed_before_passing(
    waiting: Sequence[Case], must_pass: Collection[str], slices: Collection[Collection[str]]
) -> list[Case]:
    """Of the cases not run yet, those that must pass and those that would complete each slice's sample."""
    turns = {case.case_id: turn for turn, case in enumerate(waiting)}
    owed = set(must_pass)
    for members in slices:
        left = sorted(turns.keys() & set(members) - owed, key=turns.__getitem__)
        owed.update(left[: max(SLICE_SAMPLE - (len(members) - len(left)), 0)])
    return [case for case in waiting if case.case_id in owed]
