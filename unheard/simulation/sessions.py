"""Who comes to the simulated help desk, how each chat goes, and how the customer feels after it."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import ndtri

from unheard.simulation.events import Events
from unheard.simulation.phrasebook import topics

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

# Ratings 1-5 over all sessions, near the 49% dissatisfied that Park et al. (2018) inferred.
# When the happy answer more often, the survey shows their J-shaped Figure 1.
RATING_SHARES = (0.33, 0.145, 0.076, 0.152, 0.297)
# The part of a feeling that nothing in the chat shows. It holds a good model's AUC near 0.88.
PRIVATE_FEELING = 0.38
TOO_SHORT_SHARE = 0.04
RETURNING_SHARE = 0.3

_TEAMS = {"Aspen": -0.2, "Birch": 0.0, "Cedar": 0.0, "Maple": 0.25, "Willow": -0.05}
_AGENTS = 60
_CHANNELS = ("web", "app", "social")
_PLANS = ("basic", "plus", "business")
_HOURLY_VOLUME = (2, 1, 1, 1, 1, 2, 3, 5, 8, 10, 11, 11, 10, 10, 11, 11, 10, 9, 8, 7, 6, 5, 4, 3)
_DAILY_VOLUME = (12, 11, 10, 10, 10, 7, 6)  # from Monday


@dataclass(frozen=True)
class Sessions:
    """A batch of sessions, an array element each. The moods are roughly standard normal."""

    facts: pl.DataFrame  # the ids and attributes that an export would hold
    customer: Ints
    started_at: Floats  # epoch seconds
    topic: Ints
    messages: Ints
    trouble: Floats  # how badly the help went
    slowness: Floats  # of the agent's replies
    opening_mood: Floats  # the customer's annoyance on arrival
    closing_mood: Floats  # and at the end, as far as their wording shows it
    rating: Ints
    bot_first: NDArray[np.bool_]  # a bot answers, and may hand over
    in_incident: NDArray[np.bool_]


def start_times(share_of_period: Floats, start: date, days: int) -> Floats:
    """The moments, in epoch seconds, by which these shares of the period's chats have begun."""
    weekdays = (start.weekday() + np.arange(days)) % 7
    volume = np.outer(np.take(_DAILY_VOLUME, weekdays), _HOURLY_VOLUME).ravel()
    begun = np.append(0, volume.cumsum()) / volume.sum()
    hours = np.interp(share_of_period, begun, np.arange(len(begun)))
    return np.asarray((start - date(1970, 1, 1)).days * 86_400 + hours * 3_600)


def draw_sessions(
    ids: Ints, started_at: Floats, events: Events, rng: np.random.Generator
) -> Sessions:
    count = len(ids)
    returning = rng.random(count) < RETURNING_SHARE
    # A returning customer takes an earlier number, often a recent one.
    customer = ids - returning * np.ceil(np.maximum(ids, 1) ** rng.random(count)).astype(np.int64)
    customer = np.maximum(customer, 0)
    topic = rng.choice(len(topics()), count, p=[t["share"] for t in topics().values()])
    touched = events.touch(started_at, topic, rng)
    topic = touched.topic
    agent = rng.integers(_AGENTS, size=count)
    team = agent % len(_TEAMS)
    channel = rng.choice(len(_CHANNELS), count, p=(0.55, 0.33, 0.12))
    plan = np.digitize(trait(customer, "plan"), (0.6, 0.9))
    account_months = (-24 * np.log(trait(customer, "account"))).astype(np.int64)

    season = np.cos(2 * np.pi * (started_at / 86_400 - 10) / 365.25)  # busiest in January
    slowness = 0.95 * rng.normal(size=count) + 0.4 * season
    trouble = (
        0.85 * rng.normal(size=count)
        + 0.3 * slowness
        + np.take([t["trouble"] for t in topics().values()], topic)
        + np.take(list(_TEAMS.values()), team)
        + 0.15 * ndtri(trait(agent, "skill"))
        + np.take((0.0, -0.1, 0.2), channel)
        + 0.3 * (account_months < 6)
        - 0.1 * plan
        + touched.trouble
    )
    opening_mood = 0.6 * ndtri(trait(customer, "temper")) + 0.8 * rng.normal(size=count)
    shown = 0.93 * trouble + 0.3 * opening_mood
    feeling = (shown + PRIVATE_FEELING * rng.normal(size=count)) / np.hypot(1, PRIVATE_FEELING)
    # Some people are curt when content, and some polite when cross.
    closing_mood = 0.92 * shown + 0.4 * ndtri(trait(customer, "manner"))

    messages = np.rint(28 * np.exp(0.58 * rng.normal(size=count) + 0.1 * trouble)).clip(4, 585)
    too_short = rng.random(count) < TOO_SHORT_SHARE
    facts = pl.DataFrame(
        {
            "session_id": label("S", ids, 8),
            "customer_id": label("C", customer, 8),
            "agent_id": label("A", agent + 1, 2),
            "team": pl.Series(list(_TEAMS)).gather(team),
            "channel": pl.Series(_CHANNELS).gather(channel),
            "topic": pl.Series(list(topics())).gather(topic),
            "plan": pl.Series(_PLANS).gather(plan),
            "account_months": account_months,
        }
    )
    return Sessions(
        facts=facts,
        customer=customer,
        started_at=started_at,
        topic=topic,
        messages=np.where(too_short, rng.integers(1, 4, count), messages).astype(np.int64),
        trouble=trouble,
        slowness=slowness,
        opening_mood=opening_mood,
        closing_mood=closing_mood,
        rating=1 + np.digitize(-feeling, ndtri(np.cumsum(RATING_SHARES[:-1]))),
        bot_first=touched.by_bot,
        in_incident=touched.by_incident,
    )


def trait(people: Ints, name: str) -> Floats:
    """A uniform number in (0, 1) that stays with a person in every batch and every run."""
    mixed = people.astype(np.uint64) + np.uint64(int.from_bytes(name.encode()[:8]))
    for _ in range(3):
        mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray(((mixed >> np.uint64(12)) + 0.5) / 2.0**52)


def label(prefix: str, numbers: Ints, digits: int) -> pl.Series:
    return prefix + pl.Series(numbers).cast(pl.String).str.zfill(digits)
