"""The package as a notebook's user meets it: frames in, tables out, and no file unless one is asked for."""

import inspect
from pathlib import Path
from typing import get_args

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import goldframe
from goldframe.model.arguments import keyword_hints
from support import DATA

ROWS = [
    {"id": f"q{n}", "question": f"Question {n}?", "answer": f"Answer {n}", "tags": "billing" if n % 3 else "other"}
    for n in range(90)
]
FUNCTIONS = [name for name in goldframe.__all__ if inspect.isfunction(getattr(goldframe, name))]


def answer(input):
    return str(input).replace("Question", "Answer").replace("?", "")


def exact(output, ground_truth):
    return output == ground_truth


def test_from_a_sheet_to_a_verdict():
    pl.DataFrame(ROWS).write_csv("qa.csv")
    goldframe.from_bench(goldframe.bench("qa.csv", target=answer, evaluators=[exact]), "golden.json")

    tables = goldframe.load("qa.csv")
    hard = tables.where("'billing' in tags")
    before = sorted(Path().iterdir())
    smoke = goldframe.sample(hard, n=50).tables
    assert sorted(Path().iterdir()) == before
    run = goldframe.bench(smoke, target=answer, evaluators=[exact])
    verdict = goldframe.check("golden.json", run)
    smoke.write("smoke.jsonl")

    assert run.tables.scores["score"].to_list() == [1.0] * 50
    assert (verdict.to_json()["verdict"], goldframe.check("golden.json", run, allow_missing=True).passed) == (
        "incomplete",
        True,
    )
    assert goldframe.load("smoke.jsonl").cases["case_id"].equals(smoke.cases["case_id"])


@pytest.mark.parametrize("kind", [list, pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.Table.from_pylist])
@pytest.mark.parametrize("name", ["show_dataset", "validate", "stats", "dedupe", "split", "convert"])
def test_a_frame_gives_what_its_file_gives_and_nothing_is_written(kind, name):
    outcome = getattr(goldframe, name)(kind(ROWS))
    assert (outcome.passed, list(Path().iterdir())) == (True, [])
    pl.DataFrame(ROWS).write_parquet("rows.parquet")
    columns = ["case_id", "input_hash", "ground_truth", "tags"]
    assert goldframe.load(kind(ROWS)).cases.select(columns).equals(goldframe.load("rows.parquet").cases.select(columns))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_documents_its_arguments_and_exports_its_result(name):
    function = getattr(goldframe, name)
    text, signature = inspect.getdoc(function), inspect.signature(function)
    assert "Returns:" in text
    # `score` shares most of its options with `bench`, and says so.
    text += inspect.getdoc(goldframe.bench) if "as for ``bench``" in text else ""
    assert [each for each in signature.parameters if f"{each}:" not in text and f"``{each}``" not in text] == []
    results = get_args(signature.return_annotation) or [signature.return_annotation]
    outcomes = [each for each in results if isinstance(each, type) and issubclass(each, goldframe.Outcome)]
    assert [each for each in outcomes if getattr(goldframe, each.__name__, None) is not each] == []
    assert not any(isinstance(hint, str) for hint in keyword_hints(function).values())


def test_a_notebook_shows_text_as_text():
    tables = goldframe.load([{"input": "<script>alert(1)</script>"}])
    for shown in (tables, goldframe.show_dataset(tables)):
        assert "&lt;script&gt;alert(1)" in shown._repr_html_()
        assert "<script" not in shown._repr_html_()
    assert "<table>" in goldframe.stats(DATA / "reports/baseline.json")._repr_html_()
