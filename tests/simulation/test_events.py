from datetime import date

import polars as pl
import pytest

from unheard.simulation import simulate
from unheard.simulation.truth import true_events

DESK = {"sessions": 6_000, "days": 28}
EVENTS = {
    "bot_from": date(2026, 1, 15),
    "incident_from": date(2026, 1, 22),
    "incident_topic": "billing",
}
LAUNCHED, STRUCK = pl.col("day") >= EVENTS["bot_from"], pl.col("day") >= EVENTS["incident_from"]


def chats_of(made):
    said = pl.col("text").filter(pl.col("speaker") == "customer").str.to_lowercase()
    replies = pl.col("speaker").filter(pl.col("speaker") != "customer")
    chats = (
        pl.read_csv(made.messages_path, try_parse_dates=True)
        .group_by("session_id", maintain_order=True)
        .agg(
            day=pl.col("timestamp").first().dt.date(),
            repliers=replies.rle().struct.field("value").str.join(">"),
            fee=said.str.contains(r"\bfee\b|service charge|surcharge").any(),
            battery_problem=said.str.contains("will not charge|drains in|gets very hot").sum(),
        )
    )
    facts = pl.read_csv(made.ratings_path).select("topic", "agent_id")
    return chats.hstack(facts).hstack(pl.read_csv(made.truth_path).select("rating"))


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("eventful"), **DESK, **EVENTS)


@pytest.fixture(scope="module")
def eventful(made):
    return chats_of(made)


@pytest.fixture(scope="module")
def quiet(tmp_path_factory):
    return chats_of(simulate(tmp_path_factory.mktemp("quiet"), **DESK))


def test_the_bot_answers_a_share_from_its_launch_and_hands_some_over(eventful, quiet):
    assert set(quiet["repliers"]) == set(eventful.filter(~LAUNCHED)["repliers"]) == {"agent"}
    shares = dict(eventful.filter(LAUNCHED)["repliers"].value_counts(normalize=True).rows())
    assert shares == pytest.approx({"agent": 0.7, "bot": 0.2, "bot>agent": 0.1}, abs=0.03)
    assert (eventful["agent_id"].is_null() == (eventful["repliers"] == "bot")).all()


def test_customers_state_their_problem_to_the_bot_again(eventful):
    stated = eventful.filter(pl.col("battery_problem") > 0)
    assert stated.filter(repliers="agent")["battery_problem"].max() == 1
    assert (stated.filter(pl.col("repliers") != "agent")["battery_problem"] > 1).mean() > 0.4


def test_an_incident_brings_more_chats_and_a_new_complaint_to_one_topic(eventful, quiet):
    during = STRUCK & (pl.col("topic") == "billing")
    assert 1.25 < eventful.filter(during).height / quiet.filter(during).height < 1.55
    assert 0.35 < eventful.filter(during)["fee"].mean() < 0.65
    assert eventful.filter(~during)["fee"].mean() < 0.002  # typing errors


def test_only_the_chats_that_an_event_touches_go_worse(eventful, quiet):
    both = eventful.with_columns(loss=quiet["rating"] - eventful["rating"])
    by_bot, during = pl.col("repliers") != "agent", STRUCK & (pl.col("topic") == "billing")
    assert set(both.filter(~by_bot, ~during)["loss"]) == {0}
    assert 0.4 < both.filter(by_bot, ~during)["loss"].mean() < 1
    assert 0.4 < both.filter(~by_bot, during)["loss"].mean() < 1


def test_the_true_events_give_their_sizes(made, eventful):
    bot, incident = true_events(made, 2, **EVENTS)
    assert (bot["since"], bot["chats"]) == ("2026-01-15", (eventful["repliers"] != "agent").sum())
    assert incident["chats"] == eventful.filter(STRUCK, topic="billing").height
    for event in (bot, incident):
        assert 0.1 < event["dissatisfied"] - event["baseline"] < 0.3
