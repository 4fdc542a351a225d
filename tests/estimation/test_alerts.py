from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from benchmarks.scored_sessions import START
from unheard.estimation.api import read_for_comparing
from unheard.estimation.comparisons.calendar import Calendar
from unheard.estimation.comparisons.watch import find_alerts
from unheard.report.alerts import Told, with_ids

pytestmark = pytest.mark.filterwarnings("error")

DAY, LUCK = pl.col("day"), pl.col("luck")
IN_V = pl.col("topic") == "v"


def worse(condition, share=0.55):
    return pl.when(condition).then(share).otherwise(0.25)


def on(day):
    return (START + timedelta(day)).date()


def alerts(table, through=999, names=("team", "topic")):
    readings = read_for_comparing(table.filter(through >= DAY), names)
    return find_alerts(readings, Calendar.of(readings.table), names)


def test_an_incident_is_one_alert_that_says_where_since_when_and_how_much(desk):
    [alert] = alerts(desk(45, 600, share=worse(IN_V & (DAY >= 40))))
    assert (alert.place, alert.since, alert.through) == (("topic", "v"), on(40), on(44))
    assert alert.is_open
    assert alert.rise.size.covers(0.3)
    assert None in alert.also


def test_a_rise_everywhere_is_the_desks_and_shows_the_morning_after(desk):
    table = desk(41, 600, share=worse(DAY == 40, 0.45))
    [alert] = alerts(table)
    assert (alert.place, alert.raised_on) == (None, on(40))
    assert alerts(table, through=39) == []


def test_an_alert_is_raised_once_followed_and_ended(desk):
    table = desk(62, 600, share=worse(IN_V & DAY.is_between(40, 45)))
    earlier, seen = [], []
    for night in range(40, 62):
        no_chats = pl.DataFrame({"session_id": [], "_link": []})
        told = with_ids(alerts(table, night), earlier)
        earlier = [Told(alert, name, [], no_chats).to_dict() for alert, name in told]
        seen += [(it["id"], it["status"], it["through"]) for it in earlier]
    assert len({name for name, _, _ in seen}) == 1
    assert seen[-1][1:] == ("ended", on(45).isoformat())
    assert earlier == []


def test_a_second_incident_is_not_hidden_by_the_first(desk):
    share = worse(DAY >= 30, 0.42) + pl.when(DAY >= 44).then(0.25).otherwise(0)
    found = alerts(desk(46, 600, share=share))
    assert [(it.place, it.since) for it in found] == [(None, on(44)), (None, on(30))]
    assert not found[0].continues(found[1])


def test_a_new_bot_is_held_against_the_people_of_the_same_days(desk):
    replied_by = (
        pl.when((DAY < 30) | (LUCK > 0.3))
        .then(pl.lit("person"))
        .when(LUCK > 0.1)
        .then(pl.lit("bot"))
        .otherwise(pl.lit("both"))
    )
    is_bot = pl.col("replied_by") != "person"
    names = ("team", "replied_by")
    [alert] = alerts(desk(replied_by=replied_by, share=worse(is_bot)), names=names)
    assert (alert.place, alert.since, alert.baseline) == (
        ("replied_by", "bot or both"),
        on(30),
        None,
    )
    assert alert.rise.size.covers(0.3)
    canned = pl.when(is_bot).then(1.0).otherwise(0.0)
    assert alerts(desk(replied_by=replied_by, canned=canned), names=names) == []


@pytest.mark.parametrize(
    "cause",
    [
        {"canned": pl.when(DAY >= 50).then(1.0).otherwise(0.0)},
        {"answers": pl.when((DAY >= 50) & pl.col("truth")).then(0.6).otherwise(0.16)},
        {"share": worse(DAY % 7 == 0)},
        {"share": worse(DAY >= 50, 0.1)},
        {"share": pl.lit(pl.Series(np.random.default_rng(0).normal(0.25, 0.04, 60))).gather(DAY)},
        {"team": pl.when(DAY >= 50).then("team"), "share": worse(IN_V)},
    ],
    ids=["canned line", "who answers", "bad Mondays", "a fall", "restless days", "a new column"],
)
def test_none_of_these_is_an_alert(desk, cause):
    assert alerts(desk(60, 1000, **cause)) == []


def test_quiet_desks_stay_quiet(desk):
    assert sum(len(alerts(desk(70, 200, seed=seed))) for seed in range(25)) <= 4


def test_without_a_model_the_raters_raise_it(desk):
    [alert] = alerts(desk(a_day=600, share=worse(DAY >= 38)).with_columns(score=None))
    assert (alert.place, alert.rise.rests_on, alert.rise.direction) == (
        None,
        "survey",
        "cannot_tell",
    )
    assert alert.rise.survey.low > 0
