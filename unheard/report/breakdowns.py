"""The trend and the segments, cut down to what a page can show."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from unheard.estimation import Analysis
from unheard.estimation.headline import UNINFORMATIVE_WIDTH
from unheard.report.formats import axis_end, period, point_span

Row = dict[str, Any]

LATEST_PERIODS = {"day": 30, "week": 26, "month": 18}
FIRST_ATTRIBUTES = ["team", "topic", "channel"]
LARGEST_SEGMENTS = 10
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
    """The periods of a grain or the values of an attribute, each with a band from low to high."""

    name: str
    rows: list[Row]
    axis_end: float
    left_out: int


@dataclass(frozen=True)
class Change:
    grain: str
    direction: str
    answer: str  # to "better than the period before?"
    periods: str
    size: str


def trend_charts(analysis: Analysis) -> list[Chart]:
    """A chart for each grain with two periods or more. A period without chats keeps its place."""
    charts = []
    for grain, latest in LATEST_PERIODS.items():
        periods = analysis.trend.filter(grain=grain).with_columns(**_BAND)
        if periods.height > 1:
            step = {"day": "1d", "week": "1w", "month": "1mo"}[grain]
            calendar = periods.upsample("period", every=step)
            shown = calendar.tail(latest)
            end = axis_end(*shown["high"], *shown["raters"])
            charts.append(Chart(grain, shown.to_dicts(), end, calendar.height - shown.height))
    return charts


def changes(analysis: Analysis) -> list[Change]:
    answers = {"up": "Worse", "down": "Better", "cannot_tell": "Cannot tell"}
    return [
        Change(
            row["grain"],
            row["direction"],
            answers[row["direction"]],
            f"{period(row['period'], row['grain'])} against "
            f"{period(row['previous_period'], row['grain'])}",
            "too little to go on"
            if row["change"] is None and row["high"] - row["low"] > UNINFORMATIVE_WIDTH
            else point_span(row["low"], row["high"]),
        )
        for row in analysis.changes.to_dicts()
    ]


def segment_charts(analysis: Analysis) -> list[Chart]:
    """For each attribute, its largest values and any that stand out, all on one axis."""
    segments = _in_reading_order(analysis).with_columns(**_BAND)
    shown = segments.filter(
        (pl.int_range(pl.len()).over("attribute") < LARGEST_SEGMENTS)
        | (pl.col("versus_rest") != "cannot_tell")
        | (pl.col("pooled") > 0)
    )
    end = axis_end(*shown["high"], *shown["raters"])
    values = dict(segments["attribute"].value_counts().rows())
    return [
        Chart(rows["label"][0], rows.to_dicts(), end, values[name] - rows.height)
        for (name,), rows in shown.group_by("attribute", maintain_order=True)
        if values[name] > 1
    ]


def worse_segments(analysis: Analysis) -> list[str]:
    """Such as topic “billing”: the values that are clearly more dissatisfied than the rest."""
    worse = _in_reading_order(analysis).filter(versus_rest="higher", pooled=0).drop_nulls("value")
    return [f"{label} “{value}”" for label, value in worse["label", "value"].rows()]


def described_review(review: pl.DataFrame | None, analysis: Analysis) -> list[Row]:
    """Each listed chat with its `_segments`. Any other attribute's value could be personal."""
    segments = _in_reading_order(analysis).drop_nulls("value")["attribute", "label", "value"].rows()
    return [
        row | {"_segments": [(label, it) for name, label, it in segments if row.get(name) == it]}
        for row in ([] if review is None else review.to_dicts())
    ]


def notable_restatements(restatements: pl.DataFrame | None) -> list[Row]:
    """The weeks and months that moved most since the last report."""
    if restatements is None:
        return []
    size = pl.when(pl.col("previous").is_null() == pl.col("current").is_null())
    moved = restatements.with_columns(size=size.then(pl.col("change").abs()).otherwise(1))
    notable = moved.filter(pl.col("grain") != "day", pl.col("size") >= NOTABLE_RESTATEMENT)
    ranked = notable.sort("size", "period", "grain", descending=True)
    return ranked.head(MOST_RESTATEMENTS).to_dicts()


def _in_reading_order(analysis: Analysis) -> pl.DataFrame:
    name = pl.col("attribute")
    place = name.replace_strict(FIRST_ATTRIBUTES, range(len(FIRST_ATTRIBUTES)), default=None)
    ordered = analysis.segments.sort(place, nulls_last=True, maintain_order=True)
    return ordered.with_columns(label=name.str.replace_all("_", " "))
