from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import goldframe
from operations.verdicts.synthetic import write_scores
from support import read_json, report, result, write_json


def pair(before, after, **options):
    return goldframe.compare(write_scores("before.json", before), write_scores("after.json", after), **options)


def test_four_cases_worked_by_hand(cli):
    write_scores("before.json", {"q": [4, 4, 5, 3]})
    write_scores("after.json", {"q": [3, 2, 2, 1]})
    ran = cli("compare before.json after.json --json")
    (row,) = ran.json["dimensions"]
    # The differences are -1, -2, -3 and -2, so their variance is 2/3; t(3) has 3.1824 as its 97.5th percentile.
    expected = {"n": 4, "baseline": 4, "candidate": 2, "delta": -2, "stderr": (1 / 6) ** 0.5}
    expected |= {"ci_low": -3.29923, "ci_high": -0.70077, "p_value": 0.016277, "p_adjusted": 0.016277}
    assert {key: row[key] for key in expected} == pytest.approx(expected, rel=1e-4)
    assert (ran.code, ran.json["passed"], ran.json["fell"][0]["text"]) == (1, False, "case 2")


def test_generated_runs_agree_with_scipy():
    random = np.random.default_rng(1)
    before = {f"d{n}": random.normal(0, 10.0**n, 50) for n in range(-2, 3)}
    after = {name: scores + random.normal(0.2, 1, 50) * scores.std() for name, scores in before.items()}
    for row in pair(before, after, dimension=list(before)).dimensions:
        test = stats.ttest_rel(after[row.dimension], before[row.dimension])
        ours = (row.p_value, row.delta / row.stderr, row.ci_low, row.ci_high)
        assert ours == pytest.approx((test.pvalue, test.statistic, *test.confidence_interval()), rel=1e-8)


def test_eight_flips_in_a_hundred_are_significant_and_listed(cli):
    write_scores("before.json", {"right": [1] * 70 + [0] * 30})
    write_scores("after.json", {"right": [0] * 8 + [1] * 62 + [0] * 30})
    ran = cli("compare before.json after.json --json")
    (row,) = ran.json["dimensions"]
    assert (ran.code, row["test"], row["p_value"], row["p_adjusted"]) == (1, "mcnemar", *[pytest.approx(2 / 2**8)] * 2)
    assert [(fall["text"], fall["flipped"]) for fall in ran.json["fell"]] == [(f"case {n}", True) for n in range(8)]
    printed = cli("compare before.json after.json --markdown r.md").out
    assert all(f"case {n} " in printed for n in range(8))
    assert "8 cases flipped for the worse" in Path("r.md").read_text(encoding="utf-8")


def test_gemma_9b_is_worse_than_27b_on_truthfulqa(cli, shared):
    runs = [shared / f"samples/peers/scores-truthfulqa/google__gemma-2-{size}" for size in ("27b", "9b")]
    ran = cli("compare --dimension bleu_acc --json", *runs)
    (row,) = ran.json["dimensions"]
    assert (ran.code, row["n"], row["worse"], row["better"], f"{row['p_value']:.3e}") == (1, 817, 129, 69, "2.409e-05")


def test_holm_spares_one_chance_result_among_ten():
    same = np.tile([1.0, -1.0], 15)
    before = {f"d{n}": np.full(30, 3.0) for n in range(10)}
    compared = pair(before, {name: 3 + same - 0.45 * (name == "d0") for name in before}, dimension=list(before))
    first = compared.dimensions[0]
    assert (first.p_value < 0.05, first.p_adjusted, compared.passed) == (True, pytest.approx(10 * first.p_value), True)


def test_the_margin_and_the_direction_decide_what_is_worse():
    before, after = {"q": [4.4] * 5, "cost": [2, 2, 2, 2, 2]}, {"q": [4.1] * 5, "cost": [3, 3, 3, 3, 3.1]}
    assert [row.verdict for row in pair(before, after).dimensions] == ["better", "worse", "better"]
    assert pair(before, after, margin=0.3).passed
    flipped = pair(before, after, dimension=["cost"], lower_is_better=["cost"])
    assert (flipped.passed, flipped.dimensions[0].delta, flipped.fell[0].text) == (False, pytest.approx(1.02), "case 4")


def test_a_falling_cost_is_no_loss_in_overall():
    compared = pair(
        {"q": [4, 5, 3], "cost": [3, 3, 3]}, {"q": [4, 5, 3], "cost": [1, 1, 1.1]}, lower_is_better=["cost"]
    )
    assert [(row.dimension, row.verdict) for row in compared.dimensions] == [("cost", "better"), ("q", "unclear")]


