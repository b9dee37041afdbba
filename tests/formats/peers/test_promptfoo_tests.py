import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import goldframe
from formats.runs.builders import TOOL_FILES, table, write_lines
from goldframe.errors import OutputError, SourceError
from goldframe.formats.peers.promptfoo_templates import escape, rendered
from support import write_json


def converted(source, **options):
    goldframe.convert(source, "tests.json", to="promptfoo", **options)
    return json.loads(Path("tests.json").read_text())


def test_each_setting_of_a_scenario_meets_each_of_its_tests(cli):
    path = TOOL_FILES / "pf_scenarios.yaml"
    assert [tuple(input.values()) for (input,) in table(path, "cases", "input")] == [
        ("Latin", "sun"),
        *((tongue, word) for tongue in ("Welsh", "Basque") for word in ("bread", "river")),
    ]
    assert cli("dataset validate", path).code == 0


def test_a_config_may_hold_scenarios_alone_but_not_refer_to_them():
    config = {"prompts": ["{{a}}"], "scenarios": [{"config": [{"vars": {"a": 1}}, {"vars": {"a": 2}}]}]}
    assert table(write_json("config.json", config), "cases", "input") == [({"a": 1},), ({"a": 2},)]
    with pytest.raises(SourceError, match=r"file://more\.yaml"):
        goldframe.load(write_json("config.json", config | {"scenarios": ["file://more.yaml"]}))


@pytest.mark.parametrize("name", ["pf_array_vars.yaml", "pf_scenarios.yaml"])
def test_expanded_tests_are_written_back_once(name):
    goldframe.convert(TOOL_FILES / name, "again.yaml")
    assert table("again.yaml", "cases", "case_id") == table(TOOL_FILES / name, "cases", "case_id")


def test_lists_of_texts_are_expanded_unless_the_test_says_not_to():
    assert len(table(TOOL_FILES / "pf_array_vars.yaml", "cases", "input")) == 6
    tests = [{"vars": {"a": ["x", "y"]}, "options": {"disableVarExpansion": True}}, {"vars": {"a": [1, 2]}}]
    assert table(write_json("a.json", tests), "cases", "input") == [({"a": ["x", "y"]},), ({"a": [1, 2]},)]


def test_lists_that_make_too_many_tests_are_refused():
    with pytest.raises(SourceError, match="1,000,000,000 tests"):
        goldframe.load(write_json("a.json", [{"vars": dict.fromkeys("abcdefghi", tuple("0123456789"))}]))


def test_a_reference_that_names_a_variable_is_that_variable():
    assert table(TOOL_FILES / "pf_template_equals.yaml", "cases", "ground_truth") == [("Lima",), ("Accra",)]


@pytest.mark.parametrize("value", ["{{ city | upper }}", "{{ other }}", "file://answer.txt", ["Lima", "Oslo"]])
def test_an_equals_that_is_no_plain_answer_stays_an_assertion(value):
    assertions = [{"type": "equals", "value": value}]
    source = write_json("a.json", [{"vars": {"city": "Lima"}, "assert": assertions}])
    assert table(source, "cases", "ground_truth") == [(assertions,)]


def test_a_sheets_scripts_and_files_stay_what_they_were(caplog):
    assert converted(TOOL_FILES / "promptfoo_sheet.csv")[4]["assert"] == [
        {"type": "javascript", "value": "file://chk.js"}
    ]
    Path("a.csv").write_text("q,__expected\nfile://q.txt,similar: Lima\n")
    (test,) = converted("a.csv", force=True)
    assert test == {"vars": {"q": "file://q.txt"}, "assert": [{"type": "similar", "value": "Lima", "threshold": 0.8}]}
    assert "some values of 'q' name a file" in caplog.text


@pytest.mark.parametrize("kind", ["agent-rubric", "some-later-check"])
def test_assertions_of_any_type_come_back_from_a_table(kind):
    Path("a.yaml").write_text((TOOL_FILES / "promptfoo_agent_rubric.yaml").read_text().replace("agent-rubric", kind))
    goldframe.convert("a.yaml", "a.jsonl", to="jsonl")
    assert [assertion["type"] for assertion in converted("a.jsonl")[0]["assert"]] == [kind, "contains"]


def test_an_answer_that_only_looks_like_assertions_is_expected_whole():
    entities = [{"type": "person", "value": "Ada"}]
    (test,) = converted(write_lines("a.jsonl", [{"question": "Who?", "answer": entities}]))
    assert test["assert"] == [{"type": "equals", "value": entities}]


def test_any_of_several_targets_passes_and_a_template_in_an_input_stays_text():
    source = TOOL_FILES / "inspect_any_of_targets.jsonl"
    capital, greeting = converted(source)
    options = [{"type": "equals", "value": "Paris"}, {"type": "equals", "value": "paris"}]
    assert capital["assert"] == [{"type": "assert-set", "threshold": 0.2, "assert": options}]
    assert greeting["vars"] == {"input": 'Hello {{ "{" }}{name}}, welcome'}
    columns = "case_id", "text", "ground_truth"
    assert table("tests.json", "cases", *columns) == table(source, "cases", *columns)


def test_a_list_that_pydantic_evals_expects_whole_is_no_choice():
    source = write_json("a.json", {"cases": [{"inputs": "Colours?", "expected_output": ["red", "blue"]}]})
    assert converted(source, allow_loss=True)[0]["assert"] == [{"type": "equals", "value": ["red", "blue"]}]


@pytest.mark.parametrize(
    ("fields", "loss"),
    [
        ({"origin": "file://secret.txt"}, "metadata"),
        ({"output": "file://secret.txt"}, "outputs"),
        ({"answer": {"$ref": "file://secret.txt"}}, "ground truth"),
        ({"question": {"pages": ["file://{{ secret }}"]}}, "structured inputs"),
    ],
)
def test_what_promptfoo_would_load_and_cannot_be_escaped_is_a_loss(fields, loss):
    source = write_lines("a.jsonl", [{"question": "Why?", "answer": "So."} | fields])
    with pytest.raises(OutputError, match=loss):
        converted(source)
    assert '"file://' not in json.dumps(converted(source, allow_loss=True)).replace('\\"', "'")


def test_assertions_are_no_expected_output_for_pydantic_evals():
    with pytest.raises(OutputError, match="ground truth"):
        goldframe.convert(TOOL_FILES / "promptfoo_agent_rubric.yaml", "b.yaml", to="pydantic-evals")


@given(
    st.lists(st.sampled_from(["{", "}", "%", "#", "file", "://", "package:", '"', " ", "a", "{{ a }}"])).map("".join)
)
def test_any_text_is_rendered_from_its_escape(text):
    assert rendered(escape(text), {"a": "filled"}) == text
