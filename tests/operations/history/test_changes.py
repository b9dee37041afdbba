import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from goldframe.operations.history.case_changes import CaseScan, case_changes
from goldframe.operations.history.group_changes import group_changes
from operations.history.nightly import Suite

values = st.sampled_from([np.nan, 0.0, 1.0, 0.1 + 0.2, 0.3, -1e12])


@given(arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=40), elements=values))
def test_any_scores_give_changes_only_at_runs_that_have_one(scores):
    (of_group,) = group_changes(scores, [range(len(scores))], 0.01)
    (of_cases,) = case_changes([CaseScan(scores)], scores.shape[1], 0.02)
    assert all(run > 0 and not np.isnan(scores[:, run]).all() for run in of_group)
    assert all(run > 0 and not np.isnan(scores[case, run]) for case, runs in of_cases.items() for run in runs)


def test_the_error_of_floating_point_is_no_change():
    scores = np.full((200, 28), 0.3)
    scores[:, 14:] = 0.1 + 0.2
    assert group_changes(scores, [range(200)], 0.01) == [[]]
    assert case_changes([CaseScan(scores)], 28, 0.02) == [{}]


def test_rare_failures_in_small_slices_seldom_look_like_a_change():
    slices = np.arange(200).reshape(20, 10).tolist()
    alarms = [any(group_changes(Suite(flaky=0, slips=0.005).scores(seed), slices, 0.01)) for seed in range(200)]
    assert sum(alarms) <= 2


def test_a_drop_of_a_fiftieth_of_the_scale_across_a_graded_suite_is_dated():
    scores = Suite(noise=0.4).scores(0)
    scores[:, 17:] -= 0.1
    assert group_changes(scores, [range(200)], 0.01) == [[17]]
