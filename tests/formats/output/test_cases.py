import json
from pathlib import Path

import pytest

import goldframe
from goldframe.io import yamltext
from operations.running.output_server import server_fixture  # noqa: F401
from output_project import BLOG, DATASETS, write_cases
from support import write_json

JUDGED = """
input: {topic: tides, zip: '08540'}
ground_truth: {min: 1, evals: {length: {min: 2}}}
tags: [sea]
owner: docs
last_output: {output: null, executionTimeMs: 950, date: '2026-06-09T10:13:20.000Z'}
last_eval:
  output: {evaluators: [{name: length, verdict: partial, value: 0.5, reasoning: short}, {name: tone, verdict: pass}]}
  date: '2026-06-09T10:14:00.000Z'
"""
SCHEMA = {"type": "object", "required": ["topic"], "properties": {"topic": {"type": "string"}}}


@pytest.mark.parametrize("text", ["name: a" + JUDGED, "a:" + JUDGED.replace("\n", "\n  ")], ids=["single", "keyed"])
def test_both_shapes_give_the_same_rows(text):
    write_cases(one=text, two="key: {name: b, input: {}}")
    tables = goldframe.load(DATASETS)
    assert tables.sources["name", "format", "type"].rows() == [("blog", "output", "workflow")]
    assert tables.cases["case_id", "input", "ground_truth", "tags", "extra"].rows() == [
        ("a", '{"topic":"tides","zip":"08540"}', '{"min":1,"evals":{"length":{"min":2}}}', ["sea"], '{"owner":"docs"}'),
        ("b", "{}", None, None, None),
    ]
    assert tables.results["case_id", "status", "output", "latency_ms"].rows() == [("a", "success", "null", 950)]
    assert tables.scores["dimension", "score", "verdict", "reason"].rows() == [
        ("length", 0.5, "partial", "short"),
        ("tone", None, "pass", None),
    ]


def test_every_sample_loads_and_is_valid(shared):
    paths = sorted((shared / "samples" / "output").glob("*/*.yml"))
    outcome = goldframe.validate(paths)
    assert (len(paths), outcome.items, outcome.findings) == (11, 14, [])


@pytest.mark.parametrize(
    ("text", "rule", "message"),
    [
        ("a: {inptu: {}}", "required", "Is `inptu` meant?"),
        ("a: {input: [1]}", "field-type", "`input` is [1], and must be a mapping"),
        ("a: 3", "shape", "Every top-level key is a case"),
        ("input: {topic: x}", "unreadable", "the case has no name"),
        ("- input: {}", "unreadable", "the file holds [{"),
        ("# later", "unreadable", "only comments"),
        ("a: {input: {}, ground_truth: {evals: [x]}}", "evals-shape", "must map evaluators' names"),
        ("a: {input: {}, ground_truth: {evals: {e: null}}}", "evals-shape", "`ground_truth.evals.e` is null"),
        ("a: {input: {}, ground_truth: }", "field-type", "`ground_truth` is empty"),
        ("a: {input: {}, groundTruth: {}}", "misspelt-key", "Did you mean `ground_truth`?"),
        ("a: {input: {}, last_output: {output: 1}}", "required", "`last_output.date` must be text"),
        ("a: {input: {}, last_output: {output: 1, date: 2026-06-09}}", "unquoted-date", "without quotes"),
        ("a: {input: {}, last_output: {output: 1, date: x, inputHash: ab}}", "stale-output", "`input` changed"),
        ("name: a" + JUDGED.replace("10:14", "10:12"), "stale-eval", "older than `last_output`"),
        ("good: {input: {}}", "duplicate-id", "already used"),
    ],
)
def test_validate_names_each_fault(cli, text, rule, message):
    write_cases(fine="good: {input: {n: 1}}", other=text)
    ran = cli("dataset validate --strict --json", DATASETS)
    [finding] = ran.json["findings"]
    assert (ran.code, finding["rule"]) == (1, rule)
    assert message in finding["message"]
    assert "other.yml" in json.dumps(finding)


def _schema_faults(cli, *options):
    write_cases(cases="a: {input: {topic: tides}}\nb: {input: {topic: 7}}\nc: {input: {}}")
    return [
        (finding["location"][-1], finding["message"])
        for finding in cli("dataset validate --json", DATASETS, *options).json["findings"]
    ]


FAULTS = [("b", "input.topic: 7 is not of type 'string'."), ("c", "input: 'topic' is a required property.")]


def test_inputs_are_checked_against_the_schema_beside_them_or_a_named_one(cli):
    assert _schema_faults(cli) == []
    assert _schema_faults(cli, "--input-schema", write_json("schema.json", SCHEMA)) == FAULTS
    write_json(BLOG / "tests" / "input.schema.json", SCHEMA)
    assert _schema_faults(cli) == FAULTS


def test_the_catalog_is_asked_only_on_request(cli, server):
    server.catalog = [{"name": "blog", "inputSchema": SCHEMA}]
    assert (_schema_faults(cli), server.requests) == ([], [])
    assert _schema_faults(cli, "--catalog-schema") == FAULTS


def test_a_remote_ref_is_never_fetched(cli, server):
    write_cases(cases="a: {input: {}}")
    schema = write_json("schema.json", {"$ref": f"{server.url}/workflow/catalog"})
    ran = cli("dataset validate", DATASETS, "--input-schema", schema)
    assert (ran.code, server.requests) == (2, [])
    assert "is not in this schema" in ran.err


def test_cases_of_other_tools_are_written_keyed_and_come_back(cli):
    Path("qa.jsonl").write_text('{"id": "q1", "input": "2+2?", "expected": "4"}\n')
    assert cli("convert qa.jsonl -o qa.yml --to output").code == 0
    assert yamltext.load(Path("qa.yml").read_text(), "qa") == {
        "q1": {"input": {"input": "2+2?"}, "ground_truth": {"reference_answer": "4"}}
    }
    assert goldframe.load("qa.yml").cases["case_id", "text", "ground_truth"].rows() == [("q1", "2+2?", '"4"')]


def test_a_folder_converts_to_one_file_with_every_field(cli):
    write_cases(one="name: a" + JUDGED)
    assert cli("convert -o all.yml --to output", DATASETS).code == 0
    assert yamltext.load(Path("all.yml").read_text(), "all") == {"a": yamltext.load(JUDGED, "a")}


def test_a_pipeline_in_another_folder_finds_the_schema_beside_the_cases(cli, monkeypatch):
    write_cases(cases="b: {input: {topic: 7}}")
    write_json(BLOG / "tests" / "input.schema.json", SCHEMA)
    Path("checks.yaml").write_text(f"steps:\n  - dataset validate: {{sources: {DATASETS}}}\n")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    (step,) = goldframe.run_pipeline("../checks.yaml").steps
    assert [finding.message for finding in step.outcome.findings] == [FAULTS[0][1]]
