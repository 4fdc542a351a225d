"""Found topics, and the one rule that gives a chat its topic."""

import numpy as np
import polars as pl
from scipy import sparse

from unheard.features.wording import Codes
from unheard.profiles.terms import Floats, Terms
from unheard.store.schemas import TOPICS

LEAST_FIT = 0.04


def assign(topics: pl.DataFrame, terms: Terms) -> pl.Series:
    """Each chat's topic, from a table of `schemas.TOPICS`.

    A chat's fit to a topic depends on these two alone, so a topic that is added takes only the
    chats that fit it better, and moves no other.
    """
    names, weights = weights_of(topics, terms)
    best = best_topics(terms.emphasis, weights)
    return names.extend_constant(None, 1).gather(best)


def weights_of(topics: pl.DataFrame, terms: Terms) -> tuple[pl.Series, Floats]:
    """The topics' names, and their weights as a matrix of topics by these terms."""
    names = topics["found_topic"].unique(maintain_order=True)
    cells = topics.join(names.to_frame().with_row_index("row"), "found_topic").join(
        terms.vocabulary.to_frame("term").with_row_index("column"), "term"
    )
    weights = np.zeros((len(names), len(terms.vocabulary)))
    weights[cells["row"].to_numpy(), cells["column"].to_numpy()] = cells["weight"].to_numpy()
    return names, weights


def as_rows(name: str, weights: Floats, terms: Terms, *, emerged: bool) -> pl.DataFrame:
    """One topic, as it is stored."""
    columns = np.flatnonzero(weights)
    rows = pl.DataFrame({"term": terms.vocabulary.gather(columns), "weight": weights[columns]})
    return rows.with_columns(found_topic=pl.lit(name), emerged=emerged).select(*TOPICS)


def best_topics(emphasis: sparse.csr_array, weights: Floats, least_fit: float = LEAST_FIT) -> Codes:
    """The row of `weights` that fits each chat best, or -1."""
    fits = np.column_stack([np.full(emphasis.shape[0], least_fit), emphasis @ weights.T])
    return np.asarray(fits.argmax(axis=1) - 1)
