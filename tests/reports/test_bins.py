import math

from hypothesis import given
from hypothesis import strategies as st

from goldframe.reports.bins import distribution
from goldframe.reports.model import Distribution
from reports.builders import written


def test_whole_number_scores_get_a_bin_each():
    found = distribution("stars", [1, 2, 2, 5, None, math.nan], [4, 4])
    assert found == Distribution("stars", [1, 2, 3, 4, 5], [1, 2, 0, 0, 1], [0, 0, 0, 2, 0])


def test_evenly_spread_tenths_fill_the_bins_evenly():
    assert distribution("quality", [tenths / 10 for tenths in range(11, 51)] * 5).after == [10] * 20


scores = st.lists(st.floats(-1e300, 1e300) | st.floats(0, 5) | st.none(), max_size=20)


@given(scores, scores)
def test_every_score_is_counted_in_a_few_bins_that_can_be_drawn(after, before):
    found = distribution("quality", after, before)
    assert len(found.centres) <= 26
    assert [sum(found.after), sum(found.before)] == [len(run) - run.count(None) for run in (after, before)]
    assert written("html", distributions=[found]).count("<rect") == sum(map(bool, [*found.after, *found.before]))
