from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from benchmarks.scored_sessions import (
    CIRCUMSTANCES,
    HAPPY_ANSWER,
    START,
    hidden_share,
    hide,
    sessions,
)
from unheard import InputError
from unheard.estimation import analyse, restatements

pytestmark = pytest.mark.filterwarnings("error")

STARTED, DISSATISFIED = pl.col("started_at"), pl.col("dissatisfied")
ROW = pl.int_range(pl.len())
SECOND_WEEK = START + timedelta(days=7) <= STARTED
AFTER_TWO_WEEKS = START + timedelta(days=14)


@pytest.fixture(scope="module")
def table():
    return hide(sessions(20_000), HAPPY_ANSWER)


@pytest.fixture(scope="module")
def analysis(table):
    return analyse(table, CIRCUMSTANCES, segments=["team"])


def weeks(frame):
    return frame.filter(grain="week").to_dicts()


def covers(row, figure, value):
    return row[f"{figure}_low"] <= value <= row[f"{figure}_high"]


def test_every_grain_accounts_for_every_session(table):
    table = table.with_columns(offered=ROW % 10 > 0)
    result = analyse(table, CIRCUMSTANCES)
    totals = result.trend.group_by("grain").agg(pl.sum("sessions", "rated", "never_offered"))
    bias = result.bias
    assert set(totals.drop("grain").rows()) == {(20_000, bias.rated, bias.never_offered.sessions)}


def test_one_period_agrees_with_the_headline(analysis):
    month = analysis.trend.filter(grain="month").row(0, named=True)
    headline = analysis.bias.overall
    assert (month["overall"], month["overall_low"], month["overall_high"]) == pytest.approx(
        (headline.estimate, headline.low, headline.high), abs=0.01
    )


def test_days_are_cut_in_the_zone():
    times = [datetime(2026, 3, 31, hour, tzinfo=UTC) for hour in (14, 15)]
    table = pl.DataFrame({"score": None, "dissatisfied": True, "started_at": times})
    months = analyse(table, timezone="Asia/Tokyo").trend.filter(grain="month")
    assert months["period"].to_list() == [date(2026, 3, 1), date(2026, 4, 1)]
    with pytest.raises(InputError, match="Unknown time zone 'Tokyo'"):
        analyse(table, timezone="Tokyo")


def test_without_times_there_is_no_trend(table, analysis):
    for timeless in (table.drop("started_at"), table.with_columns(started_at=None)):
        result = analyse(timeless, CIRCUMSTANCES)
        assert result.trend.is_empty()
        assert result.changes.is_empty()
        assert (result.trend.schema, result.changes.schema, result.segments.schema) == (
            analysis.trend.schema,
            analysis.changes.schema,
            analysis.segments.schema,
        )


def test_provisional_periods_are_marked_and_their_scores_are_compared_at_once(table):
    result = analyse(table, provisional_from=START + timedelta(days=20, hours=5))
    assert [week["provisional"] for week in weeks(result.trend)] == [False, False, True, True]
    assert result.changes.select("grain", "period", "previous_period").rows() == [
        ("day", date(2026, 3, 29), date(2026, 3, 22)),
        ("week", date(2026, 3, 23), date(2026, 3, 16)),
    ]


def test_a_change_of_source_is_marked(table):
    source = pl.when(SECOND_WEEK & (ROW % 2 == 0)).then(pl.lit("new")).otherwise(pl.lit("old"))
    trend = weeks(analyse(table.with_columns(source=source)).trend)
    assert [(week["sources"], week["source_changed"]) for week in trend[:3]] == [
        ("old", False),
        ("new, old", True),
        ("new, old", False),
    ]


def test_a_change_in_who_answers_is_not_a_change_in_service():
    table = hide(sessions(30_000, days=14), pl.when(SECOND_WEEK).then(HAPPY_ANSWER).otherwise(-1.6))
    result = analyse(table, CIRCUMSTANCES, provisional_from=AFTER_TWO_WEEKS)
    first, second = weeks(result.trend)
    assert second["raters_high"] < first["raters_low"] - 0.1
    assert covers(first, "non_raters", hidden_share(table.filter(~SECOND_WEEK)))
    assert covers(second, "non_raters", hidden_share(table.filter(SECOND_WEEK)))
    assert result.bias.non_raters.covers(hidden_share(table))
    assert weeks(result.changes)[0]["direction"] == "cannot_tell"


