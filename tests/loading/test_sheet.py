from pathlib import Path

import pytest

import goldframe
from goldframe.errors import SourceError
from goldframe.loading.labels import output_hash, with_labels
from goldframe.loading.sheet import SheetRow, read_sheet
from goldframe.model.identity import input_hash
from support import report

FOX = input_hash("fox")


def sheet(text, name="sheet.csv"):
    Path(name).write_bytes(text.encode())
    return read_sheet(name)


def run():
    return goldframe.load(report("run.json", {"a": {"fox": {"x": 4, "y": 2}}, "b": {"fox": {"x": 1, "y": 1}}}))


def test_a_downloaded_sheet_is_read_with_its_blank_cells_left_out():
    read = sheet(
        "\ufeffid,model,attempt,human.correct,reference,reference:json,note,decision,tags\r\n"
        '007,bot,2,0,\'=1+1,,"two\nlines",Keep,\r\n'
        'b,,,,,"{""city"": null}",,drop,hard\r\n'
    )
    assert read.rows == [
        SheetRow("sheet.csv, line 2", "007", "bot", 2, None, {"correct": 0}, "=1+1", "two\nlines", "keep"),
        SheetRow("sheet.csv, line 4", "b", reference={"city": None}, decision="drop", fields={"tags": "hard"}),
    ]
    assert (read.references, read.dropped) == ({"007": "=1+1", "b": {"city": None}}, {"b"})


@pytest.mark.parametrize(
    ("text", "scores"),
    [
        ("My labels\n\nID ; Human.tone\na;4,5\n;\n", {"tone": 4.5}),
        ("case_id,dimension,score\na,tone,pass\n", {"tone": 1}),
        ("id,human_score\na,3\n", {"overall": 3}),
        ("id,human,score\na,3,5\n", {"overall": 3}),
        ("id,score.tone,human.tone\na,5,\n", {}),
    ],
)
def test_scores_are_read_as_people_type_them(text, scores):
    assert [(row.case_id, row.scores) for row in sheet(text).rows] == [("a", scores)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,human.x\na,high\n", "line 2: 'human.x' is \"high\", not a number"),
        ("id,decision\na,maybe\n", "line 2: 'decision' is \"maybe\". Write keep or drop"),
        ("id,attempt\na,0\n", "line 2: 'attempt' is"),
        ("id,reference\na,Lima\na,Quito\n", 'line 3: the reference of \'a\' is "Quito" here, and "Lima" at'),
        ("id,note\na,b,c\n", "line 2"),
    ],
)
def test_a_cell_that_cannot_be_read_is_named(text, message):
    with pytest.raises(SourceError, match=message):
        sheet(text)


def test_scores_land_on_their_own_result_and_overall_gets_a_row():
    tables = with_labels(run(), sheet(f"id,model,human.x,human.overall\n{FOX},b,2,\n{FOX},b,3,\n{FOX},a,,5\n"))
    labelled = tables.scores.drop_nulls("human_score").select("model", "dimension", "score", "human_score")
    assert labelled.rows() == [("b", "x", 1, 2.5), ("a", "overall", 3, 5)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,human.x\nwolf,1\n", "no result for the case 'wolf'"),
        (f"id,human.x\n{FOX},1\n", "has 2 results: a .attempt 1., b .attempt 1.. Add the columns model"),
        (f"id,model,human.x\n{FOX},c,1\n", "no result of that model"),
        (f"id,model,human.z\n{FOX},a,1\n", "no dimension 'z'"),
        (f"id,model,output_hash,human.x\n{FOX},a,{output_hash('1')},1\n", "scored another output"),
    ],
)
def test_a_score_that_fits_no_one_result_is_refused(text, message):
    with pytest.raises(SourceError, match=message):
        with_labels(run(), sheet(text))
