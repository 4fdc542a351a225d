"""Which sessions an analysis covers, and the bounded sample whose transcripts it reads."""

import polars as pl

from unheard.schema import Status

RATED = pl.col("status") == Status.RATED
_RECENT_SAMPLES = 3


def sample_sessions(sessions: pl.DataFrame, size: int = 4_000) -> pl.Series:
    """The ids of at most `size` rated sessions. The sample changes little from night to night.

    It comes from the newest ratings, so that a long history does not make it slower to read.
    """
    shuffled = pl.col("session_id").hash()
    rated = sessions.lazy().filter(RATED).select("session_id", "started_at")
    recent = rated.top_k(_RECENT_SAMPLES * size, by=["started_at", shuffled])
    return recent.bottom_k(size, by=shuffled).collect()["session_id"].sort()
