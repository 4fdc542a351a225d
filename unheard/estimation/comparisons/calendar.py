"""Which days, weeks and months the data holds in full."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Self

import polars as pl

GRAINS = {"day": "1d", "week": "1w", "month": "1mo"}  # weeks start on Monday
EPOCH = date(1970, 1, 1)
WHOLE = 0.9  # of a period
_MOST_MISSING = 0.3  # of a period's days, so that a holiday leaves its week whole
# Fewer chats than this can fail to come by chance.
_TELLING_ABSENCE = 8


def day_number(day: date) -> int:
    return (day - EPOCH).days


def day_of(number: int) -> date:
    return EPOCH + timedelta(int(number))


@dataclass(frozen=True)
class Calendar:
    # A row for each day from the first chat's to the last's: `day`, `chats`, and how much of the
    # day the data `holds`, from 0 to 1. Weekdays on which the desk never works are left out.
    days: pl.DataFrame
    closed: list[int]  # those weekdays

    @classmethod
    def of(cls, table: pl.DataFrame) -> Self:
        """`table` has each session's `_day` and `_time` of day."""
        timed = table.select(day="_day", time="_time").drop_nulls()
        days = timed.group_by("day").agg(chats=pl.len()).sort("day")
        if days.is_empty():
            return cls(days.with_columns(holds=1.0), [])
        usual = float(days.select(pl.col("chats").median()).item())
        chats, weekday = pl.col("chats"), pl.col("day").dt.weekday()
        days = days.upsample("day", every="1d").fill_null(0)
        is_closed = chats.sum().over(weekday) == 0
        closed = days.filter(is_closed).select(weekday.unique()).to_series().to_list()
        in_gap = (chats == 0) & (pl.len().over((chats == 0).rle_id()) * usual >= _TELLING_ABSENCE)
        days = days.filter(~is_closed).with_columns(holds=(~in_gap).cast(pl.Float64))

        holds = days["holds"].clone()
        for end, edge in [(0, pl.col("time").min()), (days.height - 1, pl.col("time").max())]:
            at_end = pl.col("day") == days["day"][end]
            time = pl.col("time").filter(~at_end)
            limit = timed.filter(at_end).select(edge).item()
            missed = timed.select((time > limit if end else time < limit).mean()).item() or 0.0
            if missed * usual >= _TELLING_ABSENCE / 2:
                holds[end] = 1 - missed
        return cls(days.with_columns(holds), closed)

    def last_day(self, at_least: float) -> date | None:
        """The last day of which the data holds this much."""
        last: date | None = self.days.select(
            pl.col("day").filter(pl.col("holds") >= at_least).max()
        ).item()
        return last

    def whole_periods(self, grain: str) -> list[date]:
        """The first days of the periods that are over, and that the data holds nearly all of."""
        if (last := self.last_day(WHOLE)) is None:
            return []
        day, unit = pl.col("day"), GRAINS[grain]
        first = self.days["day"][0]
        span = pl.select(
            day=pl.date_range(
                pl.lit(first).dt.truncate(unit),
                pl.lit(last).dt.truncate(unit).dt.offset_by(unit),
                closed="left",
            )
        ).filter(~day.dt.weekday().is_in(self.closed))
        held = pl.col("holds").fill_null(0)
        periods = (
            span.join(self.days, "day", "left", maintain_order="left")
            .group_by(period=day.dt.truncate(unit), maintain_order=True)
            .agg(
                whole=(day.max() <= last)
                & (pl.col("chats").sum() > 0)
                & (pl.when(day <= first).then(held).otherwise(1).mean() >= WHOLE)
                & (held.mean() >= 1 - _MOST_MISSING)
            )
        )
        return periods.filter("whole")["period"].to_list()
