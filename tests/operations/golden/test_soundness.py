import numpy as np
import pytest

import goldframe
from operations.verdicts.synthetic import Setting, Suite, text_run


@pytest.mark.parametrize(
    ("setting", "worst"), [(Setting(), 1), (Setting(cases=40), 1), (Setting(pass_mark=3.5), 0), (Setting(runs=2), 1)]
)
def test_a_baseline_run_with_an_outage_is_named(cli, setting, worst):
    suite = Suite(5, setting)
    runs = suite.baseline()
    is_hit = (np.arange(setting.cases) % 5 == 0)[:, None]
    suite.write(runs[1], np.where(is_hit, worst, suite.scores()))
    ran = cli("dataset from-bench -o g.json", *runs)
    assert (ran.code, "run-1.json is far from the other runs" in ran.err) == (2, True)


@pytest.mark.parametrize(
    ("other", "complaint"),
    [
        ({"evaluators": {"correct": "2"}}, "different evaluators of 'correct'"),
        ({"fields": lambda number: {"ground_truth": "Cusco"}}, "different reference answers"),
        ({"lower_is_better": ["correct"]}, "Lower is better"),
        ({"stopped_early": {"not_run": ["c9"]}}, "b.json stopped early"),
    ],
)
def test_runs_that_are_not_alike_are_refused(other, complaint):
    usual = {"evaluators": {"correct": "1"}, "fields": lambda number: {"ground_truth": "Lima"}, "lower_is_better": []}
    with pytest.raises(goldframe.SourceError, match=complaint):
        goldframe.from_bench([text_run("a.json", [1, 0], **usual), text_run("b.json", [1, 1], **usual | other)])
