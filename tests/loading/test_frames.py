"""Frames, lists of dicts, tables and outcomes as sources."""

import datetime
import json
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import goldframe
from goldframe.io.paths import RelativePath
from goldframe.model.tables import NAMES
from support import DATA, write_json

ROWS = [
    {"id": "a", "question": 'Say "hi"', "answer": "007", "level": 1},
    {"id": "b", "question": "提灯?", "answer": None, "level": 2},
]


def pandas_frame(rows):
    return pytest.importorskip("pandas").DataFrame(rows)


def contents(tables):
    return tables.cases.drop("source", "record").rows()


@pytest.mark.parametrize("make", [list, tuple, pl.DataFrame, pl.LazyFrame, pa.Table.from_pylist, pandas_frame])
def test_a_frame_is_read_as_a_table_file_is(make):
    Path("d.jsonl").write_text("".join(json.dumps(row) + "\n" for row in ROWS))
    tables = goldframe.load(make(ROWS))
    assert contents(tables) == contents(goldframe.load("d.jsonl"))
    assert tables.sources["source"].to_list() == ["frame"]
    tables.write("out.csv")
    assert goldframe.load("out.csv").cases["ground_truth"].to_list() == ['"007"', None]


@pytest.mark.parametrize("make", [list, pandas_frame])
def test_nested_values_keep_their_own_keys_and_types(make):
    inputs = [{"a": 1}, {"b": 1.5, "a": np.int64(9007199254740993)}]
    cases = goldframe.load(make([{"input": each, "day": datetime.date(2026, 1, 2)} for each in inputs])).cases
    assert cases["input"].to_list() == ['{"a":1}', '{"b":1.5,"a":9007199254740993}']
    assert cases["metadata"][0] == '{"day":"2026-01-02"}'


def test_half_a_character_is_replaced_as_in_a_file():
    assert goldframe.load([{"question": "a\ud83d"}]).cases["text"][0] == "a\ufffd"


def test_a_named_pandas_index_is_a_column_and_a_column_may_be_called_tables():
    frame = pandas_frame(ROWS).assign(tables=3).set_index("id")
    assert goldframe.load(frame).cases["case_id"].to_list() == ["a", "b"]


@pytest.mark.parametrize("make", [pl.DataFrame.clone, lambda cases: pandas_frame(cases.to_dicts())])
def test_rows_of_the_cases_table_are_read_as_those_cases(make):
    cases = goldframe.load([*ROWS, {"question": {"a": [1]}, "tags": ["t"]}]).cases.filter(pl.col("position") > 1)
    again = goldframe.load(make(cases)).cases
    assert again.drop("position", "record").equals(cases.drop("position", "record"))


def test_options_apply_to_frames_and_two_frames_are_two_sources():
    runs = [pl.DataFrame({"q": ["x", "x"], "m": ["a", "b"], "ok": [n, 1]}) for n in (0, 1)]
    query = "select source, avg(score) as mean from scores group by all order by all"
    found = goldframe.query(query, runs, map=["input=q", "model=m", "score.ok=ok"]).rows
    assert found == [{"source": "frame", "mean": 0.5}, {"source": "frame#2", "mean": 1}]


def test_two_parts_of_one_file_can_be_loaded_together():
    tables = goldframe.load(DATA / "reports/baseline.json")
    both = goldframe.load(tables.where("position < 3"), goldframe.sample(tables, n=3))
    assert both.sql("select count(*) from results group by source order by source").to_series().to_list() == [6, 9]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"question": ["a"]}, "type dict"),
        ([], "No source was given"),
        ([{"question": "a"}, {"question": object()}], "line 2: .* type object"),
        ([{"question": "a"}, {"question": None}], "frame, line 2"),
        (pl.DataFrame({"x": ["a"], "y": ["b"]}), "which column is the input"),
    ],
)
def test_what_cannot_be_read_is_named(source, message):
    with pytest.raises(goldframe.GoldframeError, match=message):
        goldframe.load(source)


def test_records_that_were_set_aside_stop_no_later_operation():
    tables = goldframe.load([{"question": "a"}, {"question": None}], rejects="bad.jsonl")
    assert goldframe.sample(tables, n=5).items == 1


def test_tables_show_their_sizes_and_first_cases_in_a_notebook():
    tables = goldframe.load([{"question": "<b>Why?</b>", "answer": "So"}])
    assert repr(tables) == "<Tables of frame (cases: 1, expected: 0, results: 0, scores: 0)>"
    assert "&lt;b&gt;Why?&lt;/b&gt;" in tables._repr_html_()


@pytest.mark.parametrize("given", ["in/a.json", "./in/", "in/*.json", "../b[1]/in", ".", "blog"])
def test_a_relative_path_gives_the_tables_that_its_base_folder_would(monkeypatch, given):
    write_json("b[1]/in/a.json", ["x"])
    write_json("b[1]/in/b.json", ["y"])
    Path("b[1]/blog").symlink_to(DATA / "blog/src/workflows/blog/tests/datasets")
    found = goldframe.load(RelativePath("b[1]", given))
    assert all(Path(path).is_file() for path in found.files)
    monkeypatch.chdir("b[1]")
    meant = goldframe.load(given)
    assert all(found.frame(name).equals(meant.frame(name)) for name in NAMES)
