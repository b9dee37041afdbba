from pathlib import Path

import pytest

from support import DATA, write_json

FOX = {"prompt": "a fox"}


def found(cli, document):
    ran = cli("dataset validate --json", write_json("d.json", document))
    findings = [(each["severity"], each["rule"], each["location"]) for each in ran.json["findings"]]
    assert ran.code == any(severity == "error" for severity, *_ in findings) == (not ran.json["valid"])
    return findings


def test_a_clean_file(cli):
    cli("dataset from-bench -o golden.json", DATA / "reports/baseline.json")
    assert cli("dataset validate golden.json --strict").out == "Valid -- 12 items, no issues found.\n"


@pytest.mark.parametrize(
    ("item", "severity", "rule"),
    [
        ({"prompt": ""}, "error", "required"),
        ({"prompt": " \n"}, "error", "required"),
        ({"prompt": None}, "error", "required"),
        ({"metadata": {}}, "error", "required"),
        ({"prompt": 42}, "error", "field-type"),
        ({"prompt": "p", "metadata": "x"}, "error", "field-type"),
        ({"prompt": "p", "image_url": "a.jpg"}, "error", "wrong-field"),
        ({"prompt": "p", "expected": {"overall": float("nan")}}, "error", "score-type"),
        ({"prompt": "p", "expected": {"overall": True}}, "error", "score-type"),
        ({"prompt": "p", "expected": {"overall": "high"}}, "error", "score-type"),
        ({"prompt": "p", "expected": {"overall": 5.01}}, "error", "score-range"),
        ({"prompt": "p", "expected": {"": 4}}, "error", "dimension"),
        ({"prompt": "p", "expected": [4]}, "error", "expected-shape"),
        ({"prompt": "p", "expcted": {"overall": 4}}, "warning", "misspelt-key"),
        ({"prompt": "p", "Expected": {"overall": 4}}, "warning", "misspelt-key"),
        ({"prompt": "p", "expected": {"visual_qualty": 4}}, "warning", "misspelt-dimension"),
        (FOX, "warning", "duplicate-input"),
    ],
)
def test_each_fault_of_an_item_is_placed_counting_from_one(cli, item, severity, rule):
    assert found(cli, {"items": [FOX, item]}) == [(severity, rule, "d.json, item 2")]


@pytest.mark.parametrize(
    ("document", "finding"),
    [
        ({"items": []}, ("warning", "empty", "d.json")),
        ({"type": "vidoe", "items": [FOX]}, ("error", "unknown-type", "d.json")),
        ({"type": "text2img", "pipeline": "img2img", "items": [FOX]}, ("error", "type-conflict", "d.json")),
        ({"prompts": "cat"}, ("error", "shape", "d.json")),
        ({"items": [FOX], "prompts": ["other"]}, ("warning", "ignored-list", "d.json")),
        ({"inputs": [{"image_url": "a.jpg"}]}, ("error", "required", "d.json, item 1")),
        ([{"query": "q", "response": "r", "contexts": []}], ("error", "required", "d.json, item 1")),
        (
            {"items": [{"input": "i", "output": "o", "expected": {"bleu": 2}}]},
            ("error", "score-range", "d.json, item 1"),
        ),
        ({"scale": [0, 1], "items": [{**FOX, "expected": {"lpips": 4}}]}, ("error", "score-range", "d.json, item 1")),
        ([{"prompt": p, "item_id": "x"} for p in "ab"], ("error", "duplicate-id", "d.json, item 2")),
        ([{"prompt": p, "item_id": "item-001"} for p in "ab"], ("error", "duplicate-id", "d.json, item 2")),
    ],
)
def test_each_fault_of_a_dataset(cli, document, finding):
    assert found(cli, document) == [finding]


@pytest.mark.parametrize(
    "document",
    [
        {"items": ["a", {"prompt": "b", "metadata": None, "notes": "mine"}]},
        {"prompts": [{**FOX, "expected": {"overall": "4.5", "style": 0, "rouge1": 5, "rouge2": 5}}]},
        [{**FOX, "item_id": "day"}, {**FOX, "item_id": "night"}],
        {"inputs": [{"image_url": "a.jpg", "prompt": "add steam"}]},
    ],
)
def test_what_is_no_fault(cli, document):
    assert found(cli, document) == []


def test_repeated_keys_are_found_at_any_depth(cli):
    Path("d.json").write_text('{"items": ["lost"], "items": [{"prompt": "a: b", "expected": {"q": 1, "q" : 2}}]}')
    ran = cli("dataset validate d.json --json")
    assert [(each["rule"], each["location"]) for each in ran.json["findings"]] == [
        ("duplicate-key", "d.json"),
        ("duplicate-key", "d.json, item 1"),
    ]
    assert cli("dataset stats d.json").code == 2


def test_warnings_fail_only_when_strict(cli):
    write_json("d.json", ["a", "a"])
    assert (cli("dataset validate d.json").code, cli("dataset validate d.json --strict").code) == (0, 1)


def test_every_source_is_checked_and_a_report_is_no_dataset(cli):
    write_json("a.json", [""] * 11)
    ran = cli("dataset validate a.json", DATA / "reports/baseline.json")
    assert ran.code == 1
    assert ran.out.index("item 2:") < ran.out.index("item 10:")
    assert "not a dataset" in ran.out
    assert ran.out.endswith("Invalid -- 23 items, 12 errors.\n")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "the file is empty"),
        (b'["caf\xe9"]', "not UTF-8"),
        ('["a"]'.encode("utf-16"), "--encoding"),
        (b'{"items": [\n"a",\n]}', "invalid JSON: a trailing comma"),
        (b'{"items": [\n"a",', "cut short"),
        (b'```json\n["a"]\n```', "Markdown fence"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b'[\n<<<<<<< ours\n"a"\n=======\n"b"\n>>>>>>> theirs\n]', "line 2: there are merge-conflict markers"),
        (b"[" * 100_000 + b"]" * 100_000, "nested"),
    ],
    ids=range(9),
)
def test_what_is_not_data_is_named_on_stderr(cli, content, cause):
    Path("d.json").write_bytes(content)
    ran = cli("dataset validate d.json")
    assert (ran.code, ran.out) == (2, "")
    assert cause in ran.err


def test_another_encoding_is_named_not_guessed(cli):
    Path("d.json").write_bytes('["café"]'.encode("utf-16"))
    assert "café" in cli("dataset show d.json --encoding utf-16").out


def test_a_broken_file_does_not_hide_the_faults_of_the_others(cli):
    Path("broken.json").write_text("[oops")
    ran = cli("dataset validate broken.json --json", write_json("d.json", [""]))
    assert (ran.code, {each["rule"] for each in ran.json["findings"]}) == (1, {"unreadable", "required"})
