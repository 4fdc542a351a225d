"""The Newton solver, against statsmodels and a general-purpose optimiser."""

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from statsmodels.api import Logit

from unheard import estimate_bias
from unheard.estimation.stats import logistic
from unheard.estimation.stats.clusters import Cells


def sample(size):
    rng = np.random.default_rng(0)
    terms = np.vstack([np.ones(size), rng.normal(size=(2, size))]).astype(np.float32)
    return rng, terms, np.array([-1.0, 0.8, -0.4]) @ terms


@pytest.mark.parametrize("size", [2_000, 250_000])  # the second starts from a fit to a sample
def test_the_fit_and_its_standard_errors_are_statsmodels(size):
    rng, terms, log_odds = sample(size)
    outcome = rng.random(size) < expit(log_odds)
    ours = logistic.fit_logistic(terms, outcome, np.full(3, 1e6))
    theirs = Logit(outcome, terms.T.astype(float)).fit(disp=False)
    assert (np.abs(ours.coefficients - theirs.params) < 0.01 * theirs.bse).all()
    assert np.sqrt(np.diag(np.linalg.inv(ours.information))) == pytest.approx(theirs.bse, rel=0.01)


def test_the_tilted_fit_is_the_maximum_that_scipy_finds():
    rng, terms, log_odds = sample(20_000)
    p, prior_sd = rng.beta(0.5, 1, 20_000), np.array([10.0, 0.02, 5.0])
    outcome = rng.random(20_000) < expit(log_odds + np.log1p(p * np.expm1(1.5)))

    def loss(b):
        eta = b[:3] @ terms + np.log1p(p * np.expm1(b[3]))
        return ((b[:3] / prior_sd) ** 2).sum() / 2 - log_expit(np.where(outcome, eta, -eta)).sum()

    ours = logistic.fit_tilted_logistic(terms, p, outcome, prior_sd).coefficients
    assert ours == pytest.approx(minimize(loss, np.zeros(4)).x, abs=1e-3)


def test_the_sandwich_variance_of_a_mean_is_statsmodels():
    from statsmodels.api import OLS

    rng = np.random.default_rng(0)
    customer = np.sort(rng.integers(0, 300, 2000))
    values = rng.normal(size=300)[customer] + rng.normal(size=2000)
    options = {"groups": customer, "use_correction": False}
    theirs = OLS(values, np.ones(2000)).fit(cov_type="cluster", cov_kwds=options).bse ** 2
    assert Cells.whole(customer).variance((values - values.mean()) / 2000) == pytest.approx(theirs)


def test_a_fit_that_does_not_converge_gives_no_estimate(monkeypatch):
    rng, _, log_odds = sample(5_000)
    outcome = pl.Series(rng.random(5_000) < expit(log_odds)).set(
        pl.Series(rng.random(5_000) < 0.7), None
    )
    table = pl.DataFrame({"score": expit(log_odds), "dissatisfied": outcome})
    assert estimate_bias(table).non_raters.estimate is not None
    monkeypatch.setattr(logistic, "MAX_STEPS", 1)
    result = estimate_bias(table)
    assert (result.reason.cause, result.non_raters.estimate) == ("no_convergence", None)
