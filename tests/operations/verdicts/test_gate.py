import json
from pathlib import Path

import pytest

import goldframe
from formats.runs.builders import inspect_header, inspect_sample, lm_eval_row, write_lines
from operations.verdicts.synthetic import text_run
from support import report, write_json


def test_every_model_is_held_to_every_limit(cli):
    report(
        "r.json",
        {"good": {"a": {"q": 4, "r": 5}, "b": {"q": 4, "r": 4}}, "bad": {"a": {"q": 4, "r": 4}, "b": {"q": 2, "r": 4}}},
    )
    ran = cli("gate --report r.json --threshold 3.5 --dimension-threshold q:4 --json --junit r.xml")
    assert (ran.code, ran.json["passed"], ran.json["verdict"]) == (1, False, "regressed")
    assert [(row["model"], row["dimension"], row["value"], row["passed"]) for row in ran.json["checks"]] == [
        ("good", "overall", 4.25, True),
        ("good", "q", 4, True),
        ("bad", "overall", 3.5, True),
        ("bad", "q", 3, False),
    ]
    assert "at least 4, Verdict: too low</failure>" in Path("r.xml").read_text(encoding="utf-8")
    assert cli("gate --report r.json --dimension-threshold q:4 --model good").code == 0


def test_where_evalys_summary_has_another_overall_a_note_says_so(shared):
    gated = goldframe.gate(shared / "samples/evaly/t2i-3x12.json", threshold=1)
    assert [check.value for check in gated.checks] == [3.56, 4.01, 4.3]
    assert [note.split()[-1] for note in gated.notes()] == ["3.55.", "4.02."]


def test_cost_is_a_total_and_latency_a_mean():
    run = text_run("r.json", [[1, 1]] * 5, spent=(0.25, 300))
    assert goldframe.gate(run, max=["cost_usd:2.50", "latency_ms:300"]).passed
    assert goldframe.gate(run, max="cost_usd:2.49").headline.startswith("The cost_usd of m is 2.5, above 2.49")


@pytest.mark.parametrize("lost", [None, {"correct": None, "other": 1}, [1, None]])
def test_a_mean_of_the_survivors_is_not_a_pass(lost):
    run = text_run("r.json", [1] * 9 + [lost])
    assert goldframe.gate(run, metric_threshold="correct:0.9").verdict == "incomplete"
    assert goldframe.gate(run, metric_threshold="correct:0.9", max_missing=0.1).passed


def test_a_run_with_no_score_never_passes():
    assert goldframe.gate(text_run("r.json", [None] * 3), threshold=0, allow_missing=True).verdict == "incomplete"


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("", "No limit was given"),
        ("--threshold nan", "--threshold"),
        ("--dimension-threshold corect:1", "Did you mean 'correct'?"),
        ("--dimension-threshold correct", "not a name and a number"),
        ("--metric-threshold toxic:0.1", "--max toxic:0.1"),
        ("--max cost_usd:1", "has no 'cost_usd'"),
    ],
)
def test_a_mistake_is_named(cli, options, complaint):
    ran = cli(f"gate {options} --report", text_run("r.json", [{"correct": 1, "toxic": 0}], lower_is_better=["toxic"]))
    assert (ran.code, complaint in ran.err) == (2, True)


def test_a_run_that_stopped_early_is_incomplete_beside_another_too():
    runs = [report(name, {"m": {"a": {"q": 4}}}) for name in ("one.json", "two.json")]
    assert goldframe.gate(runs, threshold=3).verdict == "passed"
    for run in runs:
        write_json(run, json.loads(Path(run).read_text(encoding="utf-8")) | {"stopped_early": {"not_run": ["b"]}})
    assert goldframe.gate(runs, threshold=3).verdict == "incomplete"
    assert goldframe.gate(runs, threshold=3, allow_missing=True).verdict == "passed"


def test_another_tools_run_that_was_cut_short_is_incomplete():
    header = inspect_header() | {"samples": [inspect_sample(1, "Peru?")]}
    assert goldframe.gate(write_json("whole.json", header), threshold=1).verdict == "passed"
    cancelled = write_json("cancelled.json", header | {"status": "cancelled"})
    assert goldframe.gate(cancelled, threshold=1).verdict == "incomplete"
    assert goldframe.gate(cancelled, threshold=1, allow_missing=True).verdict == "passed"
    assert goldframe.gate(goldframe.score(cancelled, score="exact_match"), threshold=0).verdict == "incomplete"

    write_json("m/results_1.json", {"results": {"qa": {}}, "n-samples": {"qa": {"effective": 9}}})
    samples = write_lines("m/samples_qa.jsonl", [lm_eval_row(0, "Peru?", acc=1)])
    assert "1 of the run's 9 documents" in goldframe.gate(samples, threshold=1).headline
