from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.scored_sessions import HAPPY_ANSWER, hide, sessions
from unheard.estimation import analyse
from unheard.estimation.api import read_for_comparing
from unheard.estimation.comparisons.differences import between_periods
from unheard.estimation.stats.contrasts import Contrast

pytestmark = pytest.mark.filterwarnings("error")

DAY, TRUTH = pl.col("day"), pl.col("truth")
LAST_WEEK = DAY >= 35


def when(condition, then, otherwise=0.0):
    return pl.when(condition).then(then).otherwise(otherwise)


def change(table, grain="week", **options):
    return analyse(table, **options).changes.filter(grain=grain).row(0, named=True)


def second_week(table):
    readings = read_for_comparing(table, ["day"])
    later = (readings.table["day"] >= 7).to_numpy()
    return between_periods(readings, later, ~later)


@pytest.mark.parametrize("dropped", [[], ["own_words_score"]])
def test_a_rise_is_found_and_sized_though_the_survey_misses_it(desk, dropped):
    table = desk(a_day=600, share=when(LAST_WEEK, 0.31, 0.25), answers=when(TRUTH, 0.02, 0.06))
    week = change(table.drop(dropped))
    assert (week["direction"], week["baseline_direction"]) == ("up", "up")
    assert (week["rests_on"], week["survey_direction"]) == ("scores", "cannot_tell")
    assert week["baseline_change"] == pytest.approx(0.06, abs=0.02)


@pytest.mark.parametrize(
    "cause",
    [
        {},
        {"answers": when((DAY >= 7) & TRUTH, 0.04, 0.2)},
        {"canned": when(DAY >= 7, 0.15)},
        {"canned": when(DAY >= 7, -0.8)},
    ],
    ids=["nothing", "who answers", "a mild canned line", "a strong one"],
)
def test_no_change_of_feeling_is_seldom_called_one(desk, cause):
    calls = [second_week(desk(14, 200, seed=seed, **cause)).direction for seed in range(100)]
    assert calls.count("cannot_tell") >= 92


def test_the_range_covers_a_shift_of_labels_and_a_shift_of_every_chat(desk):
    covered = []
    for seed in range(20):
        table = desk(14, 1500, share=when(DAY >= 7, 0.35, 0.25), seed=seed)
        covered.append(second_week(table).size.covers(0.1))
        # Every chat goes a little worse, and a score means what it did.
        table = desk(14, 1500, drift=when(DAY >= 7, 0.6), seed=seed).with_columns(
            truth=pl.col("luck") < pl.col("score")
        )
        table = table.with_columns(
            dissatisfied=pl.when(pl.int_range(pl.len()) % 6 == 0).then(TRUTH)
        )
        rise = table.select(TRUTH.filter(DAY >= 7).mean() - TRUTH.filter(DAY < 7).mean()).item()
        covered.append(second_week(table).size.covers(rise))
    assert sum(covered) >= 36


def test_a_canned_line_is_named_as_wording_and_hides_no_rise(desk):
    week = change(desk(canned=when(LAST_WEEK, 1.0)))
    assert (week["direction"], week["only_wording"]) == ("cannot_tell", True)
    week = change(desk(canned=when(LAST_WEEK, -1.0), share=when(LAST_WEEK, 0.4, 0.25)))
    assert (week["direction"], week["rests_on"], week["only_wording"]) == ("up", "own_words", False)


@pytest.mark.parametrize("dropped", [[], ["own_words_score"]])
def test_the_raters_show_when_customers_merely_write_differently(desk, dropped):
    week = change(desk(a_day=1000, drift=when(LAST_WEEK, 1.0)).drop(dropped))
    assert (week["direction"], week["only_wording"]) == ("cannot_tell", True)


def test_a_day_is_held_against_its_own_weekday(desk):
    day = change(desk(a_day=1000, share=when(DAY % 7 == 6, 0.45, 0.2)), "day")
    assert (day["period"] - day["previous_period"]).days == 7
    assert (day["direction"], day["baseline_direction"]) == ("cannot_tell", "cannot_tell")


def test_partial_periods_are_marked_and_not_compared(desk):
    # From 31 March to the small hours of 2 June.
    table = desk(93, 100).filter(DAY >= 29, (DAY < 92) | (pl.col("started_at").dt.hour() < 3))
    result = analyse(table)
    assert result.trend.filter(grain="month")["partial"].to_list() == [True, False, False, True]
    assert result.changes.select("grain", "period").rows() == [
        ("day", date(2026, 6, 1)),
        ("week", date(2026, 5, 25)),
        ("month", date(2026, 5, 1)),
    ]
    assert "month" not in analyse(table.filter(DAY < 70)).changes["grain"]


def test_a_desk_that_closes_at_weekends_has_its_week_on_friday(desk):
    assert change(desk(40, 50).filter(DAY % 7 < 5))["period"] == date(2026, 4, 6)


def test_one_angry_customer_is_no_change(desk):
    angry = LAST_WEEK & (pl.col("luck") < 0.15)
    table = desk(share=when(angry, 1.0, 0.25))
    assert change(table)["direction"] == "up"
    one = table.with_columns(customer_id=pl.when(angry).then(pl.lit("the same")))
    assert change(one)["direction"] == "cannot_tell"


