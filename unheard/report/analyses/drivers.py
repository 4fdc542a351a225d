"""What goes with dissatisfaction among raters: phrases and waits. Neither is shown to cause it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from unheard.estimation.stats.clusters import Cells
from unheard.estimation.stats.intervals import wilson
from unheard.report.analyses.phrases import MIN_CUSTOMERS, MOST_PHRASES, telling_phrases
from unheard.report.analyses.sampling import RATED
from unheard.report.analyses.skipped import NO_RATINGS, NO_TIMES, Skipped
from unheard.schema import CUSTOMER

WAIT = pl.col("log_wait").exp().sub(1).round(3)  # the customer's longest, in seconds
WAIT_EDGES = (0, 30, 60, 120, 300, 600)
MIN_RATINGS = 30  # in a band of waits


@dataclass(frozen=True)
class Drivers:
    phrases: pl.DataFrame | Skipped  # the columns of `phrases.PHRASES`, counted in the sample
    # For each band of the longest wait, `from_seconds` up to `to_seconds` (null in the last):
    # `sessions`, `dissatisfied`, and their `rate` with its 95% interval from `low` to `high`.
    waits: pl.DataFrame | Skipped
    rated: int
    sampled: int


def find_drivers(sessions: pl.DataFrame, messages: pl.DataFrame) -> Drivers:
    """`sessions` is the session table, and `messages` are those of `sample_sessions`."""
    wanted = ("session_id", "customer_id", "agent_id", "dissatisfied", "log_wait")
    raters = sessions.lazy().filter(RATED).select(c for c in wanted if c in sessions).collect()
    if raters.is_empty():
        return Drivers(NO_RATINGS, NO_RATINGS, 0, 0)
    sampled = raters.join(messages, "session_id", "semi").sort("session_id")
    return Drivers(_phrases(sampled, messages), _waits(raters), raters.height, sampled.height)


def _phrases(raters: pl.DataFrame, messages: pl.DataFrame) -> pl.DataFrame | Skipped:
    if raters.height < 2 * MIN_CUSTOMERS:
        return Skipped("There are too few rated chats to compare their wording.")
    phrases = pl.concat(telling_phrases(raters, messages, speaker) for speaker in MOST_PHRASES)
    if phrases.is_empty():
        return Skipped("No common phrase goes with low ratings more than chance would explain.")
    return phrases


def _waits(raters: pl.DataFrame) -> pl.DataFrame | Skipped:
    timed = raters.select("dissatisfied", wait=WAIT, customer=CUSTOMER.rank("dense")).drop_nulls()
    if timed.is_empty():
        return NO_TIMES
    timed = timed.sort("customer", "wait", "dissatisfied")
    waits = timed["wait"].to_numpy()
    # A band with too few ratings joins its neighbour.
    edges = [0]
    for edge in WAIT_EDGES[1:]:
        if min(((waits >= edges[-1]) & (waits < edge)).sum(), (waits >= edge).sum()) >= MIN_RATINGS:
            edges.append(edge)
    if len(edges) == 1:
        return Skipped("There are too few rated chats with different waits to compare.")
    band = np.searchsorted(edges, waits, "right") - 1
    bands = Cells(band, len(edges), timed["customer"].to_numpy().astype(np.int64))
    dissatisfied = timed["dissatisfied"].to_numpy()
    rate, effective_n = bands.shares(dissatisfied)
    low, high = wilson(rate, effective_n)
    return pl.DataFrame(
        {
            "from_seconds": edges,
            "to_seconds": [*edges[1:], None],
            "sessions": bands.sizes,
            "dissatisfied": bands.total(dissatisfied).astype(np.int64),
            "rate": rate,
            "low": low,
            "high": high,
        }
    )
