"""Traces outlive the logs that they were read from."""

import gzip
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import goldframe
from formats.runs.builders import export, langfuse_trace, span
from operations.snapshot.samples import content, ids, lines, rows_of

LOG = Path("logs/app.jsonl")


def otlp_trace(id, question="Capital of Peru?"):
    return export(span(1, {"input.value": question, "output.value": "Lima"}, trace=id))


@pytest.fixture(params=[otlp_trace, langfuse_trace])
def log(request):
    return lambda names, path=LOG, **fields: lines(path, [request.param(name, **fields) for name in names])


def snapshot(cli, line="logs"):
    ran = cli(f"snapshot {line} -o snap --json")
    assert ran.code == 0, ran.err
    return ran.json["kept"], "".join(sorted(ids("snap")))


@pytest.mark.parametrize("source", ["logs", "logs/app.jsonl"])
def test_traces_that_a_log_no_longer_has_stay_until_pruned(cli, log, source):
    log("ab")
    snapshot(cli, source)
    log("bc", question="again")
    assert snapshot(cli, source) == snapshot(cli, source) == (1, "abc")
    cases = goldframe.load("snap").cases.sort("case_id")
    assert cases["text"].to_list() == ["Capital of Peru?", "again", "again"]
    assert [file.startswith("logs/app.jsonl@") for file in cases["file"]] == [True, False, False]
    log("d")
    assert snapshot(cli, source) == (2, "abcd")
    assert goldframe.load("snap").results.height == 4
    assert snapshot(cli, f"{source} --prune") == (0, "d")
    assert rows_of("snap") == rows_of(source)


@pytest.mark.parametrize("source", ["logs", "logs/app.jsonl"])
def test_a_log_that_was_truncated_to_nothing_loses_no_trace(cli, log, source):
    log("ab")
    snapshot(cli, source)
    log("")
    assert snapshot(cli, source) == (1, "ab")
    assert ids("snap") == ["a", "b"]
    log("c")
    assert snapshot(cli, source) == (1, "abc")


def test_an_appended_log_doubles_nothing(cli, log):
    for names in ("a", "ab", "abc"):
        log(names)
        assert snapshot(cli) == (0, names)
    cli("snapshot logs -o whole")
    assert content("snap") == content("whole")


@pytest.mark.parametrize("rotated", ["ab", "abc"], ids=["as-read", "appended"])
@pytest.mark.parametrize("is_late", [False, True])
@pytest.mark.parametrize("following", ["", "d"])
def test_a_rotated_copy_is_not_counted_twice(cli, log, rotated, is_late, following):
    log("z", "logs/other.jsonl")
    log("ab")
    snapshot(cli)
    LOG.unlink()
    if following:
        log(following)
    if is_late:
        snapshot(cli)
    log(rotated, "logs/app-1.jsonl")
    assert snapshot(cli) == (0, f"{rotated}{following}z")
    assert rows_of("snap") == rows_of("logs")


def test_kept_traces_are_not_left_under_other_redaction(cli, log):
    log("a")
    snapshot(cli, "logs --no-redact")
    log("ab")
    assert snapshot(cli, "logs --redact Peru") == (0, "ab")
    log("c")
    assert "were redacted otherwise" in cli("snapshot logs -o snap").err


def test_an_edited_dataset_is_replaced(cli):
    for name in "ab":
        lines("logs/cases.jsonl", [{"id": name, "input": name}])
        assert snapshot(cli) == (0, name)


def test_a_trace_that_two_batches_both_hold_whole_is_reported(cli, small_batches):
    for number, name in enumerate("abca"):
        lines(f"logs/{number}.jsonl", [langfuse_trace(name)])
    ran = cli("snapshot logs -o snap")
    assert (ran.code, "the id 'a' is already used in logs/0.jsonl" in ran.err) == (2, True)


@pytest.mark.parametrize("name", ["app.jsonl.1", "app.jsonl-20260609", "app.jsonl.2.gz"])
def test_lines_that_were_rotated_away_before_a_run_are_read(cli, log, name):
    log("a")
    snapshot(cli)
    log("ab")
    Path("logs", name).write_bytes((gzip.compress if name.endswith(".gz") else bytes)(LOG.read_bytes()))
    log("")
    assert snapshot(cli) == (0, "ab")


ROOT = export(span(1, {"input.value": "Capital of Peru?"}, trace="a", seconds=(0, 5)))
CALL = export(span(2, {"output.value": "Lima", "llm.model_name": "m"}, trace="a", parent=1))


def trace_a():
    query = "select text, output, model from cases join results using (case_id) where name = 'a'"
    return goldframe.load("snap").sql(query).rows()


@pytest.mark.parametrize("changed", [0, 1])
def test_a_trace_in_two_files_stays_whole_when_one_grows(cli, changed):
    for number, half in enumerate([ROOT, CALL]):
        lines(f"logs/{number}.jsonl", [half])
    snapshot(cli)
    lines(f"logs/{changed}.jsonl", [[ROOT, CALL][changed], otlp_trace("b")])
    assert snapshot(cli) == (0, "ab")
    assert trace_a() == [("Capital of Peru?", '"Lima"', "m")]
    assert rows_of("snap") == rows_of("logs")


def test_a_trace_is_joined_across_runs_though_its_first_spans_are_gone(cli):
    lines(LOG, [CALL])
    snapshot(cli)
    lines(LOG, [ROOT])
    assert snapshot(cli) == (1, "a")
    assert trace_a() == [("Capital of Peru?", '"Lima"', "m")]
    assert snapshot(cli, "logs --prune") == (0, "a")
    assert rows_of("snap") == rows_of("logs")


def test_stored_spans_hold_no_secret(cli):
    inner = span(2, {"input.value": '{"password": "hunter2"}'}, trace="a", parent=1)
    lines(LOG, [ROOT, export(inner), otlp_trace("b", "password=hunter2x")])
    snapshot(cli)
    assert "hunter2" not in "".join(pl.read_parquet(path).write_ndjson() for path in Path("snap").rglob("*.parquet"))
    assert rows_of("snap") == rows_of("logs")


@pytest.mark.parametrize("name", ["app.jsonl", "spans.json"])
def test_a_log_that_is_truncated_while_it_is_read_does_not_kill_the_process(name):
    script = """
import os, sys, goldframe
from goldframe.io import files
hash_of = files.content_hash
files._MAP_ABOVE = 4096
files.content_hash = lambda data: (len(data) > 10_000 and os.truncate(sys.argv[1], 0), hash_of(data))[1]
print(goldframe.snapshot(sys.argv[1], "snap").rows["cases"])
"""
    lines(name, [otlp_trace(f"t{number}") for number in range(200)])
    assert subprocess.check_output([sys.executable, "-c", script, name], text=True) == "200\n"
    assert Path(name).read_bytes() == b""
