"""Whether chats rated "Average" (3) are worded more like the satisfied or the dissatisfied."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from scipy import sparse

from unheard.estimation.stats.arrays import Floats
from unheard.estimation.stats.intervals import Z95
from unheard.features.transcripts import Transcripts
from unheard.features.vocabulary import fit_vocabulary, token_ids
from unheard.report.analyses.skipped import Skipped

COMMONEST_WORDS = 1_000
MIN_SESSIONS = 10


@dataclass(frozen=True)
class AverageCheck:
    # For each other `rating`: its `sessions`, and the mean cosine `distance` between one of them
    # and an Average session, with its 95% interval from `low` to `high`.
    distances: pl.DataFrame
    sessions: int  # rated Average
    closer_to: Literal["satisfied", "dissatisfied", "cannot_tell"]


def average_check(sessions: pl.DataFrame, sample: Transcripts) -> AverageCheck | Skipped:
    ids = sample.session_ids.to_frame().with_row_index()
    known = sessions.filter(pl.col("session_id").is_in(sample.session_ids.implode()))
    rated = ids.join(known.select("session_id", "rating"), "session_id").sort("session_id")
    vectors = _unit_word_counts(sample.words_only())[rated["index"].to_numpy()]
    ratings = rated["rating"].fill_null(0).to_numpy() * vectors.any(axis=1)
    average, unhappy, happy = (vectors[np.isin(ratings, kind)] for kind in (3, (1, 2), (4, 5)))
    if not len(average):
        return Skipped('No chat is rated "Average" (3).')
    if min(len(average), len(unhappy), len(happy)) < MIN_SESSIONS:
        return Skipped(f"It takes {MIN_SESSIONS} chats rated 3, and as many below and above 3.")

    rows = []
    for rating in (1, 2, 4, 5):
        others = vectors[ratings == rating]
        if len(others) >= MIN_SESSIONS:
            # The mean over all pairs needs only each group's mean vector.
            each_way = others @ average.mean(axis=0), average @ others.mean(axis=0)
            distance, margin = 1 - each_way[0].mean(), _margin(*each_way)
            rows.append((rating, len(others), distance, distance - margin, distance + margin))

    leanings = average @ (happy.mean(axis=0) - unhappy.mean(axis=0))
    margin = _margin(leanings, happy @ average.mean(axis=0), unhappy @ average.mean(axis=0))
    side: Literal["satisfied", "dissatisfied"]
    side = "satisfied" if leanings.mean() > 0 else "dissatisfied"
    return AverageCheck(
        pl.DataFrame(rows, ["rating", "sessions", "distance", "low", "high"], orient="row"),
        len(average),
        side if abs(leanings.mean()) > margin else "cannot_tell",
    )


def _unit_word_counts(words: Transcripts) -> Floats:
    """Each session's counts of the commonest words, scaled to length one."""
    ids = token_ids(words.tokens, fit_vocabulary(words.tokens, 1, COMMONEST_WORDS))
    counts = sparse.csr_array(
        (np.ones(len(ids)), ids, words.token_offsets[words.session_offsets]),
        shape=(len(words), COMMONEST_WORDS + 1),
    ).toarray()[:, 1:]
    return np.asarray(counts / np.maximum(np.linalg.norm(counts, axis=1, keepdims=True), 1))


def _margin(*groups: Floats) -> float:
    """Of a mean over pairs, from each independent group's own similarities to the others."""
    return float(Z95 * np.sqrt(sum(group.var(ddof=1) / len(group) for group in groups)))
