"""The recent days that the report opens with."""

from collections.abc import Callable
from datetime import date, timedelta

import polars as pl

from unheard.estimation import Analysis
from unheard.report.content import Scope
from unheard.report.selection import local_day
from unheard.schema import IN_SCOPE
from unheard.workspace.settings import Settings


def period_of(sessions: pl.DataFrame, timezone: str) -> tuple[date, date] | None:
    """The first and last day."""
    started = pl.col("started_at")
    ends = pl.concat(sessions.select(end) for end in (started.min(), started.max()))
    first, last = ends.select(local_day(timezone)).to_series()
    return (first, last) if first else None


def recent_scope(
    history: Scope, settings: Settings, estimate: Callable[[pl.DataFrame], Analysis]
) -> Scope:
    """The last `report.window_days`, or as many more as an estimate takes, up to all history."""
    if history.period is None:
        return history
    (first, last), day = history.period, local_day(settings.timezone)
    asked, everything = settings.report.window_days, (last - first).days + 1
    days = max(asked, _days_with_enough_ratings(history.sessions, last, settings) or everything)
    while days < everything:
        start = last - timedelta(days - 1)
        sessions = history.sessions.filter(day >= start)
        analysis = estimate(sessions)
        reason = analysis.bias.reason
        if not reason or history.analysis.bias.reason or reason.cause == "no_non_raters":
            return Scope(analysis, sessions, (start, last), True, days > asked)
        days *= 2
    return Scope(history.analysis, history.sessions, history.period, False, everything > asked)


def _days_with_enough_ratings(sessions: pl.DataFrame, last: date, settings: Settings) -> int | None:
    """Past the setting it is in whole weeks, so that the length does not change each night."""
    rated = sessions.lazy().filter(IN_SCOPE).drop_nulls(["dissatisfied", "started_at"])
    newest = rated.group_by("dissatisfied").agg(pl.col("started_at").top_k(settings.min_ratings))
    needed = newest.explode("started_at").select(local_day(settings.timezone)).collect().to_series()
    if len(needed) < 2 * settings.min_ratings:
        return None
    days: int = (last - min(needed)).days + 1
    return days if days <= settings.report.window_days else -(-days // 7) * 7
