"""`agreement` beside scikit-learn and SciPy, on public scores and on synthetic ones."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score, confusion_matrix

import goldframe


def measured(frame, judge, human):
    mapping = ["id=item", "model=system", f"score.rating={judge}", f"human.rating={human}"]
    return goldframe.agreement(frame.select("item", "system", judge, human), map=mapping).dimensions[0]


def assert_as_scikit_learn(frame, judge, human):
    found = measured(frame, judge, human)
    assert found.kappa == pytest.approx(cohen_kappa_score(frame[judge], frame[human]))
    assert found.confusion.counts == confusion_matrix(frame[human], frame[judge]).tolist()


def test_kappa_of_the_two_raters_of_tifa(shared):
    assert_as_scikit_learn(pl.read_csv(shared / "samples/scores/tifa.csv"), "human1", "human2")


@pytest.mark.parametrize("categories", [2, 3, 5, 10])
def test_kappa_of_synthetic_scores_where_the_judge_never_gives_the_lowest(categories):
    random = np.random.default_rng(categories)
    human = random.integers(1, categories + 1, 300)
    judge = np.clip(human + random.integers(-1, 2, 300), min(2, categories - 1), categories)
    frame = pl.DataFrame({"item": range(300), "system": "bot", "judge": judge, "human": human})
    assert_as_scikit_learn(frame, "judge", "human")


@pytest.mark.parametrize("name", ["tifa.csv", "hanna.csv"])
def test_correlations(shared, name):
    frame = pl.read_csv(shared / "samples/scores" / name)
    found = measured(frame, "score", "human")
    expected = [
        test(frame["score"], frame["human"]).statistic for test in (stats.pearsonr, stats.spearmanr, stats.kendalltau)
    ]
    assert (found.n, [found.pearson, found.spearman, found.kendall]) == (frame.height, pytest.approx(expected))
