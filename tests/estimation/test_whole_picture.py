import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.scored_sessions import CIRCUMSTANCES, HAPPY_ANSWER, hidden_share, hide, sessions
from unheard.estimation import analyse

pytestmark = pytest.mark.filterwarnings("error")

ROW, DISSATISFIED = pl.int_range(pl.len()), pl.col("dissatisfied")


def with_short(table, short):
    return table.with_columns(
        pl.when(~short).then("score"), status=pl.when(short).then(pl.lit("too_short"))
    )


def test_short_chats_count_in_the_survey_and_in_the_whole_picture():
    full = pl.concat(
        [
            with_short(sessions(8_000), pl.lit(False)),
            with_short(sessions(6_000, seed=1, share=0.7), pl.lit(True)),
        ]
    ).drop("session_id")
    table = hide(full, HAPPY_ANSWER)
    result = analyse(table, CIRCUMSTANCES, segments=["team"])
    assert result.bias.raters.estimate == pytest.approx(table["dissatisfied"].mean())
    assert result.csat.surveyed.estimate == pytest.approx((table["rating"] >= 4).mean())
    assert (result.bias.sessions, result.bias.covered_share) == (14_000, 1)
    assert result.bias.non_raters.covers(hidden_share(table))
    assert result.csat.overall.covers((full["rating"] >= 4).mean())
    assert result.bias.overall.width < result.bias.bounds.width / 2
    for row in result.segments.to_dicts():
        team = full.filter(team=row["value"])
        assert row["sessions"] == team.height
        assert row["overall_low"] < team["dissatisfied"].mean() < row["overall_high"]


def test_short_chats_without_ratings_may_have_gone_any_way():
    table = hide(
        with_short(sessions(10_000), ROW % 5 == 0), pl.when(ROW % 5 > 0).then(-1.6).otherwise(-99)
    )
    result = analyse(table)
    assert result.bias.overall.width == pytest.approx(0.2 + 0.8 * result.scored.overall.width)


@given(
    st.integers(0, 99),
    st.sampled_from([30, 600, 3_000]),
    st.sampled_from([-99.0, -1.5, 1.0, 4.0, 99.0]),
    st.sampled_from([0, 1, 5, 10]),
    st.sampled_from([1, 2, 3, 4]),
)
def test_every_range_lies_within_what_is_possible(seed, size, answers, short, threshold):
    full = sessions(size, seed=seed).with_columns(dissatisfied=pl.col("rating") <= threshold)
    table = hide(
        with_short(full, short > ROW % 10), answers - DISSATISFIED.cast(pl.Int8), seed=seed
    )
    result = analyse(table, CIRCUMSTANCES, segments=["team"], min_segment_ratings=0)

    def within(low, estimate, high, hits):
        least, most = hits.sum() / len(hits), (hits.sum() + hits.null_count()) / len(hits)
        assert least - 1e-9 <= low <= (low if estimate is None else estimate) + 1e-9
        assert (estimate or low) - 1e-9 <= high <= most + 1e-9

    for figure, hits in [
        (result.bias.overall, table["dissatisfied"]),
        (result.csat.overall, table["rating"] >= 4),
    ]:
        within(figure.low, figure.estimate, figure.high, hits)
    groups = [(it, table.filter(team=it["value"])) for it in result.segments.to_dicts()]
    for day in result.trend.filter(grain="day").to_dicts():
        groups.append((day, table.filter(pl.col("started_at").dt.date() == day["period"])))
    for row, chats in groups:
        for name, hits in [
            ("overall", chats["dissatisfied"]),
            ("csat_overall", chats["rating"] >= 4),
        ]:
            within(row[f"{name}_low"], row[name], row[f"{name}_high"], hits)


def test_an_attribute_that_only_raters_have_gets_the_surveys_figure_alone():
    table = hide(sessions(10_000), HAPPY_ANSWER)
    table = table.with_columns(pl.when(DISSATISFIED.is_not_null()).then("team"))
    segments = analyse(table, segments=["team"]).segments
    assert segments.row(0, named=True)["value"] is None
    assert segments["pooled"].sum() == 0
    for row in segments.drop_nulls("value").to_dicts():
        assert row["raters"] == pytest.approx(
            table.filter(team=row["value"])["dissatisfied"].mean()
        )
        assert (row["overall"], row["overall_low"], row["overall_high"]) == (None, 0, 1)
        assert (row["csat_overall"], row["difference"]) == (None, None)


def test_unassigned_chats_that_nobody_rates_leave_the_teams_their_ranges():
    unassigned = ROW % 3 > 0
    table = hide(sessions(15_000), pl.when(unassigned).then(-99).otherwise(HAPPY_ANSWER))
    table = table.with_columns(pl.when(~unassigned).then("team"))
    teams = analyse(table, segments=["team"]).segments.drop_nulls("value")
    assert (teams["overall"].null_count(), set(teams["rests_on"])) == (0, {"scores"})
