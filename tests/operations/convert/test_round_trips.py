"""Generated cases, through each writable format and through a snapshot."""

import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import goldframe
from goldframe.writing.cases import write_cases
from operations.convert.reading import decoded, lines, saved

TRICKY = ["007", "=1+1", "'=x", '"a"', '"a, b"', "a\tb", "a\r\nb", " a ", "no", "1e3", "null", "{}", "a|b", "\u2028x"]
texts = st.sampled_from(TRICKY) | st.text(min_size=1, max_size=8).filter(str.strip)
keys = st.sampled_from(["id", "Prompt", "target", "expected.x", "a:json", "", "_key", "vars", "=a", "tags"]) | texts
numbers = st.floats(allow_nan=False, allow_infinity=False)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**70), 2**70) | numbers | texts | st.just(""),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=2),
    max_leaves=3,
)
objects = st.dictionaries(keys, values, min_size=1, max_size=3)
scores = st.dictionaries(texts, st.floats(0, 1), min_size=1, max_size=2)

PLAIN = {"id": texts, "metadata": objects, "ground_truth": texts}
EVERYTHING = PLAIN | {
    "ground_truth": texts | objects,
    "tags": st.lists(texts, min_size=1, max_size=2),
    "expected_scores": scores,
    "output": texts | objects,
}
TABLES = ("csv", "tsv", "jsonl", "json", "yaml", "parquet", "xlsx")
# What each format claims to hold: its inputs, and the other fields.
HOLDS = dict.fromkeys((*TABLES, "evaly"), (texts | objects, EVERYTHING)) | {
    "evaly-bench": (texts, PLAIN | {"expected_scores": scores}),
    "output": (texts | objects, PLAIN | {"expected_scores": scores}),
    "promptfoo": (texts | objects, PLAIN | {"output": texts}),
    "pydantic-evals": (texts | objects, PLAIN | {"ground_truth": texts | objects}),
    "deepeval": (texts, PLAIN | {"output": texts}),
    "inspect": (texts, PLAIN),
    "text": (st.sampled_from(["007", "=1+1", '"a, b"', "a\u2028b", "[x] y", "提灯 🦊"]), {}),
}
WRITABLE = {entry.name: entry.writes[0] for entry in goldframe.list_formats().formats if entry.writes}


def rows_of(inputs, optional):
    full = st.fixed_dictionaries({"input": inputs} | optional)
    sparse = st.fixed_dictionaries({"input": inputs}, optional=optional)
    return st.lists(full | sparse, min_size=6, max_size=10, unique_by=lambda row: row.get("id", object()))


def exactly(tables):
    """As JSON, in which 1, 1.0 and true differ."""
    fields = ("ground_truth", "metadata", "tags", "expected", "text")
    cases = [[case[field] for field in fields] for case in decoded(tables)]
    outputs = list(map(json.loads, tables.results["output"]))
    return json.dumps([cases, outputs, tables.cases["input_hash"].to_list()], sort_keys=True)


@pytest.mark.parametrize("format", WRITABLE)
@settings(max_examples=3, phases=[Phase.generate])
@given(data=st.data())
def test_a_format_gives_back_what_it_holds(format, data):
    rows = data.draw(rows_of(*HOLDS[format]))
    with tempfile.TemporaryDirectory(dir=".") as folder:
        original = goldframe.load(saved(f"{folder}/cases.jsonl", lines(*rows)), from_="jsonl")
        output = write_cases(original, f"{folder}/written{WRITABLE[format]}", to=format).path
        found = goldframe.load(output)
        assert exactly(found) == exactly(original)
        assert found.cases["case_id"].to_list() == original.cases["case_id"].to_list()


@settings(max_examples=5, phases=[Phase.generate])
@given(rows=rows_of(*HOLDS["jsonl"]), format=st.sampled_from(TABLES))
def test_a_snapshot_gives_back_any_cases(rows, format):
    with tempfile.TemporaryDirectory(dir=".") as folder:
        first, second = (f"{folder}/{name}{WRITABLE[format]}" for name in ("first", "second"))
        goldframe.convert(saved(f"{folder}/cases.jsonl", lines(*rows)), first, to=format, from_="jsonl")
        goldframe.snapshot(first, output=f"{folder}/snapshot")
        goldframe.convert(f"{folder}/snapshot", second)
        original, stored = goldframe.load(first), goldframe.load(f"{folder}/snapshot")
        assert stored.cases.equals(original.cases)
        assert exactly(stored) == exactly(goldframe.load(second)) == exactly(original)


@pytest.mark.parametrize("format", sorted(WRITABLE.keys() - {"evaly-bench", "tsv", "json", "parquet"}))
def test_a_snapshot_gives_back_the_file(format):
    rows = [{"id": "q1", "input": "=a, 提灯", "answer": "007", "n": 2**53 + 1, "x": 1.0}, {"input": "b", "x": None}]
    first, second = (f"{name}{WRITABLE[format]}" for name in ("first", "second"))
    goldframe.convert(saved("cases.jsonl", lines(*rows)), first, to=format, allow_loss=format == "text")
    goldframe.snapshot(first, output="snapshot")
    goldframe.convert("snapshot", second)
    assert goldframe.load(second).cases["record"].equals(goldframe.load(first).cases["record"])
    assert Path(second).read_bytes() == Path(first).read_bytes()
