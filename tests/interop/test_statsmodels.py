import numpy as np
import pytest
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.weightstats import DescrStatsW

import goldframe
from operations.verdicts.synthetic import write_scores


@pytest.mark.parametrize("seed", range(5))
def test_paired_tests_and_holm_agree(seed):
    random = np.random.default_rng(seed)
    before = {f"judged {n}": random.normal(3, 1, 80) for n in range(6)}
    after = {name: scores + random.normal(-0.1, 0.5, 80) for name, scores in before.items()}
    for n in range(4):
        before[f"passed {n}"], after[f"passed {n}"] = random.random(80) < 0.7, random.random(80) < 0.55
    files = write_scores("before.json", before), write_scores("after.json", after)
    rows = goldframe.compare(*files, dimension=list(before)).dimensions

    def p_value(name):
        if name.startswith("judged"):
            return DescrStatsW(after[name] - before[name]).ttest_mean()[1]
        table = np.bincount(2 * before[name] + after[name], minlength=4).reshape(2, 2)
        return mcnemar(table, exact=True).pvalue

    theirs = [p_value(row.dimension) for row in rows]
    assert len(rows) == 10
    assert [row.p_value for row in rows] == pytest.approx(theirs, rel=1e-9)
    assert [row.p_adjusted for row in rows] == pytest.approx(multipletests(theirs, method="holm")[1], rel=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_clustered_errors_agree(seed):
    random = np.random.default_rng(seed)
    groups = random.integers(0, 15, 120)
    before = random.normal(3, 1, 120)
    after = before + random.normal(-0.1, 0.3, 15)[groups] + random.normal(0, 0.3, 120)
    write_scores("before.json", {"q": before}, [{"doc": int(group)} for group in groups])
    (row,) = goldframe.compare("before.json", write_scores("after.json", {"q": after}), cluster="doc").dimensions
    fit = OLS(after - before, np.ones(120)).fit(cov_type="cluster", cov_kwds={"groups": groups}, use_t=True)
    theirs = (*fit.params, *fit.bse, *fit.pvalues, *fit.conf_int()[0])
    assert (row.delta, row.stderr, row.p_value, row.ci_low, row.ci_high) == pytest.approx(theirs, rel=1e-9)
