import pytest

import goldframe
from operations.verdicts.synthetic import text_run
from support import read_json, write_json


def answering(**references):
    return lambda number: {"ground_truth": references.get(f"c{number}", "Lima")}


@pytest.mark.parametrize(("score", "accepted"), [(1, "passed"), (0, "regressed")])
def test_another_evaluator_makes_the_verdict_incomplete(verdict_on, score, accepted):
    baseline = text_run("a.json", [1] * 8, evaluators={"correct": "strict"})
    run = text_run("b.json", [score] * 8, evaluators={"correct": "loose"})
    outcome = verdict_on(baseline, run)
    assert (outcome.verdict, "evaluator of correct has changed" in outcome.headline) == ("incomplete", True)
    assert any("--allow-changed" in note for note in outcome.notes())
    assert verdict_on(baseline, run, allow_changed=True).verdict == accepted
    assert verdict_on(baseline, run, allow_missing=True).verdict == "incomplete"


def test_a_side_that_records_no_evaluators_is_judged_as_it_is(verdict_on):
    assert verdict_on(text_run("a.json", [1] * 8), text_run("b.json", [1] * 8, evaluators={"correct": "1"})).passed


def test_another_reference_makes_the_verdict_incomplete_and_another_spelling_does_not(verdict_on):
    baseline = text_run("a.json", [1] * 8, answering(c1=4, c2={"a": 1, "b": 2}))
    run = text_run("b.json", [1] * 8, answering(c1="4", c2={"b": 2.0, "a": 1}, c3="Cusco"))
    outcome = verdict_on(baseline, run)
    assert (outcome.verdict, [gap["case_id"] for gap in outcome.to_json()["changed"]]) == ("incomplete", ["c3"])
    assert verdict_on(baseline, run, allow_changed=True).passed


def test_opposite_directions_are_an_error(verdict_on):
    baseline = text_run("a.json", [1] * 8, lower_is_better=["correct"])
    with pytest.raises(goldframe.SourceError, match="Lower is better for 'correct'"):
        verdict_on(baseline, text_run("b.json", [1] * 8, lower_is_better=[]))
    assert verdict_on(baseline, text_run("b.json", [0] * 8)).passed


def test_changed_labels_are_shown_and_decide_nothing(verdict_on):
    runs = (text_run(f"{name}.json", [1] * 8, labels={"prompt": name}, target="app:answer") for name in ("v1", "v2"))
    outcome = verdict_on(*runs)
    assert (outcome.passed, next(outcome.notes())) == (True, "Changed since the baseline: prompt from v1 to v2.")


def test_scores_are_out_of_date_once_the_reference_is_edited_in_the_file():
    goldframe.from_bench(text_run("a.json", [1] * 8, answering()), "g.json")
    document = read_json("g.json")
    document["items"][0]["expected"] = "Cusco"
    run = text_run("b.json", [1] * 8, answering(c0="Cusco"))
    assert goldframe.check(write_json("g.json", document), run).verdict == "incomplete"
    document["items"][0]["expected_scores"] = {"correct": 0.9}
    assert goldframe.check(write_json("g.json", document), run).passed


def test_shuffled_choices_are_the_same_case_with_the_same_reference():
    def asking(choices, letters):
        return lambda n: {"input": {"input": f"Which is bird {n}?", "choices": choices}, "ground_truth": letters[n]}

    baseline = text_run("a.json", [1] * 3, asking(["wren", "pike"], "AAA"))
    outcome = goldframe.compare(baseline, text_run("b.json", [1] * 3, asking(["pike", "wren"], "BBA")))
    assert (outcome.dimensions[0].n, outcome.sides.changes.references) == (2, ["c2"])
