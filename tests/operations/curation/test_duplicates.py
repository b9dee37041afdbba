import json
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import goldframe
from support import DATA, read_json, write_json

LONG = "A lighthouse on a granite cliff in a snowstorm at dusk, oil painting"


def pairs(twins):
    return [(twin["position"], twin["twin_position"]) for twin in twins]


def test_dedupe_keeps_the_first_and_every_field(cli):
    items = [
        {"prompt": "A  red\nFox", "mine": 1.0},
        {"prompt": " a red fox ", "mine": 1, "tags": ["again"]},
        r"a red\nfox",
        {"prompt": "A RED FOX", "expected": {"q": 1}},
    ]
    write_json("d.json", {"name": "n", "custom": [1], "prompts": items})
    found = cli("dataset dedupe d.json -o out.json --json").json
    assert (pairs(found["dropped"]), pairs(found["conflicts"])) == ([(2, 1)], [(4, 1)])
    assert read_json("out.json") == {"name": "n", "custom": [1], "prompts": [items[0], *items[2:]]}
    assert pairs(cli("dataset dedupe d.json --drop-conflicts --json").json["dropped"]) == [(2, 1), (4, 1)]


@pytest.mark.parametrize("column", ["country", "product_id", "date"])
def test_a_difference_in_any_column_is_a_conflict(column):
    rows = [
        {"id": n, "question": "Capital?", column: value, "created_at": f"2026-0{n}", "tags": [f"t{n}"]}
        for n, value in enumerate(["a", "b", "a"], 1)
    ]
    found = goldframe.dedupe(rows)
    assert [(twin.case_id, twin.twin_case_id) for twin in found.dropped] == [("3", "1")]
    assert [(twin.case_id, twin.twin_case_id) for twin in found.conflicts] == [("2", "1")]
    assert (found.tables.cases["case_id"].to_list(), found.path, list(Path().iterdir())) == (["1", "2"], None, [])


@pytest.mark.parametrize("options", [{}, {"drop_conflicts": True}, {"similarity": 0.9}])
def test_values_that_were_redacted_are_never_taken_for_equal(options):
    rows = [
        {"input": "Which key?", "output": f"sk-proj-{letter * 8}Zq8Lm3Xc7Vb2Nn5Kd9Hs4Jf6Tg1Ry0Wp"} for letter in "ab"
    ]
    rows += [{"input": "Log in with [REDACTED]"}] * 2
    found = goldframe.dedupe(rows, **options)
    assert (found.kept, [twin.position for twin in found.conflicts]) == (4, [2, 4])


def test_near_twins_must_share_the_rest_of_their_input(cli):
    edits = [
        ("a.jpg", LONG),
        ("a.jpg", LONG + "."),
        ("b.jpg", LONG),
        ("a.jpg", "Something else"),
        ("a.jpg", LONG + "."),
    ]
    write_json("d.json", {"inputs": [{"image_url": image, "instruction": text} for image, text in edits]})
    assert pairs(cli("dataset dedupe d.json --json").json["dropped"]) == [(5, 2)]
    assert pairs(cli("dataset dedupe d.json --json --similarity 0.9").json["dropped"]) == [(2, 1), (5, 1)]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=12)
@given(
    st.lists(st.tuples(st.text('ab A"\\.', max_size=6), st.integers(1, 2)), min_size=1, max_size=15),
    st.sampled_from([None, 0.9]),
    st.booleans(),
)
def test_dedupe_is_idempotent(cases, similarity, drop_conflicts):
    write_json("d.json", {"items": [{"prompt": LONG + tail, "expected": {"q": score}} for tail, score in cases]})
    options = {"similarity": similarity, "drop_conflicts": drop_conflicts, "force": True}
    once = goldframe.dedupe("d.json", "once.json", **options)
    assert once.kept + len(once.dropped) == len(cases)
    assert goldframe.dedupe("once.json", "twice.json", **options).dropped == []
    assert Path("once.json").read_bytes() == Path("twice.json").read_bytes()


def test_dedupe_writes_a_spreadsheet_as_it_was(cli):
    Path("d.csv").write_text("Prompt;Answer\nA fox;007\na  fox;007\nA kettle;N/A\n")
    cli("dataset dedupe d.csv -o out.csv")
    assert Path("out.csv").read_text() == "Prompt;Answer\nA fox;007\nA kettle;N/A\n"


@pytest.mark.parametrize(
    "line", ["dedupe d.json -o d.json --force", "dedupe d.json --similarity 90", "overlap d.json e.json"]
)
def test_refusals(cli, line):
    write_json("d.json", ["a", "a"])
    write_json("e.json", [])
    assert cli(f"dataset {line}").code == 2
    assert read_json("d.json") == ["a", "a"]


def test_overlap_finds_leaks_across_formats(cli):
    write_json("test.json", ["What is 2 + 2?", "Unseen", LONG + "!"])
    chat = '{"input": [{"role": "system", "content": "Be brief"}, {"role": "user", "content": "%s"}], "ideal": "x"}\n'
    Path("train.jsonl").write_text(chat % LONG + chat % "what is 2 + 2?")
    ran = cli("dataset overlap test.json train.jsonl --json")
    assert (ran.code, pairs(ran.json["overlaps"])) == (1, [(1, 2), (3, 1)])
    assert pairs(cli("dataset overlap test.json train.jsonl --json --similarity 1").json["overlaps"]) == [(1, 2)]
    assert cli("dataset overlap test.json", write_json("other.json", ["Nothing alike"])).code == 0


def test_twins_with_other_choices_or_contexts_are_other_tests(cli):
    Path("d.csv").write_text("question,A,B,answer,added\nWhich?,x,y,A,May\nWhich?,p,q,A,May\nWhich?,x,y,A,June\n")
    found = cli("dataset dedupe d.csv --json --drop-conflicts").json
    assert (pairs(found["dropped"]), pairs(found["conflicts"])) == ([(3, 1)], [])
    write_json("d.json", [{"query": "q", "response": "r", "contexts": [context]} for context in "aba"])
    assert pairs(cli("dataset dedupe d.json --json").json["dropped"]) == [(3, 1)]


def test_overlap_finds_a_question_among_few_shot_examples(cli):
    write_json("test.json", ["Unseen", "What is 2 + 2?", LONG + "!"])
    turns = [{"role": "user", "content": text} for text in ("What is 2 + 2?", LONG, "And 3 + 3?")]
    Path("train.jsonl").write_text(json.dumps({"input": turns, "ideal": "6"}))
    assert pairs(cli("dataset overlap test.json train.jsonl --json").json["overlaps"]) == [(2, 1), (3, 1)]


def test_twins_in_several_files_are_listed_with_their_files(cli):
    write_json("in/a.json", ["x"])
    write_json("in/b.json", ["y", "x"])
    assert "in/b.json #2" in cli("dataset dedupe in").out


@pytest.mark.parametrize("line", ["dedupe {} -o out", "sample {} -n 3 -o out/", "split {} -o out"])
def test_a_workflow_folder_gives_a_folder_that_can_be_read(cli, line):
    cases = DATA / "blog/src/workflows/blog/tests/datasets"
    shutil.copytree(cases, "cases")
    assert cli(f"dataset {line.format('cases')}").code == 0
    assert cli("dataset diff cases out --json").json == {"added": [], "removed": [], "changed": [], "unchanged": 3}
