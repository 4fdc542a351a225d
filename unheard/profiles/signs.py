"""Who replied to a chat, and the signs that it went badly."""

from datetime import timedelta

import numpy as np
import polars as pl

from unheard.profiles.lexicon import COURTESIES
from unheard.profiles.terms import Flags, Terms
from unheard.turns import FROM_CUSTOMER, OPENS_SESSION

LONG_WAIT_SECONDS = 120
RETURN_WITHIN = timedelta(days=7)

# Half a millisecond spares a wait of exactly two minutes from the logarithm's rounding.
WAITED_LONG = pl.col("log_wait") >= np.log1p(LONG_WAIT_SECONDS - 5e-4)

_LOOK_BACK = 6  # of the customer's messages
_LEAST_SHARED_WORDS = 3
_LEAST_COSINE = 0.75
_FUNCTION_WORD_WEIGHT = 0.5

_STAFF = r"colleague|agent|specialist|team|department|supervisor|manager|advis[eo]r|human|person"
_TRANSFER = "(?i)" + "|".join(
    [
        r"\b(i'll|i will|i'm|i am|let me|we'll|we will|we're|we are)( now| just| going to)* "
        r"(transfer(ring)? (you|(this|your|the) (chat|conversation))\b[ ,.!]*($|to|over|now|so)|"
        rf"(connect|put|pass|hand)\w* you (through |over |on )?(to|with) [\w' ]{{0,25}}({_STAFF}))",
        r"^transferring (you|(this|your|the) (chat|conversation)) ",
        r"\b(you|chat|conversation)( has| have|'ve| is| are|'re) (been|being) transferred\b",
        r"\bich (verbinde (sie|dich)|leite (sie|dich) [\w ]{0,40}weiter)",
        r"\b(le|te|lo|la) (transfiero|voy a transferir) (con|al?) ",
        r"\bje vous (transfère (à|au|vers)|mets en relation)",
        r"\bvou (te transferir|transferir você)",
        r"[为帮]您转接",
    ]
)
# Whatever that matches holds this, and few messages do.
_HINT = "ransf|RANSF|ch verbinde|ch leite|en relation|您转接| you (through|over|on|to|with) "
_SENTENCE = r"[^.!?。\s][^.!?。\n]*.?"
_MERE_OFFER = r"(?i)\?|\b(if|unless|otherwise|wenn|falls|si)\b"

_PARTING = (
    r"(?i)\b(you too|take care|see you|(nice|good|great|lovely) (day|night|weekend|one)|"
    r"that('|\x{2019}| i)?s (all|everything)|hasta luego|bonne (journée|soirée)|"
    r"schönen tag)\b|^[\s👍🙏👌😊🙂]+$"
)
_QUESTION = r"[?¿\x{ff1f}\x{61f}]"


def read_signs(messages: pl.DataFrame, terms: Terms) -> pl.DataFrame:
    """`session_id`, `replied_by`, `handed_over`, `repeated_self` and `left_unanswered`."""
    speaker = pl.col("speaker")
    chats = (
        messages.with_columns(
            announces=_announces_transfer(messages),
            chat=OPENS_SESSION.cum_sum(),
        )
        .with_columns(
            # What is sent before the customer writes is a greeting, and no reply.
            replies=pl.when(FROM_CUSTOMER).then("chat").forward_fill().eq_missing(pl.col("chat"))
        )
        .group_by("chat", maintain_order=True)
        .agg(
            pl.col("session_id").first(),
            bot=((speaker == "bot") & pl.col("replies")).any(),
            person=((speaker == "agent") & pl.col("replies")).any(),
            announces=pl.col("announces").any(),
            customer_last=FROM_CUSTOMER.last(),
        )
    )
    bot, person = pl.col("bot"), pl.col("person")
    return chats.select(
        "session_id",
        replied_by=pl.when(bot & person)
        .then(pl.lit("both"))
        .when(bot)
        .then(pl.lit("bot"))
        .when(person)
        .then(pl.lit("person"))
        .otherwise(pl.lit("nobody")),
        handed_over=(bot & person) | pl.col("announces"),
        repeated_self=pl.Series(_repeats(terms)),
        left_unanswered=pl.col("customer_last") & ~pl.Series(_takes_leave(terms)),
    )


