import csv
from pathlib import Path

import polars as pl
import pytest

import goldframe
from support import DATA, write_json

BASELINE = DATA / "reports/baseline.json"


def test_a_query_spans_the_sources_and_keeps_json_exact(cli):
    write_json("d.json", [{"prompt": "a", "metadata": {"n": 9007199254740993, "f": 1.0, "x": None}}])
    ran = cli("sql --json", "select count(*) as n, any_value(metadata) as metadata from cases", "d.json", BASELINE)
    assert ran.json == [{"n": 13, "metadata": {"n": 9007199254740993, "f": 1.0, "x": None}}]
    assert '"f": 1.0' in ran.out


def test_a_query_from_a_file_with_a_parameter(cli):
    Path("q.sql").write_text("\ufeff-- best\nselect count(*) as n from results where model = $model;", encoding="utf-8")
    assert cli("sql --file q.sql --json --param model=flux-pro", BASELINE).json == [{"n": 12}]


def test_an_error_has_duckdbs_message_and_the_columns(cli):
    ran = cli("sql 'select scoer from scores'", BASELINE)
    assert (ran.code, ran.out) == (2, "")
    assert '"scoer" not found' in ran.err
    assert "scores: source, case_id, model, attempt, dimension, score" in ran.err


def test_tables_describes_every_column(cli):
    described = {(row["table"], row["column"]): row["type"] for row in cli("sql --tables --json").json}
    tables = goldframe.load(BASELINE)
    assert list(described) == [
        (name, column) for name in goldframe.schemas.MODELS for column in tables.frame(name).columns
    ]
    assert described["cases", "metadata"] == "JSON"


@pytest.mark.parametrize(
    ("name", "read"), [("csv", pl.read_csv), ("jsonl", pl.read_ndjson), ("parquet", pl.read_parquet)]
)
def test_output_files(cli, name, read):
    query = "select model, count(*) as n from results group by all order by all"
    for _ in range(2):
        assert cli(f"sql -o out/it's.{name}".replace("'", r"\'"), query, BASELINE).code == 0
    assert read(f"out/it's.{name}").rows() == [("flux-dev", 12), ("flux-pro", 12), ("flux-schnell", 12)]


@pytest.mark.parametrize(("option", "cells"), [("", ["'=1+1", "-1"]), ("--raw", ["=1+1", "-1"])])
def test_a_formula_is_escaped_in_csv(cli, option, cells):
    cli(f"sql 'select text, -1 as n from cases' -o out.csv {option}", write_json("d.json", ["=1+1"]))
    assert list(csv.reader(Path("out.csv").read_text().splitlines()))[1] == cells


def test_an_input_is_never_the_output(cli):
    write_json("in/d.json", ["a"])
    for source in ("in/d.json", "in/*.json", "in"):
        assert cli("sql 'from cases' -o in/d.json", source).code == 2
    assert goldframe.load("in/d.json").cases["text"].to_list() == ["a"]


def test_the_python_api_gives_frames_and_raises_its_own_errors(capsys):
    tables = goldframe.load(BASELINE)
    assert tables.sql("select count(*) from scores where dimension = $name", name="visual_quality").item() == 36
    assert tables.where("model = 'flux-pro' and overall >= 4.6", order_by="overall desc", limit=1).cases.height == 1
    with pytest.raises(goldframe.QueryError):
        tables.sql("select nothing from cases")
    with pytest.raises(goldframe.SourceError):
        goldframe.load("absent.json")
    assert capsys.readouterr() == ("", "")
