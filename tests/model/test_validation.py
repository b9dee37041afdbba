import math

import pandera.errors
import polars as pl
import pytest

import goldframe
from goldframe.model.validation import valid_rows
from support import DATA


@pytest.fixture(scope="module")
def frames():
    tables = goldframe.load(DATA / "reports/baseline.json")
    frames = {name: getattr(tables, name) for name in goldframe.schemas.MODELS}
    expected = tables.cases.select("source", "case_id", dimension=pl.lit("overall"), score=4.0)
    return frames | {"expected": expected}


def changed(frames, table, **values):
    """The frames, with some cells of one table's last row changed."""
    frame = frames[table]
    last = frame.tail(1).with_columns(pl.lit(value, frame.schema[name]).alias(name) for name, value in values.items())
    return frames | {table: pl.concat([frame.head(-1), last])}


BROKEN = [
    ("sources", {"holds": "bananas"}, "holds is 'bananas'; it must be one of cases, results, traces"),
    ("sources", {"scale_min": 5.0, "scale_max": 1.0}, "scale_min that is not below scale_max"),
    ("sources", {"extra": "{oops"}, "extra is '{oops', which is not JSON"),
    ("cases", {"input": "a fox"}, "input is 'a fox', which is not JSON"),
    ("cases", {"input": "1, 2"}, "which is not JSON"),
    ("cases", {"ground_truth": ""}, "ground_truth is '', which is not JSON"),
    ("cases", {"metadata": "[1]"}, "metadata that is not an object"),
    ("cases", {"position": 0}, "position is 0; it must be a finite number of at least 1"),
    ("cases", {"input_hash": None}, "input_hash is missing"),
    ("expected", {"score": math.inf}, "score is inf; it must be a finite number"),
    ("expected", {"score": None}, "score is missing"),
    ("results", {"status": "failed", "overall": 3.0}, "has failed, yet has an overall score"),
    ("results", {"status": "fine"}, "status is 'fine'"),
    ("results", {"input_tokens": -1}, "input_tokens is -1"),
    ("results", {"output_tokens": -1}, "output_tokens is -1"),
    ("results", {"cost_usd": math.nan}, "cost_usd is nan"),
    ("results", {"cost_usd": math.inf}, "cost_usd is inf"),
    ("results", {"latency_ms": -5.0}, "latency_ms is -5.0"),
    ("results", {"overall": math.nan}, "overall is nan"),
    ("results", {"output": "plain"}, "output is 'plain', which is not JSON"),
    ("scores", {"verdict": "banana"}, "verdict is 'banana'; it must be one of pass, partial, fail, not_applicable"),
    ("scores", {"verdict": "not_applicable", "score": 1.0}, "does not apply, yet has a score"),
    ("scores", {"human_score": math.nan}, "human_score is nan"),
]


@pytest.mark.parametrize(("table", "values", "reason"), BROKEN)
def test_each_rule_refuses_its_row_and_no_other(frames, table, values, reason):
    broken = changed(frames, table, **values)
    kept, (finding,) = valid_rows(broken)
    assert reason in finding.message
    assert finding.unreadable
    assert kept[table].equals(frames[table].head(-1))
    with pytest.raises(pandera.errors.SchemaError):
        goldframe.schemas.MODELS[table].validate(broken[table])


@pytest.mark.parametrize(
    ("table", "values", "parent"),
    [
        ("expected", {"case_id": "nobody"}, "cases"),
        ("scores", {"attempt": 7}, "results"),
        ("scores", {"model": "nobody"}, "results"),
    ],
)
def test_a_row_needs_its_parent(frames, table, values, parent):
    kept, (finding,) = valid_rows(changed(frames, table, **values))
    assert f"belongs to no row of {parent}" in finding.message
    assert kept[table].height == frames[table].height - 1


@pytest.mark.parametrize(("table", "parent"), [("cases", "sources"), ("results", "cases")])
def test_rows_without_any_parent_are_all_refused(frames, table, parent):
    kept, findings = valid_rows({table: frames[table], parent: frames[parent].clear()})
    assert (kept[table].height, len(findings)) == (0, frames[table].height)


@pytest.mark.parametrize("table", ["sources", "cases", "expected", "results", "scores"])
def test_a_key_occurs_once(frames, table):
    kept, (finding,) = valid_rows(frames | {table: pl.concat([frames[table], frames[table].head(1)])})
    assert "repeats the key of an earlier row" in finding.message
    assert kept[table].equals(frames[table])


def test_a_finding_names_the_row_and_its_children_go_with_it(frames):
    kept, (finding,) = valid_rows(changed(frames, "results", cost_usd=-1.0))
    model = frames["results"]["model"][-1]
    assert finding.location == f"{frames['sources']['source'][0]}, item {frames['cases'].height}, model {model}"
    assert kept["scores"].join(kept["results"], on=["case_id", "model"], how="anti").is_empty()
    assert kept["scores"].height < frames["scores"].height


def test_sound_tables_pass_whole(frames):
    kept, findings = valid_rows(frames)
    assert findings == []
    assert all(kept[name].equals(frame) for name, frame in frames.items())


def test_a_column_of_the_wrong_type_is_named(frames):
    with pytest.raises(goldframe.SourceError, match="'attempt' of the table results is String, and must be Int64"):
        valid_rows({"results": frames["results"].cast({"attempt": pl.String})})
