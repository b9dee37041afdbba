import json
import os
from dataclasses import replace
from pathlib import Path

import pytest

import goldframe
from goldframe.formats import registry
from goldframe.loading import sources
from operations.snapshot.samples import ids, rows_of, traces, write
from support import write_json


def test_companions_do_not_stop_a_load_but_a_broken_data_file_does():
    traces([1])
    write("logs/README.md", "# Logs")
    write("logs/README.txt", "These are logs.")
    write("logs/.hidden.json", "{")
    write_json("logs/package.json", {"name": "app"})
    write_json("logs/shape.json", {"$schema": "https://json-schema.org/draft/2020-12/schema", "items": {}})
    assert ids("logs") == ["wf0001"]
    for text in ("{", '{"kind": "workflo"}'):
        write("logs/wf0002.json", text)
        with pytest.raises(goldframe.SourceError, match=r"logs/wf0002\.json"):
            goldframe.load("logs")


@pytest.mark.parametrize(
    ("source", "found"),
    [
        (".", ["a.json", "d/b.json", "d/e/c.jsonl", "odd[1]/f.json"]),
        ("*.json", ["a.json"]),
        ("*/*", ["d/b.json", "odd[1]/f.json"]),
        ("**/[bc].json*", ["d/b.json", "d/e/c.jsonl"]),
        ("d/**/*.data", ["d/e/g.data"]),
        (".h*/*.json", [".hidden/i.json"]),
        ("odd[1]", ["odd[1]/f.json"]),
    ],
)
def test_folders_and_globs_find_their_files(source, found):
    for path in (
        "a.json",
        "d/b.json",
        "d/e/c.jsonl",
        "d/e/g.data",
        "odd[1]/f.json",
        ".hidden/i.json",
        "node_modules/j.json",
    ):
        write(path, "")
    Path("d/e/circle").symlink_to("..")
    assert sources.find_files(source) == found


def test_a_file_that_two_sources_name_is_read_once():
    write_json("sets/a.json", ["fox"])
    assert rows_of("sets/a.json", "./sets/") == rows_of("sets")


def test_rejects_replace_only_an_earlier_list_of_rejects():
    first, second, _ = traces([1, 2, 3])
    write(second, "{")
    for _ in range(2):
        goldframe.load("logs", rejects="logs/bad.jsonl")
    with pytest.raises(goldframe.OutputError, match="already exists"):
        goldframe.load("logs", rejects=first)
    assert ids(first) == ["wf0001"]


def test_a_name_that_is_not_text_is_refused():
    traces([1])
    Path(os.fsdecode(b"logs/caf\xe9.json")).touch()
    with pytest.raises(goldframe.SourceError, match="the name is not UTF-8"):
        goldframe.load("logs")


def test_a_pooled_file_that_fails_midway_leaves_none_of_its_rows(monkeypatch):
    def read(document, rows):
        for word in document.text.split():
            if word == "!":
                raise goldframe.SourceError(f"{document.name}: no.")
            rows.add("results", rows.case(name=word, input=word), status="unscored")
            rows.flush() if word == "flushed" else None

    words = replace(registry.named("output"), name="words", read=read)
    monkeypatch.setattr(registry, "FORMATS", (*registry.FORMATS, words))
    monkeypatch.setattr(sources, "_BATCHES", 1)
    for name, text in {"a": "one", "b": "flushed pending !", "c": "two"}.items():
        write(f"in/{name}.txt", text)
    tables = goldframe.load("in", from_="words", rejects="bad.jsonl")
    assert tables.cases.select("position", "case_id").rows() == [(1, "one"), (2, "two")]
    assert tables.results["case_id"].to_list() == ["one", "two"]
    assert json.loads(Path("bad.jsonl").read_text())["message"] == "in/b.txt: no."
