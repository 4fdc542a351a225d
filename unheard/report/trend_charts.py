"""The trend, cut down to what a page can show."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from unheard.estimation import Analysis
from unheard.estimation.comparisons.calendar import GRAINS
from unheard.estimation.headline import UNINFORMATIVE_WIDTH
from unheard.report.formats import axis_end

Row = dict[str, Any]

LATEST_PERIODS = {"day": 30, "week": 26, "month": 18}
MOST_RESTATEMENTS = 5
NOTABLE_RESTATEMENT = 0.005

# Where a range with no estimate tells nothing, a chart falls back on the survey's own interval.
_WHOLE = pl.col("overall").is_not_null() | (
    pl.col("overall_high") - pl.col("overall_low") <= UNINFORMATIVE_WIDTH
)
_BAND = {
    "whole": _WHOLE,
    "low": pl.when(_WHOLE)
    .then("overall_low")
    .when(pl.col("raters").is_not_null())
    .then("raters_low"),
    "high": pl.when(_WHOLE)
    .then("overall_high")
    .when(pl.col("raters").is_not_null())
    .then("raters_high"),
    "chats": pl.col("sessions") + pl.col("pending"),
}


@dataclass(frozen=True)
class Chart:
    """The periods of a grain, each with a band from low to high."""

    name: str
    rows: list[Row]
    axis_end: float
    left_out: int


def trend_charts(analysis: Analysis) -> list[Chart]:
    """A chart for each grain with two periods or more. A period without chats keeps its place."""
    charts = []
    for grain, latest in LATEST_PERIODS.items():
        periods = analysis.trend.filter(grain=grain).with_columns(**_BAND)
        if periods.height > 1:
            calendar = periods.upsample("period", every=GRAINS[grain])
            shown = calendar.tail(latest)
            end = axis_end(*shown["high"], *shown["raters"])
            charts.append(Chart(grain, shown.to_dicts(), end, calendar.height - shown.height))
    return charts


def notable_restatements(restatements: pl.DataFrame | None) -> list[Row]:
    """The weeks and months that moved most since the last report."""
    if restatements is None:
        return []
    size = pl.when(pl.col("previous").is_null() == pl.col("current").is_null())
    moved = restatements.with_columns(size=size.then(pl.col("change").abs()).otherwise(1))
    notable = moved.filter(pl.col("grain") != "day", pl.col("size") >= NOTABLE_RESTATEMENT)
    ranked = notable.sort("size", "period", "grain", descending=True)
    return ranked.head(MOST_RESTATEMENTS).to_dicts()
