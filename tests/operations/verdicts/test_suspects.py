import pytest

import goldframe
from operations.verdicts.synthetic import text_run


def reruns(case_id, *scores, purpose="confirm"):
    return [
        {"case_id": case_id, "model": "m", "purpose": purpose, "scores": {"correct": score, "overall": score}}
        for score in scores
    ]


@pytest.fixture
def golden():
    return goldframe.from_bench(
        text_run("a.json", [[1, 1, 1]] * 45 + [[1, 0, 1], [0, 1, 1], [1, 1, 0], [0, 1, 1], [1, 0, 1]])
    )


@pytest.mark.parametrize(
    ("scores", "status", "verdict"),
    [
        ([], "open", "passed"),
        ([0, 0, 0], "open", "passed"),
        ([0, 0, 1], "cleared", "passed"),
        ([0] * 8, "confirmed", "regressed"),
        ([0] + [None] * 7, "unscored", "incomplete"),
    ],
)
def test_a_stable_case_that_fails_is_judged_by_its_reruns(golden, scores, status, verdict):
    checked = goldframe.check(golden, text_run("b.json", [0] + [1] * 49, reruns=reruns("c0", *scores)))
    assert ([(each.case_id, each.status) for each in checked.suspects], checked.verdict) == ([("c0", status)], verdict)
    assert "question 0" in " ".join([checked.headline, *checked.notes()])
    assert checked.dimensions[0].actual == 0.98


def test_a_must_pass_case_is_never_cleared(golden):
    run = text_run("b.json", [0] + [1] * 49, reruns=reruns("c0", 1))
    checked = goldframe.check(golden, run, must_pass="case_id = 'c0'")
    assert (checked.verdict, checked.suspects) == ("regressed", [])


def test_without_known_noise_a_rare_flake_is_cleared_and_a_rash_of_them_is_not():
    golden = goldframe.from_bench(text_run("a.json", [[1, 1, 1]] * 50))
    good = [rerun for n in range(4) for rerun in reruns(f"c{n}", 1)]
    assert goldframe.check(golden, text_run("b.json", [0] + [1] * 49)).verdict == "regressed"
    assert goldframe.check(golden, text_run("b.json", [0] + [1] * 49, reruns=good)).passed
    assert goldframe.check(golden, text_run("b.json", [0] * 4 + [1] * 46, reruns=good)).verdict == "regressed"


def test_a_typed_score_is_never_cleared():
    golden = [{"id": "c0", "input": "question 0", "expected.correct": 1}]
    assert goldframe.check(golden, text_run("b.json", [0], reruns=reruns("c0", 1))).verdict == "regressed"


def test_a_repeated_sample_calibrates_a_one_run_set():
    golden = goldframe.from_bench(text_run("a.json", [1] * 30 + [0] * 10))
    later = [0] * 3 + [1] * 30 + [0] * 7
    sample = [rerun for n in range(20) for rerun in reruns(f"c{n}", 1, purpose="noise")]
    checked = goldframe.check(golden, text_run("b.json", later, reruns=sample))
    assert (checked.rule, checked.passed, checked.needs_repeats) == ("calibrated", True, False)
