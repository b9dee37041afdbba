import json
from pathlib import Path

import pytest

import goldframe
from goldframe import SourceError
from operations.convert.reading import cases_of, lines, saved


def test_a_line_separator_inside_a_string_ends_no_record():
    assert cases_of(saved("a.jsonl", lines({"input": "a\u2028b\x85c"})), "text") == ["a\u2028b\x85c"]


@pytest.mark.parametrize("order", [list, reversed])
def test_a_type_or_a_column_that_shows_late_is_read(order):
    rows = [{"input": f"q{n} " + "x" * 3000, "d": None} for n in range(500)] + [{"input": "z", "d": "x", "answer": 1}]
    rows = list(order(rows))
    found = cases_of(saved("a.jsonl", lines(*rows)), "metadata", "ground_truth")
    assert found == [({"d": row["d"]}, row.get("answer")) for row in rows]


def test_half_an_emoji_becomes_a_replacement_character_with_one_warning(cli):
    ran = cli("sql --json", "select text from cases", saved("a.jsonl", '{"input": "cut \\ud83d"}\n'))
    assert ran.json == [{"text": "cut \ufffd"}]
    assert ran.err.count("U+FFFD") == 1


def test_scores_may_be_text_and_nan_is_unscored():
    source = saved("a.jsonl", '{"input": "a", "s": "4.5"}\n{"input": "b", "s": NaN}\n')
    results = goldframe.load(source, map=["score.quality=s"]).results
    assert results.select("status", "overall").rows() == [("success", 4.5), ("unscored", None)]


def test_evaly_items_as_lines_keep_their_expected_scores():
    source = saved("a.jsonl", lines({"prompt": "a", "expected": {"overall": "4"}}, {"prompt": "b", "expected": "B"}))
    assert cases_of(source, "expected", "ground_truth") == [({"overall": 4}, None), (None, "B")]


def test_a_broken_line_stops_the_read_or_is_set_aside(cli):
    source = saved("a.jsonl", '{"input": "a"}\n{oops\n\n{"input": "c"}\n')
    ran = cli("convert a.jsonl -o b.csv")
    assert (ran.code, Path("b.csv").exists()) == (2, False)
    assert "a.jsonl, line 2" in ran.err
    assert cases_of(source, "text", rejects="rejects.jsonl") == ["a", "c"]
    assert json.loads(Path("rejects.jsonl").read_text())["record"] == "{oops"


def test_an_empty_input_is_named_and_the_rest_still_checked(cli):
    saved("a.jsonl", lines({"input": "a"}, {"input": ""}, {"input": "a"}))
    ran = cli("dataset validate a.jsonl --json")
    assert ran.code == 1
    assert [(found["rule"], found["location"][-1]) for found in ran.json["findings"]] == [
        ("required", "2"),
        ("duplicate-input", "3"),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", "", "empty"),
        ("a.jsonl", "version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("a.jsonl", '```json\n{"input": "a"}\n```\n', "Markdown fence"),
        ("a.jsonl", '{"input": "a"}\n<<<<<<< HEAD\n{"input": "b"}\n=======\n>>>>>>> new\n', "line 2: there are merge"),
        ("a.jsonl", '{"input": "a",}\n', "trailing comma"),
        ("a.jsonl", '{"input": "a"}\n[1]\n', "line 2: expected object, got array"),
        ("a.jsonl", '{"input": "a"}\n{"input": "b", "input": "c"}\n', "line 2: the key 'input' is repeated"),
        ("a.jsonl", '{"input": "a"}\n{"answer": "b"}\n', "line 2: 'input' is empty or missing"),
        ("a.json", '[{"question": "a"},]', "trailing comma"),
        ("a.json", '[{"question": "a"}, 3]', "item 2: expected object"),
        ("a.json", '{"x": {"question": "a"}, "x": {"question": "b"}}', "the id 'x' is already used"),
        ("a.txt", "\n\n", "empty"),
        ("a.jsonl.gz", b"\x1f\x8b\x08\x00", "cut short"),
    ],
)
def test_a_fault_is_named(name, content, message):
    with pytest.raises(SourceError) as raised:
        goldframe.load(saved(name, content))
    assert message in raised.value.message


def test_text_has_one_prompt_a_line():
    source = saved("a.txt", "\ufeff[draft] a fox, asleep \r\n\r\n提灯\u2028lit\r\n")
    assert cases_of(source, "text") == ["[draft] a fox, asleep", "提灯\u2028lit"]