def test_a_shift_in_the_mix_is_told_from_a_group_getting_worse(desk):
    hard = pl.col("topic") == "hard"
    topic = when(pl.col("luck") < when(LAST_WEEK, 0.45, 0.1), pl.lit("hard"), pl.lit("easy"))
    week = change(desk(topic=topic, share=when(hard, 0.6, 0.15)), segments=["team", "topic"])
    assert (week["direction"], week["mix_attribute"], week["mix_value"]) == ("up", "topic", "hard")
    assert week["mix_part"] > 0.8
    week = change(desk(share=when(LAST_WEEK, 0.4, 0.25)), segments=["team", "topic"])
    assert (week["direction"], week["mix_part"]) == ("up", None)


def test_groups_are_compared_on_the_days_that_they_share(desk):
    team = when(LAST_WEEK & (pl.col("luck") < 0.5), pl.lit("new"), pl.lit("old"))
    bad_week = desk(team=team, share=when(LAST_WEEK, 0.5, 0.2))
    assert set(analyse(bad_week, segments=["team"]).segments["versus_rest"]) == {"cannot_tell"}
    bad_team = desk(team=team, share=when(pl.col("team") == "new", 0.52, 0.17))
    new = analyse(bad_team, segments=["team"]).segments.filter(value="new").row(0, named=True)
    assert (new["versus_rest"], new["difference"]) == ("higher", pytest.approx(0.35, abs=0.07))


def test_an_attribute_that_comes_with_the_rating_does_not_compare_raters_with_the_rest(desk):
    table = desk(answers=when(TRUTH, 0.04, 0.25))
    table = table.with_columns(pl.when(pl.col("dissatisfied").is_not_null()).then("team"))
    segments = analyse(table, segments=["team"]).segments
    assert set(segments["versus_rest"]) == {"cannot_tell"}
    assert set(segments["rests_on"]) == {"survey"}


@pytest.mark.parametrize("score", [None, pl.col("luck"), 0.3], ids=["none", "noise", "constant"])
def test_without_a_useful_score_only_the_raters_are_compared(desk, score):
    table = desk(share=when(LAST_WEEK, 0.5, 0.2)).with_columns(score=score, own_words_score=score)
    week = change(table)
    assert (week["direction"], week["change"]) == ("cannot_tell", None)
    assert (week["rests_on"], week["survey_direction"]) == ("survey", "up")


def test_where_nearly_all_rate_the_ratings_decide(desk):
    week = change(desk(share=when(LAST_WEEK, 0.35, 0.25), answers=0.95).with_columns(score=None))
    assert (week["direction"], week["rests_on"]) == ("up", "survey")


def test_reasons_are_ranked_by_unhappy_chats_and_not_by_rate(desk):
    rare, common = pl.col("luck") < 0.04, pl.col("topic") == "v"
    table = desk(
        share=0.15 + when(rare, 0.5) + when(common, 0.25),
        repeated_self=rare,
        waited_long=pl.col("team") == "a",
    )
    clear = analyse(table).reasons.filter(versus_rest="higher")
    assert clear["attribute", "value"].rows() == [("topic", "v"), ("repeated_self", "true")]
    assert clear["extra_unhappy"][0] == pytest.approx(0.25 * table.height / 5, rel=0.25)


@pytest.mark.parametrize("threshold", [2, 3, 4])
def test_each_week_and_team_has_its_csat(threshold):
    full = sessions(20_000).with_columns(dissatisfied=pl.col("rating") <= threshold)
    table = hide(full, HAPPY_ANSWER if threshold < 4 else -1.6)
    result = analyse(table, segments=["team"])
    csat = (pl.col("rating") >= 4).mean()
    for row in result.segments.to_dicts():
        truth, surveyed = (it.filter(team=row["value"]).select(csat).item() for it in (full, table))
        assert row["csat_surveyed"] == pytest.approx(surveyed)
        assert row["csat_overall_low"] < truth < row["csat_overall_high"]
    month = result.trend.filter(grain="month").row(0, named=True)
    assert (month["csat_overall_low"], month["csat_overall_high"]) == pytest.approx(
        (result.csat.overall.low, result.csat.overall.high), abs=0.02
    )


@given(st.integers(0, 999), st.integers(1, 60), st.sampled_from([0.0, 0.05, 0.5, 1.0]))
def test_a_difference_is_possible_and_turns_round_with_its_sides(desk, seed, a_day, answers):
    table = desk(14, a_day, answers=answers, share=when(DAY >= 7, 0.6, 0.2), seed=seed)
    readings = read_for_comparing(table, ["day"])
    later = (readings.table["day"] >= 7).to_numpy()
    there, back = (between_periods(readings, it, ~it).size for it in (later, ~later))
    assert -1 <= there.low <= (there.estimate or there.low) <= there.high <= 1
    assert (there.low, there.high) == pytest.approx((-back.high, -back.low))


def test_a_contrast_is_the_regression_with_a_term_for_each_stratum():
    rng = np.random.default_rng(0)
    stratum = rng.integers(6, size=400)
    group = (rng.random(400) < stratum / 6).astype(np.int64)
    values = stratum + 0.3 * group + rng.normal(size=400)
    design = np.column_stack([group, np.eye(6)[stratum]])
    ours = Contrast(group, 2, stratum, np.arange(400)).of(values)[1]
    assert ours.value == pytest.approx(np.linalg.lstsq(design, values)[0][0])
