"""The text of each message: lines from the phrasebook, a session's own details, and slips."""

from functools import cache
from itertools import product
from string import ascii_lowercase

import numpy as np
import polars as pl

from unheard.simulation.dialogue import Dialogue
from unheard.simulation.phrasebook import MOODS, SLOTS, phrasebook
from unheard.simulation.sessions import Ints, Sessions, label, trait

_SECOND_SENTENCE = {"agent": 0.56, "customer": 0.76, "bot": 0.3}
_TYPO = {"agent": 0.02, "customer": 0.3, "bot": 0.0}
_EMOJI = 0.03


def word_messages(sessions: Sessions, dialogue: Dialogue, rng: np.random.Generator) -> pl.Series:
    details = _details(sessions, rng)
    spoken = {
        "customer": np.flatnonzero(dialogue.by_customer),
        "agent": np.flatnonzero(~dialogue.by_customer & ~dialogue.by_bot),
        "bot": np.flatnonzero(dialogue.by_bot),
    }
    texts = [_speak(who, rows, sessions, dialogue, details, rng) for who, rows in spoken.items()]
    return pl.concat(texts).gather(np.argsort(np.concatenate([*spoken.values()]), kind="stable"))


def _speak(
    speaker: str,
    rows: Ints,
    sessions: Sessions,
    dialogue: Dialogue,
    details: pl.Series,
    rng: np.random.Generator,
) -> pl.Series:
    """The text of these messages, which are all one speaker's."""
    book, count = phrasebook(), len(rows)
    session, mood = dialogue.session[rows], dialogue.mood[rows]

    def say(act: str | Ints, line: Ints | None = None) -> pl.DataFrame:
        acts = np.full(count, book.acts[f"{speaker} {act}"]) if isinstance(act, str) else act
        lines = rng.integers(1_000, size=count) if line is None else line
        return book.pick(acts, sessions.topic[session], mood, lines, rng)

    def sentence(parts: pl.DataFrame) -> pl.Series:
        detail = details.gather(parts["slot"].to_numpy() * len(sessions.topic) + session)
        return _with_typos(parts["before"], _TYPO[speaker], rng) + detail + parts["after"]

    def sometimes(text: pl.Series, chance: float | np.ndarray) -> pl.Expr:
        return pl.when(pl.Series(rng.random(count) < chance)).then(text)

    lead_in = sometimes(say("lead_in")["before"], ~dialogue.opens_chat[rows])
    main = sentence(say(dialogue.act[rows], dialogue.line[rows]))
    joint = say("joint")["before"] if speaker == "customer" else " "
    goes_on = _SECOND_SENTENCE[speaker] * ~dialogue.opens_chat[rows]
    second = sometimes(joint + sentence(say("aside")), goes_on)
    parts = [lead_in, pl.lit(main), second]
    if speaker == "customer":
        parts += [pl.lit(say("ending")["before"]), sometimes(say("emoji")["before"], _EMOJI)]
    text = pl.select(pl.concat_str(parts, ignore_nulls=True).alias("text")).to_series()
    if speaker != "customer":
        return text
    shouts = (mood == MOODS.index("cold")) & (rng.random(count) < 0.03)
    tidy = trait(sessions.customer, "typing")[session] < 0.5
    return pl.select(
        pl.when(pl.Series(shouts))
        .then(text.str.to_uppercase())
        .when(pl.Series(tidy))
        .then(text.str.head(1).str.to_uppercase() + text.str.slice(1))
        .otherwise(text)
        .alias("text")
    ).to_series()


def _with_typos(texts: pl.Series, chance: float, rng: np.random.Generator) -> pl.Series:
    """Some of the texts with a letter dropped, doubled, swapped or mistyped."""
    lengths = texts.str.len_chars().to_numpy().astype(np.int64)
    rows = np.flatnonzero((rng.random(len(texts)) < chance) & (lengths > 4))
    slips = pl.DataFrame(
        {
            "text": texts.gather(rows),
            "at": rng.integers(1, lengths[rows] - 2),
            "kind": rng.integers(4, size=len(rows)),
            "key": pl.Series(list(ascii_lowercase)).gather(rng.integers(26, size=len(rows))),
        }
    )
    text, at, kind = pl.col("text"), pl.col("at"), pl.col("kind")
    this, following = text.str.slice(at, 1), text.str.slice(at + 1, 1)
    slip = (
        pl.when(kind == 0)
        .then(following)
        .when(kind == 1)
        .then(this + this + following)
        .when(kind == 2)
        .then(following + this)
        .otherwise(pl.col("key") + following)
    )
    mistyped = slips.select(text.str.head(at) + slip + text.str.slice(at + 2)).to_series()
    source = np.arange(len(texts))
    source[rows] = len(texts) + np.arange(len(rows))
    return pl.concat([texts, mistyped]).gather(source)


def _details(sessions: Sessions, rng: np.random.Generator) -> pl.Series:
    """Every session's value for the first slot, then for the second, and so on."""
    count, names = len(sessions.topic), _invented_names()

    def popular(choices: int) -> Ints:
        """Ranks by Zipf's law: a few are common, and most are rare."""
        return (choices ** rng.random(count)).astype(np.int64) - 1

    def number(prefix: str, low: int, high: int, digits: int = 1) -> pl.Series:
        return label(prefix, rng.integers(low, high, count), digits)

    model = popular(2_000)
    edition = pl.Series(["", " Pro", " Mini", " Max", " Lite"]).gather(model % 5)
    phone = (trait(sessions.customer, "phone") * 70_000).astype(np.int64)
    values = {
        "": pl.repeat("", count, eager=True),
        "product": names.gather(model // 8) + label(" X", model % 37 + 2, 1) + edition,
        "app": names.reverse().gather(popular(len(names))),
        "order": number("R", 0, 10**6, 6),
        "case": number("CS", 0, 10**6, 6),
        "code": label("E", 100 + popular(9_000), 3),
        "amount": number("$", 5, 900) + number(".", 0, 100, 2),
        # example.com and the numbers 555-0100 to 555-0199 are reserved for fiction.
        "email": label("customer", sessions.customer, 1) + "@example.com",
        "phone": label("", 201 + phone // 100, 3) + label("-555-01", phone % 100, 2),
    }
    return pl.concat([values[slot].alias("detail") for slot in SLOTS], rechunk=True)


@cache
def _invented_names() -> pl.Series:
    """Names for products and apps."""
    syllables = ["".join(letters) for letters in product("bdfklnprtvz", "aeiou")]
    endings = ("x", "trix", "phon", "dex", "lyx", "tron", "plex", "sync", "byte", "wave", "grid")
    names = ["".join(parts).title() for parts in product(syllables, syllables, endings)]
    return pl.Series(names).gather(np.random.default_rng(0).permutation(len(names)))
