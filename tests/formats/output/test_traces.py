import json
import random
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

import goldframe
from output_project import START, node, trace, write_trace
from support import write_json

PLACES = {"destinations": {"local": "/app/logs/x.json"}}
USAGE = {"usage": {"inputTokens": 120, "outputTokens": 30}}


def result_of(root):
    return goldframe.load(write_trace("wf", root)).results.row(0, named=True)


def test_a_trace_is_a_case_named_by_its_workflow_id_with_one_result():
    write_trace("a_b-1", trace({"topic": "tides"}, output={"n": 1}))
    write_json("logs/pretty.json", trace("text", output=None))
    tables = goldframe.load("logs")
    started = datetime.fromtimestamp(START / 1000, UTC)
    assert tables.cases["case_id", "input"].rows() == [("pretty", '"text"'), ("a_b-1", '{"topic":"tides"}')]
    assert tables.results["model", "status", "output", "started_at", "latency_ms"].rows() == [
        ("blog", "success", "null", started, 950),
        ("blog", "success", '{"n":1}', started, 950),
    ]


@pytest.mark.parametrize(
    "wrapped",
    [
        {"output": {"n": 1}, "trace": PLACES},
        {"output": {"n": 1}, "trace": PLACES, "attributes": [], "aggregations": {}},
        {"__output_workflow_wrapper_version": 1, "output": {"n": 1}, "trace": PLACES},
        {"n": 1},
    ],
)
def test_every_wrapper_is_taken_off(wrapped):
    assert result_of(trace({}, output=wrapped))["output"] == '{"n":1}'


def test_a_result_that_only_looks_like_a_wrapper_is_kept():
    output = {"output": "x", "trace": ["step 1"]}
    assert json.loads(result_of(trace({}, output=output))["output"]) == output


@pytest.mark.parametrize(
    ("attributes", "reply"),
    [
        ({}, {**USAGE, "cost": {"total": 0.5}}),
        ({"cost": {"total": 0.5}}, USAGE),
        ({"llm:usage": {"total": 0.5, "usage": []}}, USAGE),
        (
            {
                "llm:usage": {"total": 0.75},
                "llm:generation:cost": {"total": 0.5},
                "llm:generation:usage": {"input": 120, "output": 30, "total": 150},
            },
            "a stream",
        ),
    ],
)
def test_cost_and_tokens_count_once_in_every_release(attributes, reply):
    request = node("r", "http", attributes={"http:request:cost": {"total": 0.25}})
    step = node("2", "step", request, node("generateText-1", "llm", attributes=attributes, output=reply))
    retried_and_under_a_child_too = [step, step, node("child", "workflow", step)]
    result = result_of(trace({}, *retried_and_under_a_child_too, output=1))
    assert (result["cost_usd"], result["input_tokens"], result["output_tokens"]) == (0.75, 120, 30)


def test_an_unpriced_model_costs_null_not_zero():
    tables = goldframe.load(write_trace("wf", trace({}, node("g", "llm", output=USAGE), output=1)))
    assert tables.results["cost_usd", "input_tokens"].rows() == [(None, 120)]
    assert json.loads(tables.cases["extra"][0])["unpriced_calls"] == 1


def test_runs_with_one_workflow_id_all_load():
    write_trace("wf", trace({"page": 1}, output="<<continued_as_new>>"), second=20)
    write_trace("wf", trace({"page": 2}, output="done"), second=21)
    assert goldframe.load("logs").results["case_id", "output"].rows() == [("wf", None), ("wf#2", '"done"')]


def test_secrets_are_gone_before_sql_sees_them_and_counted_once(cli):
    write_trace("a", trace({"apiKey": "s3cret"}, output={"token": "s3cret"}))
    write_trace("b", trace({}, error={"message": "cannot reach redis://app:s3cret@cache"}))
    query = "select input, output, error, extra from cases join results using (source, case_id)"
    ran = cli("sql --json", query, "logs")
    assert "s3cret" not in ran.out
    assert ran.err.count("Redacted 3 values in logs") == 1
    assert ran.json[0]["extra"]["redacted"] == ["input.apiKey", "output.token"]
    assert cli("sql --json --no-redact", query, "logs").out.count("s3cret") == 3


def test_a_damaged_trace_loads_or_is_named():
    call = node("g", "llm", output=USAGE, attributes={"llm:usage": {"total": 0.5}, "cost": {"total": 1}})
    parts = re.split(r"(?<=:)([^,{}\[]+)", json.dumps(trace({"token": 1}, node("2", "step", call), output=1)))
    odd = ["null", "[]", "{}", '""', "true", "-1", "1e308", "9" * 400, "NaN", '"\\ud83d"', "[" * 5000, ""]
    chance = random.Random(1)
    for number in range(300):
        damaged = parts.copy()
        damaged[chance.randrange(1, len(parts), 2)] = chance.choice(odd)
        write_trace(f"wf{number}", {}).write_text("".join(damaged))
    loaded = goldframe.load("logs", from_="output-trace", rejects="rejects.jsonl").cases.height
    assert 0 < loaded < 300
    assert loaded + len(Path("rejects.jsonl").read_text().splitlines()) == 300


@pytest.mark.parametrize("depth", [150, 800, 5000])
def test_a_deep_trace_is_refused_and_nothing_is_written(cli, depth):
    path = write_trace("wf", trace({"a": "HERE"}, output=1))
    path.write_text(path.read_text().replace('"HERE"', '{"key":' * depth + "1" + "}" * depth))
    ran = cli("workflow dataset generate blog --trace logs")
    assert (bool(ran.code), list(Path().rglob("*.yml"))) == (True, [])
    assert "levels deep" in ran.out + ran.err


def test_every_sample_loads_for_what_it_is(shared):
    results = goldframe.load(shared / "samples" / "output" / "traces_generated").results
    routed = '{"queue":"returns","urgency":2}'
    assert {name: output or error for name, output, error in results["case_id", "output", "error"].rows()} == {
        **dict.fromkeys(("child_workflow", "completed", "completed_wrapped_v0_10"), routed),
        **dict.fromkeys(("retried_step", "scalar_input"), routed),
        "continued_as_new": "the run continued as a new one",
        "failed": "the run failed: CRM refused the request",
        "unfinished": "the run did not finish",
    }
    assert results.filter(case_id="completed")["cost_usd"][0] == pytest.approx(0.002 + 0.000756)
