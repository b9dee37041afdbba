import json
import re
from pathlib import Path

import pytest

import goldframe
from support import DATA, read_json, report, write_json


def settings(path="page.html"):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', Path(path).read_text())[1])


def judged_run(**second_result):
    document = read_json(report("run.json", {"bot": {"fox": {"quality": 3.217}, "owl": {"quality": 4.871}}}))
    for item, fields in zip(document["items"], ({}, second_result), strict=True):
        item["results"]["bot"]["scores"]["quality"]["explanation"] = "The judge's words."
        item["results"]["bot"] |= {"output": "An answer.", **fields}
    return write_json("run.json", document)


def test_the_file_holds_neither_the_judges_scores_nor_its_reasons(cli):
    ran = cli("review -o page.html --json", judged_run())
    assert (ran.code, ran.json["cases"], ran.json["outputs"], ran.json["dimensions"]) == (0, 2, 2, ["quality"])
    page = Path("page.html").read_text()
    assert "An answer." in page
    assert not re.search(r"3\.217|4\.871|words\.", page)


def test_a_failed_result_is_shown_with_its_error_and_cannot_be_scored():
    assert goldframe.review(judged_run(status="failed", output=None, error="It timed out."), "page.html").outputs == 1
    assert [bool(item["output_hash"]) for item in settings()["items"]] == [True, False]
    assert "It timed out." in Path("page.html").read_text()


def test_cases_and_models_are_chosen_and_no_model_always_comes_first():
    run = DATA / "reports/baseline.json"
    goldframe.review(run, "page.html")
    assert len({item["model"] for item in settings()["items"][::3]}) > 1
    outcome = goldframe.review(run, "page.html", where="'product' in tags", limit=2, model="flux-pro")
    assert (outcome.cases, {item["model"] for item in settings()["items"]}) == (2, {"flux-pro"})


def test_a_dataset_is_reviewed_without_scores_and_its_whole_input_is_shown():
    case = {"input": {"passage": "Peru is in the Andes.", "question": "Its capital?"}, "answer": "Lima"}
    assert goldframe.review([case], "page.html").dimensions == []
    page = Path("page.html").read_text()
    assert "passage: Peru is in the Andes.\nquestion: Its capital?" in page
    assert ">Lima<" in page


@pytest.mark.parametrize(
    ("scale", "buttons"), [(None, list("012345")), ("1-3", list("123")), ("0-1", ["0", "0.5", "1"]), ("0-100", [])]
)
def test_the_scale_decides_the_buttons(scale, buttons):
    goldframe.review(judged_run(), "page.html", scale=scale)
    assert re.findall(r'<button type="button" value="([\d.]+)"', Path("page.html").read_text()) == buttons


def test_a_secret_in_an_output_is_not_on_the_page_and_cannot_be_copied_into_a_reference():
    goldframe.review(judged_run(output="Use sk-proj-" + "a1B2c3D4" * 6), "page.html")
    assert "a1B2c3D4" not in Path("page.html").read_text()
    assert [item["copies"] for item in settings()["items"]] == [{"output": "An answer."}, {}]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("-o page.html --where false", "no case to review"),
        ("-o page.html --dimension qualty", "Did you mean 'quality'?"),
        ("-o page.html --scale 5-1", "as in 1-5"),
        ("-o page.html --model other", "no model 'other'"),
        ("-o run.json --force", "is an input"),
    ],
)
def test_what_cannot_be_reviewed_is_refused(cli, options, complaint):
    ran = cli(f"review {options}", judged_run())
    assert (ran.code, Path("page.html").exists()) == (2, False)
    assert complaint in ran.err


def test_more_cases_than_a_page_holds_are_refused():
    with pytest.raises(goldframe.UsageError, match="2,001 cases"):
        goldframe.review([{"prompt": str(number)} for number in range(2001)], "page.html")
