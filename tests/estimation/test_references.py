"""Agreement with independent implementations and with the paper's own counts."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from unheard import estimate_bias
from unheard.estimation.stats.intervals import wilson
from unheard.estimation.stats.two_samples import auc, chi_squared


def test_selection_without_circumstances_is_quapys_em():
    from quapy.method.aggregative import EMQ

    rng = np.random.default_rng(0)
    raters, unrated = rng.random(20_000) < 0.2, rng.random(60_000) < 0.55
    wording = 2.0 * np.r_[raters, unrated] + rng.normal(size=80_000)
    p = expit(2 * wording - 2 + np.log(0.2 / 0.8))
    table = pl.DataFrame({"score": p, "dissatisfied": [*raters.tolist(), *[None] * len(unrated)]})

    shares, _ = EMQ.EM(np.array([0.8, 0.2]), np.c_[1 - p, p][len(raters) :], epsilon=1e-8)
    assert estimate_bias(table).methods["selection"].estimate == pytest.approx(shares[1], abs=0.005)


def test_chi_squared_on_the_papers_counts():
    assert chi_squared(5498, 27_057, round(0.545 * 139_786), 139_786).statistic == pytest.approx(
        10_600, rel=0.005
    )


def test_chi_squared_is_scipys():
    ours, theirs = (
        chi_squared(30, 100, 90, 400),
        stats.chi2_contingency([[30, 70], [90, 310]], False),
    )
    assert (ours.statistic, ours.p_value) == pytest.approx((theirs.statistic, theirs.pvalue))


@pytest.mark.parametrize("hits", [0, 7, 40])
def test_wilson_is_scipys(hits):
    theirs = stats.binomtest(hits, 40).proportion_ci(method="wilson")
    assert wilson(hits / 40, 40) == pytest.approx((theirs.low, theirs.high))


def test_auc_with_ties_is_scikit_learns():
    rng = np.random.default_rng(0)
    dissatisfied = rng.random(500) < 0.3
    scores = (dissatisfied + rng.normal(size=500)).round()
    assert auc(scores, dissatisfied)[0] == pytest.approx(roc_auc_score(dissatisfied, scores))
