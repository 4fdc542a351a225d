"""Simulate a help desk a batch at a time, and write its exports."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scipy.special import expit

from unheard.backtest import TABLE_RULES, Rule
from unheard.errors import InputError
from unheard.simulation.dialogue import draw_dialogue
from unheard.simulation.events import Events
from unheard.simulation.sessions import Sessions, draw_sessions, start_times
from unheard.simulation.wording import word_messages
from unheard.sources.own_files import is_simulated_truth

BATCH_SESSIONS = 10_000
# The truth goes in first: it marks the folder as the simulator's own.
_FILES = ("truth.csv", "ratings.csv", "messages.csv")


@dataclass(frozen=True)
class Simulated:
    """Where the synthetic exports are, and what they hold."""

    messages_path: Path
    ratings_path: Path
    truth_path: Path
    sessions: int
    messages: int
    rated: int


def simulate(
    out: Path,
    *,
    sessions: int,
    rule: str = "happy",
    days: int = 365,
    start: date = date(2026, 1, 1),
    response: float = 0.16,
    seed: int = 0,
    first_id: int = 0,
    bot_from: date | None = None,
    incident_from: date | None = None,
    incident_topic: str = "delivery",
    on_progress: Callable[[int], None] | None = None,
) -> Simulated:
    """Write `messages.csv`, `ratings.csv` and the hidden `truth.csv` into the folder `out`.

    `rule` decides only who answers the survey: one seed gives the same chats under every rule.
    To add to an earlier simulation, give a later `start` and the number of sessions so far as
    `first_id`. After each batch `on_progress` gets the number of sessions written so far.
    From `bot_from` a bot answers some chats, and from `incident_from` one topic goes wrong.
    """
    rules = {known.name: known for known in TABLE_RULES}
    if rule not in rules:
        raise InputError(f"There is no response rule '{rule}'. Choose from {', '.join(rules)}.")
    numbers = {"sessions": (sessions, 1), "days": (days, 1), "seed": (seed, 0)}
    for name, (value, least) in (numbers | {"first_id": (first_id, 0)}).items():
        if value < least:
            raise InputError(f"`{name}` is {value}. Give {least} or more.")
    events = Events(bot_from, incident_from, incident_topic)
    for name, day in {"bot_from": bot_from, "incident_from": incident_from}.items():
        if day and (day - start).days >= days:
            raise InputError(f"`{name}` is {day}, after the {days} days from {start}.")
    _claim(out)

    messages = rated = 0
    batches = -(-sessions // BATCH_SESSIONS)
    with TemporaryDirectory(dir=out, prefix=".partial-") as scratch:
        with ExitStack() as stack:
            files = [stack.enter_context(Path(scratch, name).open("wb")) for name in _FILES]
            for batch in range(batches):
                index = np.arange(sessions * batch // batches, sessions * (batch + 1) // batches)
                rng = np.random.default_rng([seed, first_id, batch])
                started_at = start_times((index + rng.random(len(index))) / sessions, start, days)
                drawn = draw_sessions(first_id + index, started_at, events, rng)
                truth, ratings, chats = tables = _tables(drawn, rules[rule], response, rng)
                for file, table in zip(files, tables, strict=True):
                    table.write_csv(file, include_header=batch == 0, datetime_format="%FT%TZ")
                messages += chats.height
                rated += ratings["rating"].count()
                if on_progress:
                    on_progress(int(index[0]) + truth.height)
        truth_path, ratings_path, messages_path = (
            Path(scratch, name).replace(out / name) for name in _FILES
        )
    return Simulated(messages_path, ratings_path, truth_path, sessions, messages, rated)


def _claim(out: Path) -> None:
    """Make the folder, unless writing there would replace somebody's real exports."""
    taken = [name for name in _FILES if (out / name).exists()]
    if taken and not is_simulated_truth(out / _FILES[0]):
        raise InputError(
            f"{out / taken[0]} exists and the simulator did not write it. Choose another folder."
        )
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out} cannot be a folder ({error.strerror}). Choose another.") from error


def _tables(
    sessions: Sessions, rule: Rule, response: float, rng: np.random.Generator
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """A batch's truth, ratings and messages."""
    dialogue, endings = draw_dialogue(sessions, rng)
    ids = sessions.facts["session_id"]
    messages = pl.DataFrame(
        {
            "session_id": ids.gather(dialogue.session),
            "timestamp": pl.Series(
                dialogue.sent_at.astype(np.int64) * 1_000, dtype=pl.Datetime("ms")
            ),
            "speaker": pl.Series(["agent", "customer", "bot"]).gather(
                dialogue.by_customer + 2 * dialogue.by_bot
            ),
            "text": word_messages(sessions, dialogue, rng),
        }
    )
    traits = pl.DataFrame(
        {
            "rating": sessions.rating,
            "dissatisfied": sessions.rating <= 2,
            "log_messages": np.log(sessions.messages),
            "customer_last": endings.customer_last,
            "score": expit(sessions.closing_mood),
        }
    )
    answers = pl.Series(rng.random(len(ids)) < rule.chances(traits, response))
    truth = pl.DataFrame({"session_id": ids, "rating": sessions.rating})
    ratings = truth.with_columns(
        pl.when(answers).then("rating"),
        *sessions.facts.drop("session_id"),
        disconnected_by=pl.Series(["agent", "customer"]).gather(endings.customer_left.astype(int)),
    ).with_columns(pl.when(pl.Series(~endings.bot_alone)).then("agent_id"))
    return truth, ratings, messages
