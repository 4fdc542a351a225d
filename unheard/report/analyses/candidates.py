"""The unrated sessions that read worst."""

from datetime import timedelta

import polars as pl

from unheard.report.analyses.sampling import RATED
from unheard.report.selection import Selection
from unheard.schema import IN_SCOPE

RECENT_DAYS = 7
USUAL_LIMIT = 20
_EVERYTHING = Selection()


def review_candidates(
    sessions: pl.DataFrame,
    limit: int = USUAL_LIMIT,
    selection: Selection = _EVERYTHING,
    timezone: str = "UTC",
) -> pl.DataFrame:
    """The highest-scoring unrated sessions of a selection, which keep all their columns.

    Without a period, it covers the data's last week, or everything if there are no times. A session
    that scores no worse than the whole desk's average rater is never listed.
    """
    rate, newest = sessions.select(
        pl.col("dissatisfied").filter(RATED).mean(), pl.col("started_at").max()
    ).row(0)
    listed = IN_SCOPE & ~RATED & (pl.col("score") > pl.lit(rate, pl.Float64))
    if newest is not None and not (selection.first_day or selection.last_day):
        listed &= pl.col("started_at") > newest - timedelta(days=RECENT_DAYS)
    if "followup_rating" in sessions:
        listed &= pl.col("followup_rating").is_null()
    chosen = selection.of(sessions, timezone).lazy().filter(listed)
    return chosen.sort("score", "session_id", descending=[True, False]).head(limit).collect()
