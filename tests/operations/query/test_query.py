import csv
import datetime
from pathlib import Path

import polars as pl
import pytest

import goldframe
from goldframe.io import dependencies
from support import DATA, read_json, write_json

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


@pytest.mark.parametrize(
    "query",
    [
        "select count(*) from query_table($t)",
        "select count(*) from query('from ' || 'sco' || 'res') where score > 0",
        "with scores as (select score from scores) select count(score) from scores",
        "select count(s.score) from (select s from main.scores as s)",
        "select count(#6) from scores",
        "select count(f) from scores as s(a, b, c, d, e, f)",
        "select count(*) from results natural join scores",
        "create temp macro m() as table from scores; select count(score) from m()",
    ],
)
def test_a_table_is_loaded_however_the_query_reaches_it(query):
    (row,) = goldframe.query(query, BASELINE, param={"t": "scores"} if "$t" in query else None).rows
    assert list(row.values()) == [108]


@pytest.mark.parametrize("source", [BASELINE, DATA / "blog/src/workflows/blog/tests/datasets", "results.csv"])
def test_loading_only_the_named_column_changes_no_answer(source):
    Path("results.csv").write_text("question,answer,model,output,ok,topic\n" + "a,b,m,c,1,t\na,b,m,d,0,t\ne,f,n,g,,\n")
    reading = {"map": ["model=model", "score.ok=ok"]} if source == "results.csv" else {}
    whole = goldframe.load(source, **reading)
    for table in goldframe.schemas.MODELS:
        for column in whole.frame(table).columns:
            query = f'select "{column}" from {table}'
            assert goldframe.query(query, source, **reading).rows == goldframe.query(query, whole).rows, query


@pytest.mark.parametrize(
    ("query", "is_repeatable"),
    [
        ("select year(started_at), 1 + 1, lower(model), rounded(overall, 2), count(*) from results group by all", True),
        ("with now as (select 'random()' as uuid, unnest(tags) from cases) from now, range(2)", True),
        ("select current_date", False),
        ("select ago(interval 1 day)::varchar", False),
        ("select text from cases order by random()", False),
        ("from cases using sample 1", False),
        ("from read_text('absent*')", False),
    ],
)
def test_a_pipeline_learns_whether_a_query_is_repeatable(query, is_repeatable):
    with dependencies.keeping(step := dependencies.Dependencies({})):
        goldframe.query(query, BASELINE)
    assert step.is_repeatable == is_repeatable


@pytest.mark.parametrize("query", ["from 'x.csv'", "copy cases to 'y.csv'"])
def test_a_pipeline_never_takes_a_file_from_the_working_directory(cli, query):
    write_json("p/d.json", ["x"])
    for path in ("x.csv", "p/x.csv"):
        Path(path).write_text("a\n1\n")
    Path("p/p.yaml").write_text(f'steps: [{{sql: {{query: "{query}", sources: d.json}}}}]')
    ran = cli("run p/p.yaml")
    assert ran.code == 2
    assert "from the working directory" in ran.out + ran.err


def test_a_header_that_looks_like_a_formula_is_escaped(cli):
    cli("sql -o out.csv", """select '=1' as "=cmd", '' as empty, null as nothing, -1.5 as n""", BASELINE)
    assert Path("out.csv").read_text() == "'=cmd,empty,nothing,n\n'=1,\"\",,-1.5\n"


def test_only_an_unedited_query_result_is_replaced(cli):
    write_json("golden.json", ["mine"])
    assert cli("sql 'select 1' -o golden.json", BASELINE).code == 2
    assert read_json("golden.json") == ["mine"]
    assert cli("sql 'select 1' -o golden.json --force", BASELINE).code == 0
    assert cli("sql 'select 2' -o golden.json", BASELINE).code == 0


def test_a_workbook_holds_numbers_as_numbers_and_text_as_text(cli):
    openpyxl = pytest.importorskip("openpyxl")
    values = "'=1+1' as t, 2.5 as d, 9007199254740993 as big, 'nan'::double as x, [1] as l, null as n, true as b"
    assert cli("sql -o out.xlsx", f"select {values}, '2026-01-02 03:04Z'::timestamptz as at", BASELINE).code == 0
    _, row = openpyxl.load_workbook("out.xlsx").active.rows
    assert [cell.value for cell in row] == [
        *("=1+1", 2.5, "9007199254740993", "nan", "[1]", None, True),
        datetime.datetime(2026, 1, 2, 3, 4),
    ]
    assert row[0].data_type == "s"
