from pathlib import Path

import pytest

import goldframe
from operations.verdicts.synthetic import text_run
from support import read_json, write_json


def answering(first):
    return lambda number: {"ground_truth": "Lima" if number else first}


def edit(change):
    document = read_json("g.json")
    change(document)
    write_json("g.json", document)


@pytest.mark.parametrize("golden", ["g.json", "g.yaml"])
def test_new_scores_bring_the_reference_that_they_were_judged_by(golden):
    goldframe.from_bench(text_run("a.json", [0, 1], answering("Sydney")), golden)
    run = text_run("b.json", [1, 1], answering("Canberra"))
    updated = goldframe.from_bench(run, update=golden)
    assert updated.tables.cases["ground_truth"].to_list() == ['"Canberra"', '"Lima"']
    assert goldframe.check(golden, run).passed


def test_a_reference_that_a_person_corrected_is_not_overwritten_by_an_older_run(cli):
    goldframe.from_bench(text_run("a.json", [0, 1], answering("Sydney")), "g.json")
    edit(lambda document: document["items"][0].update(expected="Canberra"))
    written = Path("g.json").read_bytes()
    ran = cli("dataset from-bench --update g.json a.json")
    assert (ran.code, "(c0)" in ran.err, Path("g.json").read_bytes()) == (2, True, written)


@pytest.mark.parametrize("golden", ["g.json", "g.yaml"])
def test_an_update_renews_scores_that_were_out_of_date(cli, golden):
    goldframe.from_bench(text_run("a.json", [0, 1], answering("Sydney")), golden)
    assert cli(f"dataset set {golden} c0 --reference Canberra").code == 0
    run = text_run("b.json", [1, 1], answering("Canberra"))
    assert goldframe.check(golden, run).verdict == "incomplete"
    assert goldframe.check(goldframe.from_bench(run, update=golden), run).passed
    assert "out_of_date" not in Path(golden).read_text(encoding="utf-8")


def test_a_removed_case_does_not_come_back(cli):
    goldframe.from_bench(text_run("a.json", [1, 1, 1]), "g.json")
    edit(lambda document: document["items"].pop(0))
    assert cli("dataset remove g.json c1").code == 0
    for _ in range(2):
        updated = goldframe.from_bench(text_run("b.json", [1, 1, 1, 1]), update="g.json")
        assert (updated.tables.cases["case_id"].to_list(), updated.left_out.removed) == (["c2", "c3"], 2)


def test_an_update_takes_a_new_evaluator_only_for_every_case():
    goldframe.from_bench(text_run("a.json", [1, 1], evaluators={"correct": "1"}, labels={"v": "1"}), "g.json")
    with pytest.raises(goldframe.UsageError, match="1 case would keep those"):
        goldframe.from_bench(text_run("b.json", [1], evaluators={"correct": "2"}), update="g.json")
    run = text_run("b.json", [1, 0], evaluators={"correct": "2"}, lower_is_better=["correct"])
    assert goldframe.check(goldframe.from_bench(run, update="g.json"), run).passed
    header = read_json("g.json")
    assert (header["evaluators"], header["lower_is_better"], header.get("labels")) == (
        {"correct": "2"},
        ["correct"],
        None,
    )
