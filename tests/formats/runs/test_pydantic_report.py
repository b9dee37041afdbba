import pytest

import goldframe
from formats.runs.builders import means, table
from support import write_json


def case(name, *held, **fields):
    assertions = {f"check_{number}": {"value": value} for number, value in enumerate(held)}
    return {"name": name, "inputs": name, "output": "Lima", "assertions": assertions, **fields}


def report(*cases, **fields):
    return write_json("report.json", {"name": "answer", "cases": list(cases), **fields})


def test_assertions_are_pooled_over_cases_and_overall_is_each_cases_own_share():
    path = report(case("peru", True), case("chad", True, False, False))
    assert means(path)["assertions"] == pytest.approx(2 / 4)
    assert table(path, "results", "overall") == [(1,), (pytest.approx(1 / 3),)]


def test_an_evaluator_that_failed_leaves_no_overall_score():
    path = report(case("peru", True, evaluator_failures=[{"name": "Judge", "error_message": "429"}]))
    assert table(path, "scores", "dimension", "score", "reason")[0] == ("Judge", None, "429")
    assert table(path, "results", "overall") == [(None,)]


def test_labels_and_analyses_are_named_as_unread():
    path = report(case("peru", labels={"tone": {"value": "dry"}}), analyses=[{"type": "scalar", "title": "Accuracy"}])
    assert [each.split()[0] for each in goldframe.load(path).header.extra["unread_scores"]] == ["tone", "Accuracy"]
    assert table(path, "scores", "reason") == [("dry",)]
