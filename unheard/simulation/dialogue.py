"""The course of each chat: who speaks when, to what end, and in what mood.

A chat is a run of exchanges, each an agent's or a bot's turn and the customer's reply.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from unheard.simulation.phrasebook import phrasebook
from unheard.simulation.sessions import Floats, Ints, Sessions

# What the agent does in an exchange, and how the customer replies.
_REPLIES = {
    "greet": "problem",
    "identify": "identify",
    "ask": "ask",
    "step": "result",
    "hold": "waiting",
    "explain": "reaction",
    "fix": "reaction",
    "passed_on": "reaction",
    "refused": "reaction",
    "offer_more": "nothing_more",
    "goodbye": "goodbye",
    "nudge": "aside",
    "misunderstand": "problem",
    "deflect": "wants_person",
    "hand_over": "waiting",
    "take_over": "problem",
}
_EXCHANGE = {name: index for index, name in enumerate(_REPLIES)}
_CHANGE_OF_SPEAKER = 0.72
_INCIDENT_ASIDES = 0.25


@dataclass(frozen=True)
class Dialogue:
    """A batch's messages before they are worded, an array element each."""

    session: Ints  # an index into the batch
    by_customer: NDArray[np.bool_]
    by_bot: NDArray[np.bool_]
    act: Ints
    line: Ints  # which of the act's lines; a question and its answer share it
    mood: Ints  # an index into MOODS
    opens_chat: NDArray[np.bool_]
    sent_at: Floats  # epoch seconds


@dataclass(frozen=True)
class Endings:
    """How each session of a batch ended."""

    customer_last: NDArray[np.bool_]
    customer_left: NDArray[np.bool_]
    bot_alone: NDArray[np.bool_]


def draw_dialogue(sessions: Sessions, rng: np.random.Generator) -> tuple[Dialogue, Endings]:
    lengths = sessions.messages
    session = np.repeat(np.arange(len(lengths)), lengths)
    last = lengths.cumsum() - 1
    first = last - lengths + 1
    position = np.arange(len(session)) - first[session]

    new_turn = (rng.random(len(session)) < _CHANGE_OF_SPEAKER) | (position <= 1)
    turn = new_turn.cumsum()
    turn -= turn[first][session]
    by_customer = turn % 2 == 1
    exchange = turn // 2
    remaining = exchange[last][session] - exchange

    broke_off = rng.random(len(lengths)) < expit(-1.9 + 0.7 * sessions.closing_mood)
    broke_off |= exchange[last] < 3
    kind = _exchange_kinds(sessions, session, exchange, remaining, broke_off, rng)
    nudges = (broke_off & ~by_customer[last])[session] & (remaining == 0) & (exchange > 0)
    kind[nudges] = _EXCHANGE["nudge"]

    (event_rng,) = rng.spawn(1)
    kind, with_bot = _with_bot(sessions, session, exchange, remaining, kind, event_rng)
    by_bot = with_bot & ~by_customer

    acts = phrasebook().acts
    speaker = by_customer + 2 * by_bot
    openers = np.array(
        [(acts[f"agent {a}"], acts[f"customer {c}"], acts[f"bot {a}"]) for a, c in _REPLIES.items()]
    )
    asides = np.array([acts["agent aside"], acts["customer aside"], acts["bot aside"]])
    act = np.where(new_turn, openers[kind, speaker], asides[speaker])
    # A customer has one problem, however often they must state it.
    offset = np.where(new_turn, exchange, position) * (act != acts["customer problem"])
    line = rng.integers(1_000, size=len(lengths))[session] + offset
    act = _with_incident(act, sessions.in_incident[session], event_rng)

    progress = position / lengths[session]
    customer_mood = (1 - progress) * 0.6 * sessions.opening_mood[session]
    customer_mood += progress * sessions.closing_mood[session]
    leaning = np.where(by_customer, customer_mood, 0.35 * sessions.trouble[session])
    mood = np.digitize(leaning + 0.8 * rng.normal(size=len(session)), (-0.75, 1.0))

    after_hold = np.roll(np.isin(kind, (_EXCHANGE["hold"], _EXCHANGE["hand_over"])), 1)
    gaps = _gaps(sessions.slowness[session], by_customer, new_turn, after_hold | nudges, rng)
    gaps[by_bot & ~nudges] = event_rng.integers(1, 4, (by_bot & ~nudges).sum())
    elapsed = gaps.cumsum()
    sent_at = sessions.started_at[session] + elapsed - elapsed[first][session]
    opens_chat = new_turn & (exchange == 0)
    return (
        Dialogue(session, by_customer, by_bot, act, line, mood, opens_chat, sent_at),
        Endings(by_customer[last], broke_off | (rng.random(len(lengths)) < 0.35), with_bot[last]),
    )


