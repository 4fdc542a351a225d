"""Which stored times can be believed."""

from datetime import UTC, datetime, timedelta

import polars as pl

_LEAST_PAUSE, _MOST_PAUSE = timedelta(days=2), timedelta(days=31)


def tomorrow() -> datetime:
    """Nothing can be dated later than this, even in the wrong time zone."""
    return datetime.now(UTC) + timedelta(days=1)


def first_stray_time(times: pl.Series) -> datetime | None:
    """Where the times begin that lie in the future and apart from the rest: typing errors.

    Chats that run on into the future without a pause, as simulated ones may, are believed.
    """
    if not (times > tomorrow()).any():
        return None
    times = times.drop_nulls().unique().sort()
    pauses = times.diff()
    usual = pauses.quantile(0.9, "lower")
    longest = (
        min(max(5 * usual, _LEAST_PAUSE), _MOST_PAUSE)
        if isinstance(usual, timedelta)
        else _LEAST_PAUSE
    )
    strays = times.filter((times > tomorrow()) & (pauses > longest))
    return strays[0] if len(strays) else None
