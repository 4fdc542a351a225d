"""Figures by day, week and month."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from unheard.errors import InputError
from unheard.estimation.comparisons.calendar import GRAINS, Calendar
from unheard.estimation.group_csat import GroupFigures
from unheard.zones import known_zone

_MAX_PERIOD_TERMS = 14


def with_periods(table: pl.DataFrame, timezone: str) -> pl.DataFrame:
    """Add `_day`, `_time`, and `_period`: the finest unit that makes a modest circumstance."""
    local = pl.lit(None, pl.Datetime)
    zone = known_zone(timezone)
    times = table.get_column("started_at", default=None)
    if times is not None and times.null_count() < len(times):
        if not (isinstance(times.dtype, pl.Datetime) and times.dtype.time_zone):
            raise InputError(f"`started_at` is a {times.dtype}. Give times with a time zone.")
        local = pl.col("started_at").dt.convert_time_zone(zone).dt.replace_time_zone(None)
    table = table.with_columns(_time=local).with_columns(
        _day=pl.col("_time").dt.date(), _time=pl.col("_time").dt.time()
    )

    days = table["_day"].drop_nulls().unique().sort()
    units = (*GRAINS.values(), "1q")
    unit = next((u for u in units if days.dt.truncate(u).n_unique() <= _MAX_PERIOD_TERMS), "1y")
    labels = days.dt.truncate(unit).cast(pl.String)
    labels = labels.cast(pl.Enum(labels.unique(maintain_order=True)))
    period = pl.col("_day").replace_strict(days, labels, default=None, return_dtype=labels.dtype)
    return table.with_columns(_period=period)


def estimate_trend(
    figures: GroupFigures, calendar: Calendar, timezone: str, provisional_from: datetime | None
) -> pl.DataFrame:
    """A period is provisional until it ends before the open day."""
    rows = figures.picture.everyone.everyone.select("_day", "source")
    feeds = rows.drop_nulls("_day").unique()
    days = feeds["_day"].unique().sort()
    # Sessions without a time sort last, into a group that is not published.
    day_numbers = rows["_day"].to_physical().fill_null(np.iinfo(np.int32).max).to_numpy()
    day_codes = np.searchsorted(days.to_physical().to_numpy(), day_numbers)
    open_day = days.last() or date.min
    if provisional_from:
        if provisional_from.tzinfo is None:
            raise InputError("`provisional_from` has no time zone. Give it one, such as UTC.")
        open_day = provisional_from.astimezone(ZoneInfo(timezone)).date()

    trends = []
    for grain, unit in GRAINS.items():
        periods = (
            feeds.group_by(period=pl.col("_day").dt.truncate(unit))
            .agg(
                sources=pl.col("source").cast(pl.String).drop_nulls().unique().sort().str.join(", ")
            )
            .sort("period")
        )
        of_day = np.append(
            days.dt.truncate(unit).rank("dense").to_numpy().astype(np.int64) - 1, len(periods)
        )
        whole = calendar.whole_periods(grain)
        groups = figures.of(of_day[day_codes], len(periods) + 1)
        trend = periods.hstack(groups.head(len(periods))).select(
            pl.lit(grain).alias("grain"),
            pl.exclude("sources"),
            provisional=pl.col("period").dt.offset_by(unit) > open_day,
            sources="sources",
            source_changed=(pl.col("sources") != pl.col("sources").shift()).fill_null(False),
            partial=~pl.col("period").is_in(pl.Series(whole, dtype=pl.Date).implode()),
        )
        trends.append(trend)
    return pl.concat(trends)
