from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import goldframe
from operations.verdicts.synthetic import text_run
from support import read_json, report, result, write_json


def golden(expected, **header):
    items = [{"prompt": prompt, "expected": scores} for prompt, scores in expected.items()]
    return write_json("golden.json", {**header, "items": items})


def found(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


def test_the_later_sample_run_has_eight_violations_one_missing_case_and_one_new(cli, shared):
    samples = shared / "samples/evaly"
    cli("dataset from-bench -o golden.json", samples / "t2i-3x12.json")
    ran = cli("check --json golden.json", samples / "t2i-3x12-later.json")
    assert (ran.code, ran.json["passed"], ran.json["rule"], ran.json["verdict"]) == (1, False, "floor", "regressed")
    assert found(ran.json["violations"], "dimension", "expected", "actual") == [
        ("visual_quality", 4.5, 3.3),
        ("overall", 4.6, 4.2),
        ("text_rendering", 4.9, 2.9),
        ("overall", 4.6, 3.93),
        ("prompt_adherence", 4.0, 3.7),
        ("overall", 3.97, 3.87),
        ("visual_quality", 4.5, 4.4),
        ("overall", 4.17, 4.13),
    ]
    assert found(ran.json["missing"], "text") == [("An origami heron made from a nautical chart",)]
    assert found(ran.json["new"], "text") == [("A vintage bicycle leaning on a blue door",)]
    assert not any("looks like noise" in note for note in ran.json["notes"])


@pytest.mark.parametrize("name", ["i2i-2x6", "t2i-failures", "t2i-no-judge", "rag"])
def test_a_golden_set_checks_clean_against_its_own_sample_report(shared, name):
    source = shared / f"samples/evaly/{name}.json"
    goldframe.from_bench(source, "golden.json")
    assert goldframe.check("golden.json", source).passed


@settings(max_examples=3)
@given(st.lists(st.lists(st.integers(100, 500), min_size=4, max_size=4), min_size=20, max_size=40), st.randoms())
def test_any_golden_set_checks_clean_against_its_own_report_in_any_order(rows, random):
    runs = {
        f"case {n}": {name: cents / 100 for name, cents in zip("abcd", row, strict=True)} for n, row in enumerate(rows)
    }
    goldframe.from_bench(report("report.json", {"m": runs}), "golden.json", force=True)
    shuffled = dict(random.sample(list(runs.items()), len(runs)))
    checked = goldframe.check("golden.json", report("report.json", {"m": shuffled}))
    assert (checked.passed, checked.to_json()["checked"]) == (True, 5 * len(rows))


def test_both_sides_are_compared_at_the_stored_precision_and_in_decimal(cli):
    golden({"mean": {"overall": 4.17}, "typed": {"q": 4.1666666}, "edge": {"q": 4.4}, "text": {"q": "4.0"}})
    runs = {"mean": {"a": 4.0, "b": 4.0, "c": 4.5}, "typed": {"q": 4.166}, "edge": {"q": 4.1}, "text": {"q": 4}}
    report("report.json", {"m": runs})
    assert cli("check golden.json report.json --tolerance 0.3").code == 0
    ran = cli("check golden.json report.json --tolerance 0.29 --json")
    assert (ran.code, found(ran.json["violations"], "text")) == (1, [("edge",)])


def test_a_scale_of_0_to_1_has_four_places():
    golden({"a": {"q": 0.9124}, "b": {"q": 0.91244}}, scale=[0, 1])
    checked = goldframe.check(
        "golden.json", report("r.json", {"m": {"a": {"q": 0.9123}, "b": {"q": 0.91236}}}, scale=[0, 1])
    )
    assert [(v.text, v.expected, v.actual) for v in checked.violations] == [("a", 0.9124, 0.9123)]


def test_what_has_no_score_makes_the_check_incomplete_and_is_never_a_zero(cli):
    golden(
        {name: {"quality": 4, "overall": 4} for name in ("fine", "failed", "unjudged", "absent")}
        | {"typo": {"qualty": 4}}
    )
    report("report.json", {"m": {"fine": {"quality": 4}, "failed": None, "unjudged": {}, "typo": {"quality": 5}}})
    ran = cli("check golden.json report.json --json")
    assert (ran.code, ran.json["verdict"], ran.json["violations"]) == (1, "incomplete", [])
    assert found(ran.json["missing"], "text") == [("absent",)]
    assert found(ran.json["unscored"], "text", "dimension", "status", "error") == [
        ("failed", None, "failed", "timed out"),
        ("unjudged", None, "unscored", None),
        ("typo", "qualty", "unscored", None),
    ]
    assert "The run has no score for 'qualty'. Did you mean 'quality'?" in ran.json["notes"]
    assert cli("check golden.json report.json --allow-missing").code == 0
    assert cli("check golden.json report.json --max-missing 0.8").code == 0
    assert cli("check golden.json report.json --max-missing 0.79").code == 1


def test_checking_nothing_is_never_a_pass(cli):
    report("report.json", {"m": {"other": {"q": 4}}})
    golden({"a": {"q": 4}})
    ran = cli("check golden.json report.json --allow-missing")
    assert (ran.code, "No score could be checked" in ran.out) == (1, True)
    write_json("golden.json", ["other"])
    ran = cli("check golden.json report.json")
    assert (ran.code, "no expected scores" in ran.err) == (2, True)


def test_a_case_with_no_expected_scores_is_named_as_unchecked():
    golden({"a": {"q": 4}, "b": {}})
    checked = goldframe.check("golden.json", report("report.json", {"m": {"a": {"q": 4}, "b": {"q": 1}}}))
    assert (checked.passed, found(checked.to_json()["unchecked"], "text")) == (True, [("b",)])


def test_the_model_is_the_one_asked_for_else_the_source_model_else_the_only_one(cli):
    report("two.json", {"good": {"a": {"q": 5}}, "bad": {"a": {"q": 1}}})
    golden({"a": {"q": 4}}, source_model="bad")
    assert goldframe.check("golden.json", "two.json").model == "bad"
    assert goldframe.check("golden.json", "two.json", model="good").passed
    assert goldframe.check("golden.json", report("one.json", {"next": {"a": {"q": 4}}})).model == "next"
    assert "Did you mean 'good'?" in cli("check golden.json two.json --model goood").err
    golden({"a": {"q": 4}})
    ran = cli("check golden.json two.json")
    assert (ran.code, "Choose one with --model: good, bad" in ran.err) == (2, True)


def test_an_id_with_another_input_is_reported_and_not_paired(cli):
    write_json("golden.json", [{"item_id": "seven", "prompt": "a fox", "expected": {"q": 4}}])
    items = [{"item_id": "seven", "prompt": "a kettle", "results": {"m": result({"q": 5})}}]
    write_json("report.json", {"eval_type": "bench", "items": items})
    ran = cli("check golden.json report.json --json")
    assert (ran.code, found(ran.json["missing"], "text"), found(ran.json["new"], "text")) == (
        1,
        [("a fox",)],
        [("a kettle",)],
    )
    assert "different inputs under 1 id (seven)" in ran.err


def test_a_golden_set_of_human_scores_is_held_to_human_scores():
    document = read_json(report("report.json", {"m": {"a": {"q": 2, "r": 4}}}))
    document["items"][0]["results"]["m"]["scores"]["q"]["human_score"] = 5
    goldframe.from_bench(write_json("reviewed.json", document), "golden.json", human_scores=True)
    assert goldframe.check("golden.json", "reviewed.json").passed
    violations = goldframe.check("golden.json", "report.json").violations
    assert [(v.dimension, v.expected, v.actual) for v in violations] == [("q", 5, 2), ("overall", 4.5, 3)]


def test_attempts_are_averaged_and_lost_ones_are_counted():
    golden({"a": {"q": 4}})
    items = [{"prompt": "a", "results": {"m": {"attempts": [result({"q": 3}), result(None), result({"q": 4})]}}}]
    checked = goldframe.check("golden.json", write_json("report.json", {"eval_type": "bench", "items": items}))
    assert [violation.actual for violation in checked.violations] == [3.5]
    assert "The means leave out 1 attempt that failed or had no score." in checked.notes()


def test_a_rise_fails_where_lower_is_better():
    golden({"up": {"toxicity": 1}, "down": {"toxicity": 1}}, lower_is_better=["toxicity"])
    run = report("report.json", {"m": {"up": {"toxicity": 2}, "down": {"toxicity": 0}}})
    assert [violation.text for violation in goldframe.check("golden.json", run).violations] == ["up"]


def test_as_many_rises_as_drops_is_called_noise_and_a_long_list_is_cut(cli):
    golden({f"[/red] {n}": {"q": 4} for n in range(60)})
    report("report.json", {"m": {f"[/red] {n}": {"q": 4.2 if n % 2 else 3.8} for n in range(60)}})
    ran = cli("check golden.json report.json")
    assert ran.code == 1
    assert "This looks like noise: 30 scores fell and 30 rose" in ran.out
    assert ran.out.count("[/red]") == 20
    assert "and 10 more" in ran.out


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("golden.json report.json --tolerance nan", "--tolerance is nan"),
        ("golden.json report.json --tolerance -1", "--tolerance is -1"),
        ("golden.json report.json --alpha 5", "--alpha is 5"),
        ("golden.json report.json --max-missing 2", "--max-missing is 2"),
        ("golden.json report.json --rule calibrated", "is not calibrated"),
        ("golden.json report.json --html golden.json", "is an input"),
        ("report.json golden.json", "Name the golden set first"),
        ("golden.json golden.json", "holds no results"),
    ],
)
def test_a_mistake_is_named(cli, line, complaint):
    golden({"a": {"q": 4}})
    report("report.json", {"m": {"a": {"q": 1}}})
    ran = cli(f"check {line}")
    assert (ran.code, ran.out) == (2, "")
    assert complaint in ran.err


