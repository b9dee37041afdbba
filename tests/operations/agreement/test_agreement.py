from pathlib import Path

import numpy as np
import polars as pl
import pytest

import goldframe
from goldframe.operations.agreement import measures
from support import read_json, report, write_json

MAP = ["model=model", "score.quality=judge"]


def measured(judge, human, **columns):
    """Synthetic scores, one case each unless `columns` say otherwise."""
    rows = pl.DataFrame({"id": [f"case-{n}" for n in range(len(judge))], "model": "bot", **columns})
    labels = rows.with_columns(pl.Series("human.quality", human, pl.Float64))
    return goldframe.agreement(rows.with_columns(judge=pl.Series(judge, dtype=pl.Float64)), labels=labels, map=MAP)


def test_ten_pass_or_fail_scores_worked_by_hand():
    outcome = measured([1, 1, 1, 1, 1, 1, 1, 0, 0, 0], [1, 1, 1, 1, 1, 0, 0, 0, 0, 0])
    (found,) = outcome.dimensions
    assert (found.n, found.kappa, found.bias) == (10, pytest.approx(0.6), pytest.approx(0.2))
    assert [found.pearson, found.spearman, found.kendall] == pytest.approx([15 / (21 * 25) ** 0.5] * 3)
    assert (found.confusion.scores, found.confusion.counts) == ([0, 1], [[3, 2], [0, 5]])
    assert all(low < getattr(found, name) < high for name, (low, high) in found.intervals.items())
    assert len(found.intervals) == 5
    assert [(each.case_id, each.score, each.human_score) for each in outcome.disagreements] == [
        ("case-5", 1, 0),
        ("case-6", 1, 0),
    ]


def test_models_are_ordered_within_each_case():
    ids, models = ["a", "a", "a", "b", "b"], ["x", "y", "z", "x", "y"]
    order = measured([5, 4, 4, 1, 2], [3, 2, 1, 5, 4], id=ids, model=models).dimensions[0].ordering
    assert (order.pairs, order.same, order.tied) == (4, 2, 1)


def test_scores_on_different_scales_have_correlations_alone():
    outcome = measured([0, 0, 1, 1, 1], [1, 2, 5, 4, 1])
    (found,) = outcome.dimensions
    assert (found.kappa, found.bias, found.confusion) == (None, None, None)
    assert found.pearson > 0
    assert outcome.disagreements[0].case_id == "case-4"
    assert "different scales" in outcome.notes[0]


def test_a_judge_that_passes_everything_has_no_correlation_and_a_kappa_of_zero():
    outcome = measured([1] * 6, [1, 1, 1, 1, 1, 0])
    assert (outcome.dimensions[0].pearson, outcome.dimensions[0].kappa) == (None, pytest.approx(0))
    assert "the judge gave every output the same score" in outcome.notes[0]


def test_an_interval_covers_the_truth_though_the_outputs_of_a_case_are_alike():
    random, covered = np.random.default_rng(0), 0
    for _ in range(200):
        human, judge = np.repeat(random.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 60), 5, axis=0).T
        low, high = measures.interval(measures.pearson, judge, human, np.repeat(np.arange(60), 5))
        covered += low < 0.6 < high
    assert 182 <= covered <= 198


def test_a_reports_own_human_scores_are_used_and_a_sheet_goes_before_them(cli):
    document = read_json(report("run.json", {"bot": {f"p{n}": {"quality": n} for n in range(1, 6)}}))
    for number, item in enumerate(document["items"], 1):
        item["id"] = f"c{number}"
        item["results"]["bot"]["scores"]["quality"] |= {"human_score": number, "explanation": "Sharp."}
    write_json("run.json", document)
    assert cli("agreement run.json --json").json["dimensions"][0]["kappa"] == 1
    case_id = goldframe.load("run.json").cases["case_id"][4]
    Path("labels.csv").write_text(f"id,human.quality\n{case_id},1\n")
    ran = cli("agreement run.json --labels labels.csv")
    assert ran.code == 0
    assert "Sharp." in ran.out.partition("Worst disagreements")[2]
    assert cli("agreement run.json --labels labels.csv --json").json["dimensions"][0]["bias"] == pytest.approx(0.8)


def test_a_run_without_peoples_scores_is_an_error(cli):
    ran = cli("agreement", report("run.json", {"bot": {"fox": {"quality": 4}}}))
    assert ran.code == 2
    assert "holds no scores by people" in ran.err


def test_the_published_correlation_of_tifa_with_its_raters(cli, shared):
    options = "--map id=item --map model=system --map score.tifa=score --map human.tifa=human --json"
    (found,) = cli(f"agreement {options}", shared / "samples/scores/tifa.csv").json["dimensions"]
    assert (found["n"], round(found["pearson"], 4), found["kappa"]) == (800, 0.5967, None)
