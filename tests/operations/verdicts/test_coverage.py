import pytest

import goldframe
from operations.verdicts.synthetic import text_run
from support import write_json


@pytest.mark.parametrize(
    "attempts", [[1, None, None, None, None], [1, *[{"correct": None}] * 9]], ids=["crashed", "unscored"]
)
def test_a_run_that_loses_most_attempts_is_incomplete(verdict_on, attempts):
    baseline, run = text_run("a.json", [[1] * 5] * 6), text_run("b.json", [attempts] * 6)
    outcome = verdict_on(baseline, run)
    assert outcome.verdict == "incomplete"
    assert outcome.headline.startswith(f"{6 * (len(attempts) - 1)} of {6 * len(attempts)} attempts failed")
    assert verdict_on(baseline, run, max_missing=0.9).passed
    assert not verdict_on(baseline, run, max_missing=0.5).passed


def test_a_typed_golden_set_does_not_excuse_crashes():
    golden = write_json("g.json", {"type": "text", "items": [{"input": "question 0", "expected": {"correct": 1}}]})
    assert goldframe.check(golden, text_run("b.json", [[1, None, None, None, None]])).verdict == "incomplete"
    assert goldframe.check(golden, text_run("b.json", [[1, 1, 1, 1, None]])).passed


def test_one_case_that_mostly_crashes_is_named(verdict_on):
    baseline = text_run("a.json", [[1] * 5] * 50)
    outcome = verdict_on(baseline, text_run("b.json", [[1] * 5] * 49 + [[None, None, 1, None, None]]))
    assert outcome.verdict == "incomplete"
    assert [(gap["case_id"], gap["error"]) for gap in outcome.to_json()["unreliable"]] == [
        ("c49", "lost 4 of 5 attempts: crashed")
    ]


def test_a_few_errors_and_those_that_the_baseline_had_too_are_no_failure(verdict_on):
    shaky = [[1, None, None, None, 1]]
    baseline = text_run("a.json", [[1] * 5] * 49 + shaky)
    assert verdict_on(baseline, text_run("b.json", [[1] * 5] * 44 + [[1, 1, None, 1, 1]] * 5 + shaky)).passed


def test_a_score_may_not_apply_but_one_that_stops_applying_is_a_gap(verdict_on):
    def outcomes(cited):
        return [{"correct": 1, "cites": 1 if number < cited else "n/a"} for number in range(8)]

    baseline = text_run("a.json", outcomes(4))
    assert verdict_on(baseline, text_run("b.json", outcomes(4))).passed
    outcome = verdict_on(baseline, text_run("b.json", outcomes(3)))
    assert (outcome.verdict, [(gap.case_id, gap.error) for gap in outcome.unscored]) == (
        "incomplete",
        [("c3", "no longer applies")],
    )


def test_scores_that_could_not_be_read_keep_a_run_from_passing(verdict_on):
    baseline, run = text_run("a.json", [1] * 8), text_run("b.json", [1] * 8, unread_scores=["the metric 'bleu'"])
    assert "could not be read (the metric 'bleu')" in verdict_on(baseline, run).headline
    assert verdict_on(baseline, run, dimension=["correct"]).passed
    assert verdict_on(baseline, run, allow_missing=True).passed


def test_cases_that_an_early_stop_did_not_reach_are_counted_and_not_missing():
    golden = goldframe.from_bench(text_run("a.json", [1] * 8))
    stopped = text_run("b.json", [1] * 5, stopped_early={"not_run": ["c5", "c6", "c7"]})
    checked = goldframe.check(golden, stopped)
    assert (checked.passed, "(3 cases not run)" in checked.headline) == (True, True)
    assert goldframe.check(golden, stopped, must_pass="case_id = 'c7'").verdict == "incomplete"
    assert goldframe.compare("a.json", stopped).verdict == "incomplete"