def returned(sessions: pl.DataFrame) -> pl.Series:
    """Whether each session's customer started another chat within seven days of its end.

    A return that is seen sooner stays null too, or the latest days would hold only returns.
    """
    start, end = pl.col("started_at"), pl.col("ended_at")
    chats = sessions.select(
        "started_at",
        "ended_at",
        customer=pl.col("customer_id").hash(),
        row=pl.int_range(pl.len()),
        is_due=end + RETURN_WITHIN <= end.max(),
    ).filter(sessions["customer_id"].is_not_null(), start.is_not_null())
    starts = chats.select("customer", next_start=start).sort("next_start")
    followed = (
        chats.filter("is_due")
        .sort("ended_at")
        .join_asof(
            starts,
            left_on="ended_at",
            right_on="next_start",
            by="customer",
            strategy="forward",
            allow_exact_matches=False,
            check_sortedness=False,
        )
        .select("row", came=(pl.col("next_start") <= end + RETURN_WITHIN).fill_null(False))
    )
    unknown = pl.repeat(None, sessions.height, dtype=pl.Boolean, eager=True)
    return unknown.scatter(followed["row"], followed["came"])


def _announces_transfer(messages: pl.DataFrame) -> pl.Series:
    """A bot's announcement counts for nothing: only a person's reply shows that one came."""
    hinted = messages["text"].str.contains(_HINT)
    rows = (hinted & (messages["speaker"] == "agent")).arg_true()
    text = messages["text"].gather(rows).str.replace_all("\u2019", "'")
    sentence = pl.element().str
    announces = text.str.extract_all(_SENTENCE).list.eval(
        sentence.contains(_TRANSFER) & ~sentence.contains(_MERE_OFFER)
    )
    return pl.repeat(False, messages.height, eager=True).scatter(rows, announces.list.any())


def _repeats(terms: Terms) -> Flags:
    """Whether two of a chat's messages have nearly the same words, courtesies aside."""
    wording, chat, messages = terms.wording, terms.chat_of_message, len(terms.text)
    is_term = terms.term >= 0
    counts = terms.is_word & ~terms.is_listed(*COURTESIES)
    word = np.where(is_term, terms.term, len(terms.vocabulary) + wording.codes)
    # In order of word and then of message, a word's earlier uses are its nearest neighbours.
    uses = np.sort((word * messages + wording.message)[counts])
    word, message = np.divmod(uses[np.diff(uses, prepend=-1) > 0], max(messages, 1))
    square = np.where(word < len(terms.vocabulary), 1, _FUNCTION_WORD_WEIGHT**2)

    # Pair p is of message p // _LOOK_BACK and the one that came p % _LOOK_BACK + 1 before it.
    run = np.cumsum(np.diff(word * len(terms) + chat[message], prepend=-1) != 0)
    later, pairs, squares = np.arange(len(word)), [], []
    for lag in range(1, _LOOK_BACK + 1):
        later = later[later >= lag]
        later = later[run[later] == run[later - lag]]
        later = later[message[later] - message[later - lag] <= _LOOK_BACK]
        pairs.append(message[later] * (_LOOK_BACK + 1) - message[later - lag] - 1)
        squares.append(square[later])
    pair, shared = np.concatenate(pairs), np.concatenate(squares)
    words, dot = np.bincount(pair), np.bincount(pair, shared)
    # At least one of the shared words must be a term.
    near = np.flatnonzero((words >= _LEAST_SHARED_WORDS) & (dot > words * _FUNCTION_WORD_WEIGHT**2))
    now, back = np.divmod(near, _LOOK_BACK)
    length = np.sqrt(np.bincount(message, square, messages))
    alike = dot[near] >= _LEAST_COSINE * length[now] * length[now - back - 1]
    return np.bincount(chat[now[alike]], minlength=len(terms)) > 0


def _takes_leave(terms: Terms) -> Flags:
    """Whether the customer's last message is a farewell, or mere assent, and asks nothing."""
    wording, messages = terms.wording, len(terms.text)

    def has(flags: Flags) -> Flags:
        return np.bincount(wording.message[flags], minlength=messages) > 0

    assent = terms.is_listed("assent")
    closes = has(terms.is_listed("farewells")) | (has(assent) & ~has(terms.is_word & ~assent))
    last = np.flatnonzero(np.diff(terms.chat_of_message, append=-1))
    text = terms.text.gather(last).fill_null("").str
    leaves = np.zeros(len(terms), bool)
    leaves[terms.chat_of_message[last]] = (
        closes[last] | text.contains(_PARTING).to_numpy()
    ) & ~text.contains(_QUESTION).to_numpy()
    return leaves
