"""Feeling and wording together, and what the data refute. All the data is synthetic."""

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize
from scipy.special import log_expit

from benchmarks.scored_sessions import CIRCUMSTANCES, HAPPY_ANSWER, hidden_share, hide, sessions
from unheard import estimate_bias
from unheard.estimation import analyse
from unheard.estimation.fitting import fit
from unheard.estimation.sessions import read_sessions

pytestmark = pytest.mark.filterwarnings("error")

Y = pl.col("dissatisfied").cast(pl.Float64)
TONE = (pl.col("score") / (1 - pl.col("score"))).log()
OPPOSING = -1.2 - Y + 0.5 * TONE
NO_WORDING, LINEAR, CONSTANT = (
    "no_wording_effect",
    "linear_wording_effect",
    "constant_feeling_effect",
)


def draws(log_odds, count=12, size=10_000, circumstances=CIRCUMSTANCES, **world):
    for seed in range(count):
        table = hide(sessions(size, seed=seed, **world), log_odds, seed=seed)
        yield estimate_bias(table, circumstances), hidden_share(table)


@pytest.mark.parametrize(
    ("log_odds", "refuted"),
    [
        (OPPOSING, NO_WORDING),
        (-2.2 - 0.7 * Y + 0.6 * (TONE + 0.5).abs(), LINEAR),
        (-1.5 - Y * (0.5 + pl.col("log_messages")), CONSTANT),
        (-1.5 + Y * pl.when(team="billing").then(-2).otherwise(0.5), CONSTANT),
    ],
    ids=["happy and curt", "happy and strongly worded", "by length", "by team"],
)
def test_the_range_covers_and_names_what_is_refuted(log_odds, refuted):
    results = list(draws(log_odds, circumstances=[*CIRCUMSTANCES, "team"]))
    assert sum(result.non_raters.covers(truth) for result, truth in results) >= 10
    assert sum(refuted in result.refuted for result, _ in results) >= 10
    assert np.mean([result.non_raters.width for result, _ in results]) < 0.3


def test_opposing_causes_give_no_verdict_the_wrong_way():
    for result, truth in draws(OPPOSING):
        assert truth > result.raters.estimate > result.methods["selection"].high
        assert result.verdict != "non_raters_more_satisfied"
        assert "sensitivity" in result.spanned


@pytest.mark.parametrize(
    ("log_odds", "separation"),
    [
        (HAPPY_ANSWER, 1.9),
        (-0.8 - 2.5 * Y, 1.3),
        (-2.8 + 0.3 * pl.col("rating"), 1.9),
    ],
    ids=["happy", "a large tilt and a weak model", "each star adds"],
)
def test_feeling_alone_is_seldom_taken_for_wording(log_odds, separation):
    results = [result for result, _ in draws(log_odds, 20, separation=separation)]
    assert sum(NO_WORDING in result.refuted for result in results) <= 2
    assert all("selection" in result.spanned for result in results)


def test_much_data_refutes_nothing_over_a_trace_and_gives_no_certainty():
    ((result, truth),) = draws(HAPPY_ANSWER + 0.03 * TONE, 1, 300_000)
    assert (result.refuted, result.verdict) == ((), "non_raters_less_satisfied")
    assert result.methods["joint"].covers(truth)
    assert result.methods["joint"].width > 0.05


def test_the_tilt_is_where_the_exact_likelihood_puts_it():
    table = hide(sessions(12_000), OPPOSING).drop("rating")
    model = fit(read_sessions(table), 50, cross_fitted=True).model
    score = model.design.terms[1] / model.design.terms[1].std()

    def loss(b):
        eta = b[0] + b[1] * score + np.log1p(model.p * np.expm1(b[2]))
        priors = ((b[1] / 0.5) ** 2 + b[2] ** 2) / 2
        return priors - log_expit(np.where(model.sessions.rated, -eta, eta)).sum()

    assert model.tilt < 0
    assert model.wording.tilts[0] == pytest.approx(minimize(loss, np.zeros(3)).x[2], abs=0.1)


def test_csat_periods_and_segments_allow_for_the_wording_too():
    full = sessions(30_000)
    table = hide(full, OPPOSING)
    result = analyse(table, CIRCUMSTANCES, segments=["team"])
    assert "selection" not in result.bias.spanned
    assert result.csat.overall.covers((full["rating"] >= 4).mean())
    truth = pl.col("truth").mean()
    weeks = table.group_by(period=pl.col("started_at").dt.date().dt.truncate("1w")).agg(truth)
    for groups in (
        result.trend.filter(grain="week").join(weeks, "period"),
        result.segments.join(table.group_by(value="team").agg(truth), "value"),
    ):
        assert groups.height >= 3
        assert groups.select(pl.col("truth").is_between("overall_low", "overall_high").all()).item()