@pytest.mark.parametrize(("share", "direction"), [(0.45, "up"), (0.15, "down")])
def test_a_real_change_is_found(share, direction):
    before = sessions(30_000, days=14).filter(~SECOND_WEEK)
    after = sessions(30_000, days=14, seed=1, share=share).filter(SECOND_WEEK)
    table = hide(pl.concat([before, after]).drop("session_id"), HAPPY_ANSWER)
    change = weeks(analyse(table, CIRCUMSTANCES, provisional_from=AFTER_TWO_WEEKS).changes)[0]
    assert change["direction"] == direction
    assert (
        change["low"]
        < after["dissatisfied"].mean() - before["dissatisfied"].mean()
        < change["high"]
    )


def test_small_periods_cover_too():
    table = hide(sessions(60_000, days=200), HAPPY_ANSWER)
    truth = table.group_by(period=STARTED.dt.date()).agg(pl.col("truth").mean())
    days = analyse(table, CIRCUMSTANCES).trend.filter(grain="day").join(truth, on="period")
    assert (
        days.select(pl.col("truth").is_between("overall_low", "overall_high").mean()).item() > 0.93
    )


def test_pending_sessions_are_not_non_raters_and_do_not_leave_the_raters_alone():
    table = hide(sessions(20_000, days=4), HAPPY_ANSWER)
    waiting = DISSATISFIED.is_null() & (START + timedelta(days=2) <= STARTED)
    status = pl.when(waiting).then(pl.lit("pending"))
    result, settled = analyse(table.with_columns(status=status)), analyse(table)
    assert result.bias.pending == table.select(waiting.sum()).item()
    assert result.bias.sessions == 20_000 - result.bias.pending
    assert result.bias.overall.estimate == pytest.approx(settled.bias.overall.estimate, abs=0.005)
    last = result.trend.filter(grain="day").row(-1, named=True)
    assert (last["unrated"], last["pending"] > 0) == (0, True)
    assert covers(last, "overall", table["truth"].mean())


def test_a_team_has_its_own_selection():
    returns = pl.col("team") == "returns"
    table = hide(
        sessions(40_000),
        pl.when(returns).then(-2 + DISSATISFIED.cast(pl.Int8)).otherwise(HAPPY_ANSWER),
    )
    for row in analyse(table, CIRCUMSTANCES, segments=["team"]).segments.to_dicts():
        assert covers(row, "non_raters", hidden_share(table.filter(team=row["value"])))
        assert row["versus_rest"] == "cannot_tell"


def test_only_a_real_difference_singles_out_a_segment():
    usual = sessions(30_000).with_columns(agent=(ROW % 40).cast(pl.String))
    poor = sessions(3000, seed=1, share=0.65).with_columns(agent=pl.lit("poor"))
    table = hide(pl.concat([usual, poor]).drop("session_id"))
    segments = analyse(table, CIRCUMSTANCES, segments=["agent"]).segments
    assert segments.filter(versus_rest="higher")["value"].to_list() == ["poor"]
    assert segments["sessions"].is_sorted(descending=True)


def test_small_segments_are_pooled_or_hidden(table):
    def topic(rare):
        common = pl.when(ROW % 2 == 0).then(pl.lit("refund"))
        return pl.when(rare > ROW).then(ROW.cast(pl.String)).otherwise(common)

    table = table.with_columns(many=topic(1000), few=topic(3), ticket="session_id")
    segments = analyse(table, segments=["many", "few", "ticket"]).segments
    assert segments.select("attribute", "value", "pooled", pl.col("overall").is_null()).rows() == [
        ("many", None, 0, False),
        ("many", "refund", 0, False),
        ("many", "(other)", 1000, False),
        ("few", None, 0, False),
        ("few", "refund", 0, False),
        ("few", "(other)", 3, True),
    ]


