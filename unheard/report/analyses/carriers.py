"""The phrases and the chats that carry a change between two periods."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from unheard.features.wording import Wording
from unheard.report.analyses.phrases import MIN_CUSTOMERS, PHRASES, telling_phrases
from unheard.turns import FROM_CUSTOMER

ReadMessages = Callable[[pl.DataFrame], pl.DataFrame]  # those of some sessions, in order of id

MOST_PHRASES, MOST_CHATS = 3, 5
_MOST_READ = 600  # chats on each side


@dataclass(frozen=True)
class Carriers:
    phrases: list[str]
    chats: pl.DataFrame


def of_rise(later: pl.DataFrame, earlier: pl.DataFrame, read: ReadMessages) -> Carriers:
    """What sets the later chats that went badly apart. If it can, in the customers' words."""
    went_badly = pl.coalesce("dissatisfied", pl.col("score") > earlier["score"].mean(), False)
    sessions = _sample(later.with_columns(_hit=went_badly), earlier)
    messages = read(sessions)
    phrases = _phrases(sessions, messages, {"customer": MOST_PHRASES})
    if phrases.is_empty():
        phrases = _phrases(sessions, messages, {"agent": MOST_PHRASES})

    said = messages.filter(FROM_CUSTOMER)
    wording = Wording.of(said["text"])
    users = [
        session
        for words in phrases.filter(speaker="customer")["words"].head(2).to_list()
        for session in said["session_id"].gather(wording.messages_with(words))
    ]
    chats = sessions.filter("_hit").sort(
        pl.col("session_id").is_in(users), "score", "session_id", descending=True, nulls_last=True
    )
    return Carriers(phrases["phrase"].to_list(), chats.head(MOST_CHATS))


def of_wording(later: pl.DataFrame, earlier: pl.DataFrame, read: ReadMessages) -> list[str]:
    """The phrases that came in or, failing that, those that went out."""
    sessions = _sample(later.with_columns(_hit=True), earlier)
    messages = read(sessions)
    for hit in (pl.col("_hit"), ~pl.col("_hit")):
        phrases = _phrases(sessions.with_columns(hit), messages, {"agent": 2, "customer": 2})
        if phrases.height:
            return phrases["phrase"].to_list()
    return []


def _sample(later: pl.DataFrame, earlier: pl.DataFrame) -> pl.DataFrame:
    sides = later, earlier.with_columns(_hit=False)
    shuffled = pl.col("session_id").hash()
    return pl.concat(side.bottom_k(_MOST_READ, by=shuffled) for side in sides).sort("session_id")


def _phrases(sessions: pl.DataFrame, messages: pl.DataFrame, most: dict[str, int]) -> pl.DataFrame:
    if sessions.height < 2 * MIN_CUSTOMERS:
        return PHRASES.to_frame()
    outcomes = sessions.with_columns(dissatisfied="_hit")
    return pl.concat(
        telling_phrases(outcomes, messages, speaker).head(count) for speaker, count in most.items()
    )
