"""Phrases that go with dissatisfaction among raters."""

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import betainc

from unheard.estimation.stats.arrays import Codes, Flags, Floats
from unheard.features.wording import Wording, as_written, common_phrases
from unheard.schema import CUSTOMER

# A phrase is shown only if it is nobody's own: not a customer's text, nor one agent's name.
MIN_CUSTOMERS = 20
MIN_AGENTS = 3
MOST_PHRASES = {"customer": 8, "agent": 5}
FALSE_DISCOVERY_RATE = 0.05
MIN_RATE_RATIO = 1.3  # against the chats without the phrase
_PRIOR_SESSIONS = 50

PHRASES = pl.Schema(
    {
        "speaker": pl.String(),
        "phrase": pl.String(),
        "words": pl.List(pl.String()),
        "sessions": pl.Int64(),
        "dissatisfied": pl.Int64(),
        "rate": pl.Float64(),
        "rate_without": pl.Float64(),
    }
)
# In English a phrase reads badly if it ends in one of the first, or is made of these alone.
_DANGLING = frozenset(
    """a am an and are as at be been but by can for from had has have i i'm if im in is it's its
    my not of on or our so the to under was we will with your""".split()  # noqa: SIM905
)
_EMPTY = _DANGLING | frozenset(
    """about anyone could did do does how it me no some someone that that's thats there they this
    us what would you""".split()  # noqa: SIM905
)


def telling_phrases(raters: pl.DataFrame, messages: pl.DataFrame, speaker: str) -> pl.DataFrame:
    """One side's phrases, those that go most with `raters["dissatisfied"]` first."""
    said = messages.filter((pl.col("speaker") == "customer") == (speaker == "customer")).join(
        raters.select("session_id").with_row_index("rater"), "session_id", maintain_order="left"
    )
    wording = Wording.of(said["text"])
    phrases = common_phrases(wording, said.height, MIN_CUSTOMERS)
    rater = said["rater"].to_numpy()
    sessions = _any(phrases.uses, _membership(rater, raters.height))
    readable = np.array([_reads_well(words) for words in phrases.words], bool)
    tested = np.flatnonzero(readable & _shared(sessions, raters))

    lengths = np.bincount(rater[wording.message], minlength=raters.height)
    # A series is made of Python's lists far more slowly than it is split.
    words = pl.Series("words", [" ".join(phrases.words[i]) for i in tested], pl.String).str.split(
        " "
    )
    measured = _measure(sessions[tested], raters, lengths).with_columns(words, phrase=tested)
    ranked = measured.filter("promising").sort(
        "shrunk_rate", pl.col("words").list.join(" "), descending=[True, False]
    )
    uses = phrases.uses[ranked["phrase"].to_numpy()]
    chosen = _distinct(ranked, uses, MOST_PHRASES[speaker])
    written = [
        as_written(ranked["words"][i].to_list(), said["text"].gather(uses[[i]].indices))
        for i in chosen
    ]
    shown = ranked[chosen].with_columns(phrase=pl.Series(written, dtype=pl.String))
    return shown.with_columns(speaker=pl.lit(speaker)).select(PHRASES.names()).cast(PHRASES)


def _shared(sessions: sparse.csr_array, raters: pl.DataFrame) -> Flags:
    shared = _any(sessions, _groups(raters, CUSTOMER)).sum(axis=1) >= MIN_CUSTOMERS
    if "agent_id" in raters.columns:
        agents = _groups(raters, pl.coalesce("agent_id", "session_id"))
        shared &= _any(sessions, agents).sum(axis=1) >= min(MIN_AGENTS, agents.shape[1])
    return np.asarray(shared)


