"""Ways in which the estimate could be confidently wrong. All the data is synthetic."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from benchmarks.scored_sessions import CIRCUMSTANCES, HAPPY_ANSWER, hidden_share, hide, sessions
from unheard import estimate_bias

DISSATISFIED = pl.col("dissatisfied")
TONE = (pl.col("score") / (1 - pl.col("score"))).log()
DRAWS = 100


def draws(log_odds, **world):
    for seed in range(DRAWS):
        table = hide(sessions(5000, seed=seed, **world), log_odds, seed=seed)
        yield estimate_bias(table, CIRCUMSTANCES), hidden_share(table)


@pytest.mark.parametrize(
    ("log_odds", "method"),
    [
        (HAPPY_ANSWER, "selection"),
        (HAPPY_ANSWER + 0.8 * pl.col("log_messages"), "selection"),
        (-2 - 0.5 * TONE, "transcript"),
    ],
    ids=["happy", "long and happy", "warm wording"],
)
def test_each_method_covers_under_its_own_assumption(log_odds, method):
    outcomes = [(r.methods[method], truth) for r, truth in draws(log_odds) if r.methods]
    errors = np.array([figure.estimate - truth for figure, truth in outcomes])
    assert np.mean([figure.covers(truth) for figure, truth in outcomes]) >= 0.9
    # Nor is that bought with width.
    assert np.mean([figure.width for figure, _ in outcomes]) < 1.5 * 2 * 1.96 * errors.std()


def test_no_bias_is_seldom_called_a_difference():
    assert sum(result.verdict != "no_clear_difference" for result, _ in draws(-1.6)) <= 5


def test_a_weak_model_widens_the_range_until_it_says_so():
    strong, weak, blind = (
        estimate_bias(hide(sessions(3000, separation=separation)), CIRCUMSTANCES)
        for separation in (1.9, 0.7, 0.0)
    )
    assert strong.non_raters.width < weak.non_raters.width / 1.5
    assert (blind.verdict, blind.reason.cause) == ("not_enough_signal", "weak_model")
    assert blind.non_raters.estimate == pytest.approx(
        blind.methods["transcript"].estimate, abs=0.005
    )


def test_few_dissatisfied_raters_give_the_survey_and_what_is_missing():
    table = pl.DataFrame({"dissatisfied": [True] * 10 + [False] * 190 + [None] * 900, "score": 0.2})
    result = estimate_bias(table)
    assert result.verdict == "not_enough_signal"
    assert (result.raters.low, result.raters.high) == pytest.approx((0.0274, 0.0896), abs=1e-4)
    assert (result.ratings_needed.dissatisfied, result.ratings_needed.satisfied) == (40, 0)
    assert 700 < result.ratings_needed.total <= 800
    assert result.non_raters.estimate is None


def test_when_both_extremes_answer_each_rating_level_gets_its_own_tilt():
    rng = np.random.default_rng(0)
    rating = rng.choice([1, 2, 3, 4, 5], 200_000, p=[0.2, 0.2, 0.05, 0.05, 0.5])
    wording = np.array([0, 3.0, 1.2, 0.3, 0, 0])[rating] + rng.normal(size=len(rating))
    full = pl.DataFrame({"score": expit(wording - 1), "dissatisfied": rating < 3, "rating": rating})
    table = hide(full, -2.5 + 1.2 * pl.col("rating").is_in([1, 5]))
    truth = hidden_share(table)
    by_level, one_tilt = (
        estimate_bias(t).methods["selection"] for t in (table, table.drop("rating"))
    )
    assert not one_tilt.covers(truth)
    assert by_level.covers(truth)
    assert abs(by_level.estimate - truth) < abs(one_tilt.estimate - truth) / 3


@pytest.mark.parametrize("memory", [1.0, 5.0], ids=["slightly", "near perfectly"])
def test_scores_fitted_on_the_raters_are_refused(memory):
    table = hide(sessions(separation=1.0))
    learnt = (DISSATISFIED.cast(pl.Int8) - 0.3).fill_null(0) * memory
    leaked = table.with_columns(
        score=expit(table.select(TONE + learnt * 1.3).to_series().to_numpy())
    )
    result = estimate_bias(leaked, CIRCUMSTANCES)
    assert (result.auc < 0.98) == (memory == 1)
    assert (result.verdict, result.reason.cause) == ("not_enough_signal", "scores_too_good")
    assert "out of sample" in result.reason.message
    assert not result.methods


def test_repeat_customers_widen_every_range():
    once = hide(sessions(4000))
    four_times = pl.concat([once] * 4).rename({"session_id": "customer_id"})
    alone, clustered, naive = (
        estimate_bias(table, CIRCUMSTANCES)
        for table in (once, four_times, four_times.drop("customer_id"))
    )
    for width in (lambda r: r.raters.width, lambda r: r.methods["transcript"].width):
        assert width(clustered) == pytest.approx(width(alone), rel=0.1)
        assert width(naive) == pytest.approx(width(alone) / 2, rel=0.1)


def test_sessions_never_offered_a_survey_are_a_group_of_their_own():
    asked = hide(sessions(), HAPPY_ANSWER).with_columns(offered=True)
    never = hide(sessions(2000, seed=1, share=0.8), -99).with_columns(offered=False)
    result = estimate_bias(pl.concat([asked, never]).drop("session_id"), CIRCUMSTANCES)
    alone = estimate_bias(asked, CIRCUMSTANCES)
    assert (result.sessions, result.never_offered.sessions) == (10_000, 2000)
    assert result.covered_share == 0.8
    assert result.bounds == alone.bounds
    assert result.overall.estimate == pytest.approx(alone.overall.estimate, abs=0.003)
    assert result.never_offered.reads_like > result.methods["transcript"].high


def test_non_raters_unlike_any_rater_could_be_anything():
    stayed = hide(sessions(), 5).with_columns(disconnected=False)
    # They read like everyone else, and nearly all left in anger.
    left = hide(sessions(600, seed=1), -99).with_columns(disconnected=True, truth=True)
    table = pl.concat([stayed, left]).drop("session_id")
    result = estimate_bias(table, [*CIRCUMSTANCES, "disconnected"])
    assert (result.verdict, result.reason.cause) == ("not_enough_signal", "no_overlap")
    assert result.unlike_raters == 600
    assert result.non_raters.estimate is None
    assert result.non_raters.covers(hidden_share(table))


def test_non_raters_without_a_score_could_be_anything():
    table = hide(sessions())
    unscored = DISSATISFIED.is_null() & (pl.int_range(pl.len()) % 10 == 0)
    result = estimate_bias(table.with_columns(pl.when(~unscored).then("score")))
    assert result.unlike_raters == table.select(unscored.sum()).item()
    assert result.non_raters.width > 0.09 + 0.85 * estimate_bias(table).non_raters.width


@pytest.mark.parametrize("scores", ["model", None])
def test_causes_that_cancel_defeat_the_model_but_not_the_bounds_or_follow_up(scores):
    # The wording's pull is just what the feeling's would be on average, and the other way.
    p = 1 / (1 + (0.7 - 2.1 * TONE).exp())
    table = hide(sessions(20_000), -1.5 - DISSATISFIED.cast(pl.Int8) - (1 - 0.63 * p).log())
    fooled = estimate_bias(table, CIRCUMSTANCES)
    assert not fooled.non_raters.covers(hidden_share(table))
    assert fooled.bounds.covers(table["truth"].mean())

    invited = pl.lit(np.random.default_rng(0).random(table.height) < 0.05) & DISSATISFIED.is_null()
    table = table.with_columns(
        score="score" if scores else None,
        followup_probability=0.05,
        followup_invited=invited,
        followup_dissatisfied=pl.when(invited).then("truth"),
    )
    asked = estimate_bias(table, CIRCUMSTANCES)
    assert (asked.basis, asked.rated) == ("followup", fooled.rated)
    assert asked.non_raters.covers(hidden_share(table))
    assert asked.overall.covers(table["truth"].mean())
    assert asked.non_raters.width < 0.07
    assert asked.reason is None
