import csv
import json
from pathlib import Path

import pytest

import goldframe
from goldframe import SourceError
from operations.convert.reading import cases_of, lines, saved

DATASETS = (
    "promptfoo-tests",
    "deepeval",
    "inspect-samples",
    "pydantic-evals",
    "openai-evals",
    "prompts",
    "scores-tifa",
)


def test_every_real_dataset_loads_and_is_put_back(shared):
    peers = shared / "samples" / "peers"
    with (peers / "SOURCES.tsv").open(encoding="utf-8") as file:
        counts = {row["file"]: int(row["count"]) for row in csv.DictReader(file, delimiter="\t")}
    counts = {name: count for name, count in counts.items() if name.startswith(DATASETS) and "test_run" not in name}
    assert len(counts) >= 18
    for name, count in counts.items():
        original = goldframe.load(peers / name)
        goldframe.convert(peers / name, copy := Path(name).name)
        again = goldframe.load(copy)
        assert (name, original.cases.height) == (name, count)
        assert again.cases.drop("source").equals(original.cases.drop("source")), name
        assert again.header.record == original.header.record


def test_a_promptfoo_sheet_becomes_its_tests():
    header = "body,tone,__expected1,__expected2,__config:__expected2:threshold,__metadata:tags[],__description"
    rows = ['hi,,Note: closed,,,"a\\,b,c",first', 'bye,dry,"not-contains-any: x, ""y, z""",similar(0.7):so long,0.9,,']
    source = saved("a.csv", "\n".join([header, *rows, "ok,,fn:output.length > 1,is-json,,,"]))
    assert cases_of(source, "input", "ground_truth", "metadata", "extra") == [
        ({"body": "hi", "tone": ""}, "Note: closed", {"tags": ["a,b", "c"]}, {"description": "first"}),
        (
            {"body": "bye", "tone": "dry"},
            [
                {"type": "not-contains-any", "value": ["x", "y, z"]},
                {"type": "similar", "value": "so long", "threshold": 0.9},
            ],
            None,
            None,
        ),
        (
            {"body": "ok", "tone": ""},
            [{"type": "javascript", "value": "output.length > 1"}, {"type": "is-json"}],
            None,
            None,
        ),
    ]


def test_a_promptfoo_config_shares_its_default_test():
    config = "prompts: [p.txt]\ndefaultTest: {vars: {a: 1}, assert: [{type: is-json}]}\ntests:\n- vars: {b: no}\n"
    assert cases_of(saved("a.yaml", config), "input", "ground_truth") == [({"a": 1, "b": "no"}, [{"type": "is-json"}])]


@pytest.mark.parametrize(
    "tests", ["file://t.csv", "[file://t.csv]", "[{vars: file://t.csv}]", "[{vars: {a: b}}, file://t.csv]"]
)
def test_a_reference_to_tests_is_named_and_not_followed(tests):
    saved("t.csv", "body\nhello\n")
    with pytest.raises(SourceError, match=r"file://t\.csv|item 2"):
        goldframe.load(saved("a.yaml", f"prompts: [p.txt]\ntests: {tests}\n"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", '[{"input": "q", "expected_output": "a", "context": ["x", "y"], "name": "n", "comments": null}]'),
        ("a.jsonl", lines({"input": "q", "expected_output": "a", "context": "x|y", "name": "n"})),
        ("a.csv", "Input,Expected Output,context,name\nq,a,x|y,n\n"),
    ],
)
def test_deepeval_contexts_are_lists_in_every_syntax(name, content):
    found = cases_of(saved(name, content), "case_id", "input", "ground_truth", "extra")
    assert found == [("n", "q", "a", {"context": ["x", "y"]})]


def test_a_pipe_inside_a_context_survives_or_nothing_is_written(cli):
    saved("a.json", json.dumps([{"input": "q", "expected_output": "a", "context": ["ls | wc"]}]))
    for output in ("b.csv", "b.jsonl", "b.json"):
        goldframe.convert("a.json", output)
        ((metadata, extra),) = cases_of(output, "metadata", "extra")
        assert (metadata or extra) == {"context": ["ls | wc"]}
    assert (cli("convert a.json -o c.csv --to deepeval").code, Path("c.csv").exists()) == (2, False)


def test_inspect_choices_are_part_of_the_input():
    samples = [{"input": "Pick", "choices": choices, "target": "A"} for choices in (["x", "y"], "x, z")]
    assert cases_of(saved("a.jsonl", lines(*samples)), "text", "input") == [
        ("Pick", {"input": "Pick", "choices": ["x", "y"]}),
        ("Pick", {"input": "Pick", "choices": ["x", "z"]}),
    ]


def test_openai_samples_show_the_last_user_message():
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Capital of Peru?"}]
    source = saved("a.jsonl", lines({"input": messages, "ideal": ["Lima"]}))
    assert cases_of(source, "text", "input", "ground_truth") == [("Capital of Peru?", messages, ["Lima"])]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", '{"data": [{"id": "i", "input": {"q": 1}, "expectedOutput": "007", "datasetId": "d"}], "meta": {}}'),
        ("a.csv", 'id,input,expectedOutput,datasetId\ni,"{""q"":1}",007,d\n'),
        ("a.csv", 'id,input,expectedOutput,datasetId\ni,"{""q"":1}","""007""",d\n'),
    ],
)
def test_langfuse_items_are_read(name, content):
    found = cases_of(saved(name, content), "case_id", "input", "ground_truth", "extra")
    assert found == [("i", {"q": 1}, "007", {"datasetId": "d"})]


def test_a_pydantic_dataset_keeps_its_own_evaluators_in_any_format():
    dataset = {"cases": [{"inputs": "a", "evaluators": ["EqualsExpected"]}], "evaluators": [{"IsInstance": "str"}]}
    goldframe.convert(saved("a.yaml", json.dumps(dataset)), "b.json")
    assert json.loads(Path("b.json").read_text()) == dataset
    goldframe.convert("a.yaml", "b.csv")
    assert cases_of("b.csv", "metadata") == [{"evaluators": ["EqualsExpected", {"IsInstance": "str"}]}]


def test_a_list_written_for_promptfoo_stays_one_test():
    goldframe.convert(saved("a.jsonl", lines({"input": ["a", "b"]})), "a.json", to="promptfoo", allow_loss=True)
    (test,) = json.loads(Path("a.json").read_text())
    assert test == {"options": {"disableVarExpansion": True}, "vars": {"input": ["a", "b"]}}
