"""Predicts the verdict of the full check from the cases that have run, so that a run may stop early.

The cases come in random order, so the drops so far predict those still to come, under a normal model. The chance that
the mean of all ends beyond what the full check allows is known in sequential trials as the predictive probability.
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
# Most runs that reach a gate have changed little. A pass is predicted as if this share of the cases had been seen
# before with no drop, which saves a tenth of the calls for a point of power. A failure is predicted with no prior.
_PRIOR_SHARE = 0.55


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
    if any(test.regressed for test in check.dimensions) and _chance_of_failing(check, share_run, 0) > SURE_TO_FAIL:
        return "fails"
    lacks_noise = any(test.test != "none" and not test.sd for test in check.means)
    is_too_soon = lacks_noise and (1 - _FAULTY_SHARE) ** cases_run >= SURE_TO_PASS
    is_slice_low = any(test.sd and test.drop > test.allowed_at(round(test.n / share_run)) for test in check.slices)
    is_unlikely = _chance_of_failing(check, share_run, _PRIOR_SHARE) < SURE_TO_PASS
    return "passes" if is_unlikely and not (is_too_soon or is_slice_low) else "open"


def _chance_of_failing(check: Check, share_run: float, prior_share: float) -> float:
    """The dimensions move together, so the chance that any of their tests fails is taken to be the likeliest one's."""
    chances = [0.0]
    for test in check.dimensions:
        if test.sd:
            total = test.n / share_run
            left, evidence = total - test.n, test.n + prior_share * total
            # The sum of the drops to come: each has its own noise, and all share the error of the estimated mean.
            to_come = NormalDist(left * test.drop * test.n / evidence, test.sd * math.sqrt(left + left**2 / evidence))
            chances.append(1 - to_come.cdf(total * test.allowed_at(round(total)) - test.n * test.drop))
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