def _measure(sessions: sparse.csr_array, raters: pl.DataFrame, lengths: Codes) -> pl.DataFrame:
    """For each phrase its counts and rates, and whether it is `promising` or even `certain`."""
    outcome = raters["dissatisfied"].cast(pl.Float64).to_numpy()
    counts, hits = sessions.sum(axis=1).astype(np.int64), sessions @ outcome
    others = raters.height - counts
    without = (outcome.sum() - hits) / np.maximum(others, 1)
    large = (hits >= MIN_RATE_RATIO * without * counts) & (others >= MIN_CUSTOMERS)
    p_values = _p_values(sessions, outcome, _expected(outcome, lengths), _groups(raters, CUSTOMER))
    return pl.DataFrame(
        {
            "sessions": counts,
            "dissatisfied": hits,
            "rate": hits / counts,
            "rate_without": without,
            # The surest phrases are common and bland, and the highest rates are rare and lucky.
            "shrunk_rate": (hits + _PRIOR_SESSIONS * outcome.mean()) / (counts + _PRIOR_SESSIONS),
            "promising": large & (p_values <= FALSE_DISCOVERY_RATE),
            "certain": p_values <= _discovery_cut(p_values),
        }
    )


def _expected(outcome: Floats, lengths: Codes) -> Floats:
    """The rate among chats of like length. A long chat has more of every phrase."""
    band = np.searchsorted(np.quantile(lengths, np.linspace(0, 1, 11)[1:-1]), lengths)
    return np.asarray(np.bincount(band, outcome)[band] / np.bincount(band)[band])


def _p_values(
    sessions: sparse.csr_array, outcome: Floats, expected: Floats, customers: sparse.csr_array
) -> Floats:
    """The binomial chance of so many dissatisfied, with one customer's chats counting for less."""
    counts, residual = sessions.sum(axis=1), outcome - expected
    together = ((sessions * residual) @ customers).power(2).sum(axis=1)
    # One over the design effect of clustering by customer.
    inverse_deff = 1 / np.maximum(together / np.maximum(sessions @ residual**2, 1e-12), 1)
    hits = sessions @ outcome
    chance = np.clip(sessions @ expected / counts, 0, 1)
    return np.where(
        hits > 0, betainc(hits * inverse_deff, (counts - hits) * inverse_deff + 1, chance), 1.0
    )


def _discovery_cut(p_values: Floats) -> float:
    """The largest p-value that stands, by Benjamini and Hochberg's rule."""
    ordered, ranks = np.sort(p_values), np.arange(1, len(p_values) + 1)
    return float(ordered[ordered * len(ranks) <= FALSE_DISCOVERY_RATE * ranks].max(initial=-1))


def _distinct(ranked: pl.DataFrame, uses: sparse.csr_array, most: int) -> list[int]:
    """The best of the certain phrases, in their fullest form, and none twice over."""
    certain, rates = ranked["certain"].to_numpy(), ranked["rate"].to_numpy()
    words = ranked["words"].to_list()
    sizes, left = uses.sum(axis=1), np.ones(len(words), bool)
    chosen: list[int] = []
    while (left & certain).any() and len(chosen) < most:
        best = int((left & certain).argmax())
        overlap = uses @ uses[[best]].toarray().ravel()
        # "waste" is better shown as "waste of time" if that is often how it is used.
        alike = (overlap >= 0.4 * np.maximum(sizes, sizes[best])) & (rates >= 0.9 * rates[best])
        fullest = int(max(np.flatnonzero(left & alike), key=lambda i: len(words[i])))
        chosen.append(fullest)
        overlap = np.maximum(overlap, uses @ uses[[fullest]].toarray().ravel())
        told = {word for word in words[fullest] if len(word) > 1} - _EMPTY
        left &= overlap < 0.25 * np.minimum(sizes, sizes[fullest])
        left &= [told.isdisjoint(phrase) for phrase in words]
    return chosen


def _reads_well(words: tuple[str, ...]) -> bool:
    return words[-1] not in _DANGLING and not _EMPTY.issuperset(words)


def _groups(raters: pl.DataFrame, name: pl.Expr) -> sparse.csr_array:
    codes = raters.select(name.rank("dense").cast(pl.Int64) - 1).to_series().to_numpy()
    return _membership(codes, int(codes.max()) + 1)


def _membership(group: Codes, groups: int) -> sparse.csr_array:
    cells = np.ones(len(group), np.float32), (np.arange(len(group)), group)
    return sparse.csr_array(cells, shape=(len(group), groups))


def _any(uses: sparse.csr_array, membership: sparse.csr_array) -> sparse.csr_array:
    """A 1 for each group in which any member uses the phrase."""
    grouped = uses @ membership
    grouped.data[:] = 1
    return grouped
