"""The exact tests against enumeration and SciPy, on seeded random inputs."""

from itertools import combinations, product

import numpy as np
import polars as pl
import pytest
from scipy import stats

from goldframe.operations.verdicts.scoring import rounded
from goldframe.operations.verdicts.statistics import lost_attempts, multiplicity, pass_fail, sign_flip
from goldframe.operations.verdicts.statistics.sample import PairedSample


def sample_of(cases):
    before, after = (np.array([np.mean(case[side]) for case in cases]) for side in (0, 1))
    runs, attempts = (np.array([len(case[side]) for case in cases]) for side in (0, 1))
    order = np.arange(len(cases))
    return PairedSample(order, before, after - before, runs, attempts, 0 * before, order)


@pytest.mark.parametrize("seed", range(4))
def test_pass_fail_p_values_are_exact_over_every_way_to_deal_out_the_attempts(seed):
    random = np.random.default_rng(seed)
    deals = []
    for _ in range(3):
        scores, attempts = random.permutation([0, 1, *random.integers(0, 2, 2)]), random.integers(1, 3)
        deals.append([(np.delete(scores, new), scores[list(new)]) for new in combinations(range(4), attempts)])
    p_values = np.array([pass_fail.p_values(sample_of(cases), 0.0).worse for cases in product(*deals)])
    assert [np.mean(p_values <= p + 1e-12) for p in p_values] == pytest.approx(p_values)


def test_pass_fail_is_mcnemars_test_on_many_single_attempts():
    cases = [([1], [0])] * 2100 + [([0], [1])] * 1900 + [([1], [1])] * 50
    assert pass_fail.p_values(sample_of(cases), 0.0).worse == pytest.approx(stats.binom.cdf(1900, 4000, 0.5))


@pytest.mark.parametrize("seed", range(4))
def test_sign_flips_agree_with_scipy(seed):
    gains = np.random.default_rng(seed).choice([-4, -3, -2, -1, 1, 2], 9).astype(float)
    theirs = stats.permutation_test([gains], np.sum, permutation_type="samples", alternative="less").pvalue
    assert sign_flip.p_values([(np.zeros(1), np.array([gain])) for gain in gains]).worse == pytest.approx(theirs)


@pytest.mark.parametrize("counts", [(4, 5, 1, 41), (30, 1000, 12, 900), (0, 10, 3, 10)])
def test_lost_attempts_agree_with_scipy(counts):
    lost, made, lost_before, made_before = counts
    theirs = stats.fisher_exact([[lost, made - lost], [lost_before, made_before - lost_before]], alternative="greater")
    assert lost_attempts.p_value(*counts) == pytest.approx(theirs.pvalue)


def test_tarone_counts_only_the_tests_that_could_be_significant():
    assert multiplicity.tarone([0.001, 0.02, 0.03, 0.5, 1.0], 0.05) == 2
    assert multiplicity.tarone([0.0] * 7, 0.05) == 7


@pytest.mark.parametrize("places", [2, 4])
def test_scores_round_as_python_does(places):
    values = (np.random.default_rng(0).integers(-50000, 50000, 5000) / 10 ** (places + 1)).tolist()
    assert rounded(pl.Series([*values, None]), places).to_list() == [*(round(x, places) for x in values), None]
