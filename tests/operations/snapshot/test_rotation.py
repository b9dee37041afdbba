"""Traces outlive the logs that they were read from."""

import gzip
import shutil
from pathlib import Path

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
    Path("logs/app.jsonl.1.gz").write_bytes(gzip.compress(LOG.read_bytes()))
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


def test_a_log_that_was_truncated_to_nothing_loses_no_trace(cli, log):
    log("ab")
    snapshot(cli)
    log("")
    assert "the file is empty" in cli("snapshot logs -o snap").err
    assert ids("snap") == ["a", "b"]
    log("c")
    assert snapshot(cli) == (1, "abc")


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


def test_a_trace_in_two_batches_is_reported(cli, log, small_batches):
    for number, name in enumerate("abca"):
        log(name, f"logs/{number}.jsonl")
    ran = cli("snapshot logs -o snap")
    assert (ran.code, "the id 'a' is already used in logs/0.jsonl" in ran.err) == (2, True)


@pytest.mark.parametrize("changed", [0, 1])
def test_a_trace_in_two_files_is_not_replaced_by_the_spans_of_one(cli, changed):
    root = span(1, {"input.value": "Capital of Peru?"}, trace="a", seconds=(0, 5))
    call = span(2, {"output.value": "Lima", "llm.token_count.prompt": 7}, trace="a", parent=1)
    halves = [export(root), export(call)]
    for number, half in enumerate(halves):
        lines(f"logs/{number}.jsonl", [half])
    snapshot(cli)
    shutil.copytree("snap", "before")
    lines(f"logs/{changed}.jsonl", [halves[changed], otlp_trace("b")])
    ran = cli("snapshot logs -o snap")
    assert (ran.code, "the id 'a' is already used" in ran.err) == (2, True)
    assert rows_of("snap") == rows_of("before")
    assert snapshot(cli, "logs --prune") == (0, "ab")
    assert rows_of("snap") == rows_of("logs")
