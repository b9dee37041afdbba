from pathlib import Path

import pytest
import yaml

import goldframe
from formats.runs.builders import promptfoo_file, promptfoo_row, table, write_lines
from support import write_json


def results(*rows):
    return write_json("out.json", promptfoo_file(list(rows)))


@pytest.mark.parametrize("shape", ["v3", "v2", "lines", "yaml"])
def test_every_layout_gives_the_same_rows_in_the_order_of_the_tests(shape):
    rows = [promptfoo_row(1, "Chad?", 0.25, namedScores={"tone": 7}), promptfoo_row(0, "Peru?")]
    Path("out.yaml").write_text(yaml.safe_dump(promptfoo_file(rows)))
    path = {
        "v3": results(*rows),
        "v2": write_json("v2.json", {"version": 2, "results": rows, "stats": {"successes": 1}, "table": {}}),
        "lines": write_lines("out.jsonl", rows),
        "yaml": "out.yaml",
    }[shape]
    truth = [{"type": "contains", "value": "Lima"}]
    assert table(path, "cases", "text", "ground_truth") == [("Peru?", truth), ("Chad?", truth)]
    assert table(path, "results", "model", "output", "overall") == [("echo", "Lima", 1.0), ("echo", "Lima", 0.25)]
    assert table(path, "scores", "dimension", "score", "verdict") == [
        ("success", 1.0, "pass"),
        ("success", 0.0, "fail"),
        ("tone", 7.0, None),
    ]


def test_version_one_names_no_provider():
    rows = [
        {"prompt": {"display": template}, "vars": {"q": "Peru?"}, "response": {"output": "Lima"}, "success": True}
        for template in ("Ask {{q}}", "Shout {{q}}")
    ]
    path = write_json("v1.json", {"version": 1, "results": rows, "stats": {"successes": 2}})
    assert table(path, "results", "model", "attempt", "overall") == [("Ask {{q}}", 1, 1.0), ("Shout {{q}}", 1, 1.0)]


def test_another_template_or_configuration_is_another_model_and_a_repeat_is_an_attempt():
    path = results(
        promptfoo_row(0, "Peru?", template="A"),
        promptfoo_row(0, "Peru?", template="A", column=1),
        promptfoo_row(0, "Peru?", template="B", column=2),
        promptfoo_row(1, "Peru?", template="A"),
    )
    assert len(table(path, "cases", "case_id")) == 1
    assert table(path, "results", "model", "attempt") == [
        ("echo | A", 1),
        ("echo | A#2", 1),
        ("echo | B", 1),
        ("echo | A", 2),
    ]


def test_long_templates_that_start_alike_get_short_distinct_names():
    start = "You are a careful assistant.\n" * 9
    path = results(*(promptfoo_row(0, "Peru?", template=start + end, column=n) for n, end in enumerate("ab")))
    first, second = goldframe.load(path).header.models
    assert first.startswith("echo | You are a careful assistant. You")
    assert len(first) == len(second) < 70
    assert first != second


def test_tests_that_differ_only_in_their_assertions_are_two_cases():
    other = {"vars": {"question": "Peru?"}, "assert": [{"type": "is-json"}]}
    first, second = table(
        results(promptfoo_row(0, "Peru?"), promptfoo_row(1, "Peru?", testCase=other)), "cases", "case_id"
    )
    assert second == (f"{first[0]}#2",)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"error": "Expected Lima", "failureReason": 1}, ("success", None, 0.0)),
        ({"error": "Expected Lima"}, ("success", None, 0.0)),
        ({"error": "Expected Lima", "gradingResult": None}, ("success", None, 0.0)),
        ({"error": "429", "failureReason": 2}, ("failed", "429", None)),
        ({"error": "429", "gradingResult": None, "response": {"error": "429"}}, ("failed", "429", None)),
    ],
)
def test_a_failed_assertion_is_a_zero_and_a_failed_call_is_no_score(fields, expected):
    path = results(promptfoo_row(0, "Peru?", 0, **fields))
    assert table(path, "results", "status", "error", "overall") == [expected]
    assert table(path, "scores", "score") == [expected[2:]]


def test_the_key_in_a_providers_configuration_reaches_no_table():
    file = promptfoo_file([promptfoo_row(0, "Peru?")])
    file["config"]["providers"] = [{"id": "echo", "config": {"apiKey": "hunter2"}}]
    tables = goldframe.load(write_json("out.json", file))
    assert tables.header.description == "Capitals"
    assert "hunter2" not in repr([frame.rows() for frame in (tables.sources, tables.cases, tables.results)])


def test_a_test_has_the_same_id_and_answer_in_its_results():
    tests = [
        {"vars": {"question": "Peru?", "tone": "dry"}, "assert": [{"type": "equals", "value": "Lima"}]},
        {"vars": {"question": "Chad?"}, "assert": [{"type": "is-json"}], "metadata": {"case_id": "chad", "level": 2}},
    ]
    path = results(*(promptfoo_row(index, "", testCase=test) for index, test in enumerate(tests)))
    columns = "case_id", "input", "ground_truth"
    assert table(path, "cases", *columns) == table(write_json("tests.json", tests), "cases", *columns)
    assert table(path, "cases", "name", "metadata") == [(None, None), ("chad", {"level": 2})]


def test_the_tests_that_a_list_variable_expands_to_do_not_share_its_id():
    tests = [{"vars": {"country": country}, "metadata": {"case_id": "capitals"}} for country in ("Peru", "Chad")]
    path = results(*(promptfoo_row(index, "", testCase=test) for index, test in enumerate(tests)))
    assert table(path, "cases", "name", "text") == [(None, "Peru"), (None, "Chad")]


@pytest.mark.parametrize(("is_exact", "success"), [(True, None), (False, 0.0)])
def test_a_judges_error_is_unscored_and_fails_no_test_by_itself(is_exact, success):
    parts = [
        {"pass": False, "reason": "No JSON", "assertion": {"metric": "tone"}, "metadata": {"graderError": True}},
        {"pass": is_exact, "assertion": {"metric": "exact"}},
    ]
    grading = {"pass": False, "componentResults": parts}
    path = results(promptfoo_row(0, "Peru?", 0, gradingResult=grading, namedScores={"tone": 0, "exact": is_exact}))
    assert table(path, "scores", "dimension", "score") == [("success", success), ("tone", None), ("exact", is_exact)]
    assert table(path, "results", "overall") == [(None,)]


def test_a_metric_named_success_does_not_hide_the_verdict_and_a_derived_one_is_named():
    file = promptfoo_file([promptfoo_row(0, "Peru?", 0, namedScores={"success": 0.9})])
    file["results"]["prompts"] = [{"metrics": {"namedScores": {"success": 0.9, "f1": 0.2}}}]
    path = write_json("out.json", file)
    assert table(path, "scores", "dimension", "score") == [("success", 0.0), ("success#2", 0.9)]
    assert [each.split()[0] for each in goldframe.load(path).header.extra["unread_scores"]] == ["f1"]
