import json
from pathlib import Path

import goldframe
from faults.planted import SAID
from operations.snapshot.samples import lines
from support import read_json, report, write_json

CLEAN = "The key is [REDACTED]"


def test_a_datasets_stored_output_is_redacted_in_its_copy_and_what_a_person_wrote_is_not():
    row = {"input": SAID, "expected_output": {"password": "hunter2"}, "note": SAID, "output": {"password": "x"}}
    goldframe.convert(lines("a.jsonl", [row]), "b.jsonl")
    assert json.loads(Path("b.jsonl").read_text()) == row | {"output": {"password": "[REDACTED]"}}


def test_a_datasets_error_that_is_an_object_is_redacted_in_its_copy():
    rows = [{"input": "q", "output": "a"}, {"input": "r", "output": None, "error": {"message": SAID, "password": 1234}}]
    goldframe.convert(lines("a.jsonl", rows), "b.jsonl")
    written = json.loads(Path("b.jsonl").read_text().splitlines()[1])
    assert written["error"] == {"message": CLEAN, "password": "[REDACTED]"}


def test_a_report_keeps_its_prompts_and_the_scores_of_a_dimension_named_after_secrets():
    document = read_json(report("run.json", {"m": {SAID: {"no_secret": 4}}}))
    document["items"][0]["results"]["m"]["scores"]["no_secret"]["explanation"] = SAID + "."
    tables = goldframe.load(write_json("run.json", document))
    assert (tables.cases["text"].item(), tables.scores.select("score", "reason").row(0)) == (SAID, (4, CLEAN + "."))
    assert goldframe.from_bench("run.json").tables.cases["text"].item() == SAID
    assert goldframe.from_bench("run.json").tables.expected["score"].to_list() == [4, 4]


def test_the_errors_of_a_table_of_results_are_redacted():
    Path("run.csv").write_text(f"input,model,output,error,score\nq,m,,{SAID},\n")
    tables = goldframe.load("run.csv", map=["model=model", "score.q=score"])
    assert tables.results.select("status", "error").rows() == [("failed", CLEAN)]
    assert SAID not in tables.cases.write_ndjson()
