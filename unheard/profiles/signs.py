"""Who replied to a chat, and the signs that it went badly."""

from datetime import timedelta

import numpy as np
import polars as pl
from scipy import sparse

from unheard.profiles.lexicon import COURTESIES
from unheard.profiles.terms import Flags, Terms, per_word, unit_rows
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
        r"\b(you|chat|conversation)( has| have|'ve| is| are|'re| was)( been| being)? transferred\b",
        r"\bich (verbinde (sie|dich)|leite (sie|dich) [\w ]{0,40}weiter)",
        r"\b(le|te|lo|la) (transfiero|voy a transferir) (con|al?) ",
        r"\bje vous (transfère (à|au|vers)|mets en relation)",
        r"\bvou (te transferir|transferir você)",
        r"[为帮]您转接",
    ]
)
_MERE_OFFER = r"(?i)\?|\b(if|unless|otherwise|wenn|falls|si)\b"


def read_signs(messages: pl.DataFrame, terms: Terms) -> pl.DataFrame:
    """`session_id`, `replied_by`, `handed_over`, `repeated_self` and `left_unanswered`."""
    speaker = pl.col("speaker")
    chats = (
        messages.with_columns(
            announces=_announces_transfer(messages),
            place=pl.int_range(pl.len()),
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
    rows = ((messages["speaker"] == "agent") & messages["text"].str.contains(_HINT)).arg_true()
    sentences = (
        messages["text"]
        .gather(rows)
        .str.replace_all("\u2019", "'")
        .str.extract_all(r"[^.!?。\s][^.!?。\n]*.?")
    )
    sentence = pl.element().str
    announces = sentences.list.eval(sentence.contains(_TRANSFER) & ~sentence.contains(_MERE_OFFER))
    return pl.repeat(False, messages.height, eager=True).scatter(rows, announces.list.any())


_HINT = r"(?i)transf|ich verbinde|ich leite|en relation|您转接| you (through|over|on|to|with) "


def _repeats(terms: Terms) -> Flags:
    """Whether two of a chat's messages have nearly the same words, courtesies aside."""
    wording = terms.wording
    counts = per_word(wording.vocabulary.str.contains(r"^\w"), wording) & ~terms.is_listed(
        *COURTESIES
    )
    is_term = terms.term >= 0
    column = np.where(is_term, terms.term, len(terms.vocabulary) + wording.codes)[counts]
    shape = len(terms.text), len(terms.vocabulary) + len(wording.vocabulary)
    used = sparse.csr_array((np.ones(len(column), bool), (wording.message[counts], column)), shape)
    has_term = np.bincount(wording.message[is_term], minlength=shape[0]) > 0
    rows = np.flatnonzero(has_term & (np.diff(used.indptr) >= _LEAST_SHARED_WORDS))
    used, chat = used[rows].astype(np.float32), terms.chat_of_message[rows]
    used.data[used.indices >= len(terms.vocabulary)] = _FUNCTION_WORD_WEIGHT
    used = unit_rows(used)
    used.sort_indices()

    repeats = np.zeros(len(terms), bool)
    for lag in range(1, _LOOK_BACK + 1):
        later = lag + np.flatnonzero(chat[lag:] == chat[:-lag])
        shared = used[later] * used[later - lag]
        alike = (shared.sum(axis=1) >= _LEAST_COSINE) & (
            np.diff(shared.indptr) >= _LEAST_SHARED_WORDS
        )
        repeats[chat[later[alike]]] = True
    return repeats


def _takes_leave(terms: Terms) -> Flags:
    """Whether the customer's last message is a farewell, or mere assent, and asks nothing."""
    wording, messages = terms.wording, len(terms.text)

    def has(flags: Flags) -> Flags:
        return np.bincount(wording.message[flags], minlength=messages) > 0

    assent = terms.is_listed("assent")
    is_word = per_word(wording.vocabulary.str.contains(r"^\w"), wording)
    closes = has(terms.is_listed("farewells")) | (has(assent) & ~has(is_word & ~assent))
    last = np.flatnonzero(np.diff(terms.chat_of_message, append=-1))
    text = terms.text.gather(last).fill_null("").str
    leaves = np.zeros(len(terms), bool)
    leaves[terms.chat_of_message[last]] = (
        closes[last] | text.contains(_PARTING).to_numpy()
    ) & ~text.contains(_QUESTION).to_numpy()
    return leaves


_PARTING = (
    r"(?i)\b(you too|take care|see you|(nice|good|great|lovely) (day|night|weekend|one)|"
    r"that('|\x{2019}| i)?s (all|everything)|hasta luego|bonne (journée|soirée)|"
    r"schönen tag)\b|^[\s👍🙏👌😊🙂]+$"
)
_QUESTION = r"[?¿\x{ff1f}\x{61f}]"