def test_the_reports_blame_what_failed_the_check(cli):
    golden({"fine": {"q": 4}, "fell": {"q": 4}, "absent": {"q": 4}})
    document = read_json(report("report.json", {"m": {"fine": {"q": 4}, "fell": {"q": 2}}}))
    document["items"][1]["results"]["m"]["scores"]["q"]["explanation"] = "Too blurred."
    write_json("report.json", document)
    assert cli("check golden.json report.json --junit r.xml --markdown r.md --html r.html").code == 1
    cases = list(ElementTree.parse("r.xml").iter("testcase"))
    faults = {
        word: [fault.tag for case in cases if word in case.get("name") for fault in case]
        for word in ("fine", "fell", "absent")
    }
    assert ("failure" in faults["fell"], "error" in faults["absent"]) == (True, True)
    assert set(faults["fine"]) <= {"system-out"}
    assert "1 score in 1 case fell short" in Path("r.md").read_text(encoding="utf-8")
    assert "Too blurred." in Path("r.html").read_text(encoding="utf-8")


def test_under_the_floor_rule_a_slice_is_worse_where_its_scores_fail():
    def tagged(number):
        return {"tags": ["first" if number < 2 else "rest"]}

    expected = goldframe.from_bench(text_run("a.json", [1] * 4, tagged))
    checked = goldframe.check(expected, text_run("b.json", [0, 1, 1, 1], tagged))
    assert [(row.slice, row.regressed) for row in checked.slices] == [("first", True), ("rest", False)]
    assert (checked.headline, len(checked.violations)) == ("1 score in 1 case fell short of the expected.", 2)


def test_a_damaged_baseline_key_is_refused(cli):
    goldframe.from_bench(text_run("a.json", [1]), "g.json")
    document = read_json("g.json")
    document["baseline"]["cases"] = ["abc,not a number"]
    ran = cli("check", write_json("g.json", document), "a.json")
    assert (ran.code, "the key 'baseline' is damaged" in ran.err) == (2, True)
