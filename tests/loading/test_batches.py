"""A source of many batches, in memory or on disk, gives what one batch would."""

import json
import random
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest

import goldframe
from goldframe.formats.document import Document
from goldframe.io import slices
from goldframe.loading import batches, sources
from goldframe.model.projection import EVERYTHING
from goldframe.model.tables import NAMES
from goldframe.sql import database, parts

RESULTS = {"map": ["model=model", "score.ok=ok"]}


def write_rows(seed, count=60):
    rng = random.Random(seed)
    with Path("d.jsonl").open("w") as file:
        for _ in range(count):
            row = {"question": rng.choice("abcdefgh"), "model": rng.choice("xy"), "ok": rng.randint(0, 1)}
            row |= {"id": rng.choice([None, None, None, "k", "k#2", "m"]), "output": rng.choice("pq")}
            print(json.dumps(row | {"expected.q": rng.randint(1, 5), "tags": ["t"]}), file=file)


@pytest.fixture
def in_batches(monkeypatch):
    def begin(memory_bytes):
        chunks = Document.chunks
        monkeypatch.setattr(Document, "chunks", lambda document, *_: chunks(document, 1500))
        monkeypatch.setattr(batches, "_SPOOLED_CASES", 5)
        monkeypatch.setattr(parts, "MEMORY_BYTES", memory_bytes)
        monkeypatch.setattr(database, "_ARROW_BATCH_ROWS", 20)
        monkeypatch.setattr(slices, "_SLICE_ROWS", 7)

    return begin


@pytest.mark.parametrize("reading", [{}, RESULTS])
@pytest.mark.parametrize(("seed", "memory_bytes"), [(1, 0), (2, 3000), (3, 1 << 20)])
def test_the_tables_and_findings_do_not_depend_on_the_batches(in_batches, seed, memory_bytes, reading):
    write_rows(seed)
    meant = sources.read_leniently("d.jsonl", EVERYTHING, reading)
    in_batches(memory_bytes)
    found = sources.read_leniently("d.jsonl", EVERYTHING, reading)
    assert len(found.parts["cases"]) > 2
    columns = [column for name in NAMES[1:] for part in found.parts[name] for column in part.columns.values()]
    assert {isinstance(column, pl.Series) for column in columns} == {memory_bytes > 0, memory_bytes == 1 << 20}
    assert found.findings == meant.findings
    assert {finding.rule for finding in found.findings} == {"duplicate-id"}
    for condition in (None, "text < 'd'"):
        some, all_at_once = found.where(condition), meant.where(condition)
        assert all(some.frame(name).equals(all_at_once.frame(name)) for name in NAMES)
        assert some.whole_cases() == all_at_once.whole_cases()


def test_curation_does_not_depend_on_the_batches(in_batches):
    def curated(folder):
        options = {"rejects": "bad.jsonl"}
        deduped = goldframe.dedupe("d.jsonl", f"{folder}/unique.jsonl", drop_conflicts=True, **options)
        goldframe.split("d.jsonl", folder, by="model", **options)
        goldframe.sample("d.jsonl", f"{folder}/sample.jsonl", n=9, by="model", **options)
        changes = goldframe.diff("d.jsonl", f"{folder}/sample.jsonl", **options).to_json()
        return deduped.dropped, changes, {path.name: path.read_bytes() for path in Path(folder).iterdir()}

    write_rows(4)
    meant = curated("one")
    in_batches(0)
    assert curated("many") == meant


def test_only_the_first_cases_need_their_columns(in_batches):
    Path("d.jsonl").write_text("".join(f'{{"id": {n % 199}, "question": "q{n}"}}\n' for n in range(200)))
    in_batches(1 << 20)
    tables = sources.read_leniently("d.jsonl", replace(EVERYTHING, first=3), {})
    assert (tables.count(), [case.text for case in tables.whole_cases(3)]) == (200, ["q0", "q1", "q2"])
    assert tables.cases["text"][-1] is None
    assert [finding.location for finding in tables.findings] == ["d.jsonl, item 200"]


def test_a_numbered_id_never_takes_another_cases(cli):
    Path("d.csv").write_text("id,question\na,1\na,2\na#2,3\n")
    assert [finding["rule"] for finding in cli("dataset validate d.csv --json").json["findings"]] == ["duplicate-id"]
    assert goldframe.load("d.csv", rejects="bad.jsonl").cases["case_id"].to_list() == ["a", "a#3", "a#2"]
