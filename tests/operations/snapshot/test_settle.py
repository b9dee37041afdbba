"""However a source is cut into batches, its tables are those of reading it at once."""

import random
import re
from functools import partial
from pathlib import Path

import pytest

import goldframe
from goldframe.formats import document
from goldframe.loading.batches import Reader
from operations.snapshot.samples import ids, lines, rows_of, trace_text, write
from support import read_json


@pytest.fixture
def small_parts(monkeypatch):
    chunks = document.Document.chunks
    monkeypatch.setattr(document.Document, "chunks", lambda self, size=None: chunks(self, len(self.data) // 6))
    monkeypatch.setattr("goldframe.writing.snapshot.parts.Reader", partial(Reader, batch_cases=4))


def parts():
    return len(read_json("snap/manifest.json")["sources"][0]["parts"])


@pytest.mark.parametrize("mapping", [[], ["model=system", "score.quality=mark"]], ids=["cases", "attempts"])
def test_repeats_in_a_long_file_get_the_same_ids_and_attempts(small_parts, mapping):
    pick = random.Random(1).choice
    marked = ({"system": pick("xy"), "mark": pick([1, 2, 3])} for _ in range(30))
    lines("rows.jsonl", [{"id": pick([None, None, "p", "q", "r"]), "input": pick("abcd"), **row} for row in marked])
    goldframe.snapshot("rows.jsonl", "snap", map=mapping, rejects="by-parts.jsonl")
    assert parts() > 1
    assert rows_of("snap") == rows_of("rows.jsonl", map=mapping, rejects="at-once.jsonl")
    by_parts, at_once = (Path(name).read_text() for name in ("by-parts.jsonl", "at-once.jsonl"))
    assert re.findall("the id '.'", by_parts) == re.findall("the id '.'", at_once) != []
    assert mapping or by_parts == at_once


def test_an_id_used_in_two_batches_stops_the_run(cli, small_batches):
    for number, name in enumerate(["a", "b", "c", "d", "a"]):
        write(f"cases/{number}.yml", f"{name}:\n  input: {{n: {number}}}\n")
    ran = cli("snapshot cases -o snap")
    assert (ran.code, "cases/4.yml: the id 'a' is already used in cases/0.yml" in ran.err) == (2, True)


def test_runs_of_one_workflow_id_are_numbered_across_batches_and_runs(small_batches):
    for number, name in enumerate("abcaab"):
        write(f"logs/{number}/{name}.json", trace_text(number))
    goldframe.snapshot("logs", "snap")
    assert ids("snap") == ["a", "b", "c", "a#2", "a#3", "b#2"]
    Path("logs/0/a.json").unlink()
    write("logs/6/a.json", trace_text(6))
    goldframe.snapshot("logs", "snap", prune=True)
    assert rows_of("snap") == rows_of("logs")


def test_a_long_file_that_breaks_late_leaves_no_rows(small_parts, monkeypatch):
    from goldframe.writing.snapshot import inventory

    monkeypatch.setattr(inventory, "BATCH_BYTES", 100)
    lines("in/good.jsonl", [{"input": "fine"}])
    long = write("in/long.csv", "input,note\n" + "".join(f"question {n},{'x' * 30}\n" for n in range(20_000)))
    long.write_bytes(long.read_bytes() + b"caf\xe9,x\n")
    assert goldframe.snapshot("in", "snap", rejects="bad.jsonl").rejected == 1
    assert goldframe.load("snap").cases["text"].to_list() == ["fine"]