@pytest.mark.parametrize("threshold", [1, 2, 3, 4])
def test_csat_is_the_share_of_fours_and_fives_whatever_the_threshold(threshold):
    full = sessions(20_000).with_columns(dissatisfied=pl.col("rating") <= threshold)
    table = hide(full, -3 + 0.4 * pl.col("rating"))
    result = analyse(table, CIRCUMSTANCES)
    csat = result.csat
    assert csat.surveyed.estimate == pytest.approx((table["rating"] >= 4).mean())
    assert csat.overall.covers((full["rating"] >= 4).mean())
    assert csat.overall.estimate < csat.surveyed.low
    assert csat.overall.width < result.bias.bounds.width / 2
    if threshold < 4:  # the scores hardly tell a 4 from a 5
        assert csat.overall.high < csat.surveyed.high


def test_csat_needs_ratings(table):
    assert analyse(table.drop("rating")).csat is None


def followed_up(table, ratings, eligible):
    eligible &= DISSATISFIED.is_null()
    invited = eligible & pl.lit(np.random.default_rng(0).random(table.height) < 0.1)
    return table.with_columns(
        followup_probability=pl.when(eligible).then(0.1),
        followup_invited=invited,
        followup_dissatisfied=pl.when(invited).then("truth"),
        followup_rating=pl.when(invited).then(ratings),
    )


def test_follow_up_settles_the_periods_that_it_reached(table, analysis):
    asked = followed_up(table, sessions(20_000)["rating"], SECOND_WEEK)
    result = analyse(asked, CIRCUMSTANCES)
    first, second, *_ = weeks(result.trend)
    assert (first["basis"], first["followup_answers"], second["basis"]) == ("model", 0, "followup")
    assert second["overall_high"] - second["overall_low"] < 0.08
    assert result.csat.basis == "followup"
    assert result.csat.overall.width < analysis.csat.overall.width / 2
    assert result.csat.overall.covers((sessions(20_000)["rating"] >= 4).mean())
    moved = restatements(analysis.trend, result.trend, model_changed=False)
    assert [week["reason"] for week in weeks(moved)] == ["followup"] * 3


def test_restatements_say_why(table, analysis):
    assert restatements(analysis.trend, analysis.trend, model_changed=True).is_empty()

    late = analyse(table.filter(SECOND_WEEK | (ROW % 3 > 0)), CIRCUMSTANCES).trend
    moved = weeks(restatements(late, analysis.trend, model_changed=False, tolerance=1e-9))
    assert [week["reason"] for week in moved] == ["late_data", *["shared_fit"] * 3]
    assert moved[0]["current"] == weeks(analysis.trend)[0]["overall"]

    moved = weeks(restatements(late, analysis.trend, model_changed=True, tolerance=1e-9))
    assert [week["reasons"] for week in moved[:2]] == ["late_data, new_model", "new_model"]


def test_the_order_of_rows_changes_no_digit(table):
    table = table.with_columns(customer_id=ROW % 9000, **{"^a$": "team"})
    first, second = (
        analyse(rows, CIRCUMSTANCES, segments=["^a$"]) for rows in (table, table.reverse())
    )
    assert (first.bias, first.csat, first.segments.height) == (second.bias, second.csat, 3)
    for name in ("trend", "changes", "segments"):
        assert_frame_equal(getattr(first, name), getattr(second, name), check_exact=True)


def test_without_a_model_periods_keep_the_survey_and_the_bounds(table):
    result = analyse(table.with_columns(score=None), segments=["team"])
    week = weeks(result.trend)[0]
    assert week["overall"] is None
    assert week["raters"] == week["rated_dissatisfied"] / week["rated"]
    assert week["overall_high"] - week["overall_low"] == pytest.approx(
        week["unrated"] / week["sessions"]
    )
    assert (
        set(result.changes["direction"]) == set(result.segments["versus_rest"]) == {"cannot_tell"}
    )


def test_csat_from_answers_alone_counts_threes_against_it():
    full = sessions(20_000)
    asked = followed_up(hide(full, -99), full["rating"], pl.lit(True))
    assert analyse(asked).csat.overall.covers((full["rating"] >= 4).mean())