def _exchange_kinds(
    sessions: Sessions,
    session: Ints,
    exchange: Ints,
    remaining: Ints,
    broke_off: NDArray[np.bool_],
    rng: np.random.Generator,
) -> Ints:
    """For each message, the kind of exchange that it belongs to."""
    begins = (np.diff(exchange, prepend=-1) != 0) | (np.diff(session, prepend=-1) != 0)
    session, exchange, remaining = session[begins], exchange[begins], remaining[begins]
    # Questions come early in a chat, and steps to try later.
    stage = rng.random(len(session)) + 0.5 * exchange / (exchange + remaining + 1)
    middle = np.take(
        [_EXCHANGE[name] for name in ("ask", "hold", "explain", "step")],
        np.digitize(stage, (0.55, 0.7, 0.87)),
    )
    outcome = np.take(
        [_EXCHANGE[name] for name in ("fix", "passed_on", "refused")],
        np.digitize(sessions.trouble[session] + 0.8 * rng.normal(size=len(session)), (0.2, 1.2)),
    )
    closing = ~broke_off[session]
    kinds = np.select(
        [
            exchange == 0,
            closing & (remaining == 0),
            closing & (remaining == 1),
            closing & (remaining == 2),
            exchange == 1,
        ],
        [
            _EXCHANGE["greet"],
            _EXCHANGE["goodbye"],
            _EXCHANGE["offer_more"],
            outcome,
            _EXCHANGE["identify"],
        ],
        middle,
    )
    return np.asarray(kinds[begins.cumsum() - 1])


def _with_bot(
    sessions: Sessions,
    session: Ints,
    exchange: Ints,
    remaining: Ints,
    kind: Ints,
    rng: np.random.Generator,
) -> tuple[Ints, NDArray[np.bool_]]:
    """Each message's kind of exchange once the bot is in, and whether the bot leads that one.

    The worse a chat goes, the more often the bot misses the point, and the likelier a hand-over.
    """
    count = len(sessions.trouble)
    gives_up = sessions.bot_first & (rng.random(count) < expit(-0.5 + 0.6 * sessions.trouble))
    hand_over = rng.integers(2, 6, count)[session]
    # The person needs room to take over before the three exchanges that close a chat.
    handed = gives_up[session] & (exchange + remaining > hand_over + 3)
    with_bot = sessions.bot_first[session] & ~(handed & (exchange > hand_over))

    first_of_exchange = np.searchsorted(key := session * 1_000 + exchange, key)
    luck = rng.random(len(session))[first_of_exchange] / expit(-1 + 0.6 * sessions.trouble[session])
    midway = with_bot & np.isin(kind, [_EXCHANGE[name] for name in ("ask", "explain", "step")])
    changes = {
        "hand_over": handed & (exchange == hand_over),
        "take_over": handed & (exchange == hand_over + 1),
        "misunderstand": midway & (luck < 0.7),
        "deflect": (midway & (luck < 1)) | (with_bot & (kind == _EXCHANGE["hold"])),
    }
    return np.select(list(changes.values()), [_EXCHANGE[name] for name in changes], kind), with_bot


def _with_incident(act: Ints, in_incident: NDArray[np.bool_], rng: np.random.Generator) -> Ints:
    """The incident is these customers' problem, and some come back to it in passing."""
    acts = phrasebook().acts
    states = in_incident & (act == acts["customer problem"])
    recalls = in_incident & (act == acts["customer aside"])
    recalls &= rng.random(len(act)) < _INCIDENT_ASIDES
    return np.select([states, recalls], [acts["customer incident"], acts["customer rumour"]], act)


def _gaps(
    slowness: Floats,
    by_customer: NDArray[np.bool_],
    new_turn: NDArray[np.bool_],
    agent_away: NDArray[np.bool_],
    rng: np.random.Generator,
) -> Floats:
    """Seconds before each message, with the quartiles and maxima of the paper's Table 2."""
    noise = rng.normal(size=len(slowness))
    customer = np.minimum(26.5 * np.exp(noise), 1_326)
    agent = np.minimum(22 * np.exp(0.85 * noise + 0.4 * slowness + 1.1 * agent_away), 439)
    same_speaker = 11 * np.exp(0.6 * noise)
    return np.ceil(np.where(new_turn, np.where(by_customer, customer, agent), same_speaker))
