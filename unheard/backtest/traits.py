"""What the rules about wording and topics read in a transcript."""

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfTransformer

from unheard.estimation.stats.arrays import Codes, Flags, ratio
from unheard.features.transcripts import Transcripts

_MESSAGES = 2  # of the customer's, at each end of the chat
_TELLING_WORDS = 5
_TOPICS = 8


def with_traits(sessions: pl.DataFrame, transcripts: Transcripts) -> pl.DataFrame:
    """Add `_thanks`, `_gripe` and `_topic` to rated sessions, which have a transcript each."""
    place = pl.int_range(pl.len()).over("session")
    said = transcripts.messages.with_columns(session=transcripts.session_of_message)
    said = said.filter("from_customer").select(
        "session",
        "tokens",
        opening=place < _MESSAGES,
        closing=place >= pl.len().over("session") - _MESSAGES,
    )
    opening, closing = (_words(said.filter(end), sessions.height) for end in ("opening", "closing"))
    thanks, gripe = _telling_words(closing, sessions["dissatisfied"].to_numpy())
    return sessions.with_columns(_thanks=thanks, _gripe=gripe, _topic=_topics(opening))


def _words(messages: pl.DataFrame, sessions: int) -> sparse.csr_array:
    """Whether each session holds each word."""
    pairs = messages.select("session", "tokens").explode("tokens").drop_nulls().unique()
    words, columns = np.unique(pairs["tokens"].to_numpy(), return_inverse=True)
    places = pairs["session"].to_numpy().astype(np.int32), columns.astype(np.int32)
    return sparse.csr_array((np.ones(len(columns)), places), (sessions, max(len(words), 1)))


def _telling_words(words: sparse.csr_array, dissatisfied: Flags) -> tuple[Flags, Flags]:
    """Which sessions hold a word of the few most tied to the satisfied, and to the dissatisfied."""
    share = words.sum(axis=0) / len(dissatisfied)
    tie = ratio((dissatisfied - dissatisfied.mean()) @ words, np.sqrt(share * (1 - share)))
    order = np.argsort(tie, kind="stable")
    warmest, coldest = order[:_TELLING_WORDS], order[-_TELLING_WORDS:]
    return words[:, warmest].sum(axis=1) > 0, words[:, coldest].sum(axis=1) > 0


def _topics(words: sparse.csr_array) -> Codes:
    distinct = len(np.unique((words @ np.sqrt(np.arange(words.shape[1]) + 2.5)).round(6)))
    clusters = KMeans(min(_TOPICS, distinct), random_state=0)
    return np.asarray(clusters.fit_predict(TfidfTransformer().fit_transform(words)), np.int64)