def test_a_run_equals_itself_in_any_order():
    runs = {f"case {n}": {"a": n / 10, "b": 4.1, "c": 3.3} for n in range(12)}
    compared = goldframe.compare(report("a.json", {"m": runs}), report("b.json", {"m": dict(reversed(runs.items()))}))
    assert (compared.passed, compared.fell) == (True, [])
    assert {(row.delta, row.stderr, row.p_value) for row in compared.dimensions} == {(0, 0, 1)}


def test_one_case_cannot_be_tested_so_any_fall_fails():
    assert pair({"q": [4]}, {"q": [4]}).passed
    compared = pair({"q": [4]}, {"q": [3]})
    assert (compared.passed, compared.dimensions[0].p_value) == (False, None)


def test_attempts_are_averaged_within_a_case_first():
    tries = {"a": [1, 2, 3], "b": [5]}
    items = [{"prompt": p, "results": {"m": {"attempts": [result({"q": q}) for q in qs]}}} for p, qs in tries.items()]
    after = write_json("after.json", {"eval_type": "bench", "items": items})
    (row,) = goldframe.compare(report("before.json", {"m": {"a": {"q": 3}, "b": {"q": 3}}}), after).dimensions
    assert (row.n, row.candidate) == (2, 3.5)


def test_clusters_and_slices_follow_metadata():
    metadata = [{"doc": "x"}, {"doc": "x"}, {"doc": "y"}, {"doc": "y"}, {}]
    write_scores("before.json", {"q": [4] * 5}, metadata)
    compared = goldframe.compare(
        "before.json", write_scores("after.json", {"q": [3, 3, 2, 2, 5]}), cluster="doc", by="doc"
    )
    (row,) = compared.dimensions
    # About the mean of -1, the three clusters sum to 0, -2 and 2.
    assert (row.clusters, row.stderr) == (3, pytest.approx((8 * 3 / 2) ** 0.5 / 5))
    assert [(row.slice, row.n, row.delta) for row in compared.slices] == [("x", 2, -1), ("y", 2, -2), (None, 1, 1)]


def test_the_candidate_must_score_what_the_baseline_scored(cli):
    fine = {"q": 4, "r": 4}
    report("before.json", {"m": {"a": fine, "b": fine, "gone": fine, "broke": fine, "half": fine, "never": None}})
    report("after.json", {"m": {"a": fine, "b": fine, "broke": None, "half": {"q": 4}, "never": None, "new": fine}})
    ran = cli("compare before.json after.json --json")
    listed = {key: [gap["text"] for gap in ran.json[key]] for key in ("missing", "unscored", "new", "unchecked")}
    assert listed == {"missing": ["gone"], "unscored": ["broke", "half"], "new": ["new"], "unchecked": ["never"]}
    assert (ran.code, ran.json["verdict"]) == (1, "incomplete")
    assert cli("compare before.json after.json --allow-missing --html r.html").code == 0


def test_two_models_of_one_report(cli):
    models = {
        name: {f"case {n}": {"q": score + n % 2 * step} for n in range(8)}
        for name, score, step in (("good", 4, 0.1), ("bad", 2, 0.2))
    }
    report("both.json", models)
    assert cli("compare both.json --baseline-model good --candidate-model bad").code == 1
    assert cli("compare both.json both.json --baseline-model bad --candidate-model good").code == 0
    assert goldframe.compare("both.json", report("one.json", {"bad": models["bad"]})).baseline_model == "bad"


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("run.json other.json", "share no case"),
        ("run.json renamed.json", "share no dimension"),
        ("run.json scaled.json", "cannot be compared"),
        ("run.json huge.json", "too large for statistics"),
        ("run.json", "Name a second run"),
        ("two.json two.json", "Choose one with --model or --baseline-model: m, n"),
        ("run.json run.json --dimension qualty", "Did you mean 'quality'?"),
        ("run.json run.json --lower-is-better cost", "no dimension 'cost'"),
        ("run.json run.json --by dc", "Did you mean 'doc'?"),
        ("run.json run.json --cluster doc", "one cluster"),
        ("run.json run.json --margin nan", "--margin is nan"),
    ],
)
def test_a_mistake_is_named(cli, line, complaint):
    write_scores("run.json", {"quality": [1, 2]}, [{"doc": "x"}] * 2)
    write_scores("huge.json", {"quality": [1e200, -1e308]})
    write_scores("renamed.json", {"a": [1, 2], "b": [1, 2]})
    write_json("scaled.json", {**read_json("run.json"), "scale": [0, 1]})
    report("other.json", {"m": {"another": {"quality": 1}}})
    report("two.json", {model: {"a": {"q": 1}} for model in "mn"})
    ran = cli(f"compare {line}")
    assert (ran.code, ran.out) == (2, "")
    assert complaint in ran.err
