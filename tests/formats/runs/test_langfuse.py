import csv
import json
import re
from pathlib import Path

import pytest

from formats.runs.builders import langfuse_trace, table, write_lines
from support import write_json

OUTER = {"id": "o1", "type": "SPAN", "startTime": "2026-03-01T10:00:00Z", "endTime": "2026-03-01T10:00:02Z"}
GENERATION = {
    "id": "o2",
    "parentObservationId": "o1",
    "type": "GENERATION",
    "model": "small",
    "input": '[{"role": "user", "content": "Peru, briefly?"}]',
    "output": "It is Lima",
    "usageDetails": {"input": 12, "output": 3},
    "totalCost": 0.002,
}


def download(trace, observations=(OUTER, GENERATION)):
    return write_json("trace.json", {"trace": trace, "observations": list(observations)})


def test_a_downloaded_trace_is_one_case_with_the_usage_of_its_generations():
    path = download(langfuse_trace(tags=["geo"], sessionId="s-1", metadata='{"team": "maps"}'))
    assert table(path, "cases", "case_id", "input", "tags", "metadata") == [
        ("t-1", "Capital of Peru?", ["geo"], {"session_id": "s-1", "team": "maps"})
    ]
    assert table(path, "results", "model", "output", "latency_ms", "cost_usd", "input_tokens", "output_tokens") == [
        ("small", "Lima", 2000.0, 0.002, 12, 3)
    ]


@pytest.mark.parametrize(
    ("written", "value"),
    [('"{\\"a\\": 1}"', '{"a": 1}'), ('{"a": 1}', {"a": 1}), ({"a": 1}, {"a": 1}), ("007", "007"), ("[sic]", "[sic]")],
)
def test_json_inside_a_string_is_decoded_once(written, value):
    assert table(download(langfuse_trace(input=written)), "cases", "input") == [(value,)]


def test_a_trace_without_text_of_its_own_takes_that_of_its_observations():
    path = download(langfuse_trace(input=None, output=None))
    assert table(path, "cases", "text") == [("Peru, briefly?",)]
    assert table(path, "results", "output") == [("It is Lima",)]


def test_scores_of_one_name_are_averaged_and_a_category_is_no_number():
    scores = [
        {"name": "tone", "value": 4, "dataType": "NUMERIC", "comment": "Kind."},
        {"name": "tone", "value": 1, "dataType": "NUMERIC"},
        {"name": "topic", "value": 0, "stringValue": "maps", "dataType": "CATEGORICAL"},
    ]
    path = download(langfuse_trace(scores=scores))
    assert table(path, "scores", "dimension", "score", "reason") == [("tone", 2.5, "Kind."), ("topic", None, "maps")]


def test_a_trace_fails_with_its_outermost_observation():
    path = download(langfuse_trace(), [OUTER | {"level": "ERROR", "statusMessage": "Timed out"}])
    assert table(path, "results", "status", "error") == [("failed", "Timed out")]


def write_csv(path, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(rows[0])
        for row in rows:
            writer.writerow(
                cell if cell is None or isinstance(cell, str) else json.dumps(cell) for cell in row.values()
            )
    return path


@pytest.mark.parametrize(
    "write",
    [
        lambda rows: write_json("traces.json", rows),
        lambda rows: write_json("traces.json", {"data": rows, "meta": {"page": 1}}),
        lambda rows: write_lines("traces.jsonl", rows),
        lambda rows: write_csv("traces.csv", rows),
        lambda rows: write_csv("traces.csv", [{key.upper(): cell for key, cell in row.items()} for row in rows]),
    ],
)
def test_an_export_has_a_column_for_each_score(write):
    path = write(
        [
            langfuse_trace("t-1", {"country": "Peru", "password": "hunter2"}, tags=["geo"], tone=[3, "4"]),
            langfuse_trace("t-2", "Chad?", tags=[], tone=None),
        ]
    )
    assert table(path, "cases", "case_id", "input", "tags") == [
        ("t-1", {"country": "Peru", "password": "[REDACTED]"}, ["geo"]),
        ("t-2", "Chad?", None),
    ]
    assert table(path, "results", "status", "overall") == [("success", 3.5), ("unscored", None)]


def test_a_folder_of_traces_is_one_source():
    for id in ("t-1", "t-2"):
        write_json(f"traces/{id}.json", {"trace": langfuse_trace(id), "observations": []})
    assert table("traces", "cases", "source", "case_id") == [("traces", "t-1"), ("traces", "t-2")]


@pytest.mark.parametrize("write", [write_lines, write_csv])
@pytest.mark.parametrize("more", [{}, {"tags": ["geo"], "environment": "prod"}, {"userId": "u", "country": "PE"}])
def test_an_export_without_its_optional_keys_is_still_traces_and_redacted(write, more):
    trace = langfuse_trace(question="Use sk-" + "a1B2" * 8) | more
    del trace["bookmarked"]
    path = write("traces.csv" if write is write_csv else "traces.jsonl", [trace])
    assert table(path, "sources", "format") == [("langfuse",)]
    ((input, metadata),) = table(path, "cases", "input", "metadata")
    assert (input, (metadata or {}).get("country")) == ("Use [REDACTED]", more.get("country"))


def test_a_dataset_with_a_timestamp_is_no_trace():
    row = {"id": "a", "timestamp": "2026-03-01", "name": "peru", "input": "Peru?", "answer": "Lima"}
    assert table(write_lines("cases.jsonl", [row]), "cases", "ground_truth") == [("Lima",)]


@pytest.mark.parametrize("id_key", ["traceId", "trace_id"])
def test_observations_that_come_without_their_traces_are_joined_into_them(id_key):
    call = GENERATION | {"startTime": "2026-03-01T10:00:01Z"}
    outer = OUTER | {"input": '{"args": ["Peru?"], "kwargs": {}}', "output": "Lima"}
    rows = [call | {id_key: "t-1"}, call | {id_key: "t-2"}, outer | {id_key: "t-1"}]
    if id_key == "trace_id":
        rows = [{re.sub("([A-Z])", r"_\1", key).lower(): cell for key, cell in row.items()} for row in rows]
    for path in (write_lines("observations.jsonl", rows), write_json("page.json", {"data": rows})):
        assert table(path, "cases", "case_id", "text") == [("t-1", "Peru?"), ("t-2", "Peru, briefly?")]
        assert table(path, "results", "output", "input_tokens") == [("Lima", 12), ("It is Lima", 12)]
