"""The descriptive tables and checks of Park et al. (2018), on the user's own chats."""

from dataclasses import dataclass

import polars as pl

from unheard.features.transcripts import Transcripts
from unheard.report.analyses.agreement import Agreement, reader_agreement
from unheard.report.analyses.average import AverageCheck, average_check
from unheard.report.analyses.sampling import RATED
from unheard.report.analyses.skipped import NO_RATINGS, NO_TIMES, Skipped
from unheard.schema import IN_SCOPE


@dataclass(frozen=True)
class PaperAnalyses:
    lengths: pl.DataFrame | Skipped  # Table 1
    gaps: pl.DataFrame | Skipped  # Table 2, from the sample
    ratings: pl.DataFrame | Skipped  # Figure 1
    average: AverageCheck | Skipped  # from the sample
    agreement: Agreement
    sessions: int  # complete and long enough
    sampled: int


def paper_analyses(
    sessions: pl.DataFrame, sample: Transcripts | None, labels: pl.DataFrame | None = None
) -> PaperAnalyses:
    """`sessions` is the session table, and `sample` the transcripts of `sample_sessions`.

    `labels` has `session_id`, `reader` and `dissatisfied`, from people who read transcripts.
    """
    if sample is None or not len(sample):
        gaps: pl.DataFrame | Skipped = NO_RATINGS
        average: AverageCheck | Skipped = NO_RATINGS
    else:
        gaps, average = gap_table(sample), average_check(sessions, sample)
    return PaperAnalyses(
        lengths=length_table(sessions),
        gaps=gaps,
        ratings=rating_histogram(sessions),
        average=average,
        agreement=reader_agreement(labels, sessions),
        sessions=sessions.select(IN_SCOPE.sum()).item(),
        sampled=0 if sample is None else len(sample),
    )


def length_table(sessions: pl.DataFrame) -> pl.DataFrame | Skipped:
    """The `mean`, `min`, `median` and `max` of each `measure`: minutes, messages and words."""
    # Whole numbers add up the same in any order.
    lengths = sessions.select(
        minutes=(pl.col("ended_at") - pl.col("started_at"))
        .dt.total_milliseconds()
        .filter(IN_SCOPE),
        messages=pl.col("messages").cast(pl.Int64).filter(IN_SCOPE),
        words=pl.col("words").cast(pl.Int64).filter(IN_SCOPE),
    )
    rows = []
    for values, unit in zip(lengths, (60_000, 1, 1), strict=True):
        if values.count():
            figures = [values.sum() / values.count(), values.min(), values.median(), values.max()]
            rows.append([values.name, *(pl.Series(figures, dtype=pl.Float64) / unit)])
    if not rows:
        return Skipped("No chat is complete and long enough to count.")
    return pl.DataFrame(rows, ["measure", "mean", "min", "median", "max"], orient="row")


def gap_table(sample: Transcripts) -> pl.DataFrame | Skipped:
    """Seconds before each `speaker` replies: `replies`, `p25`, `p50`, `p75` and `p100`."""
    gaps = sample.messages.select("from_customer", "gap").drop_nulls()
    if gaps.is_empty():
        return NO_TIMES
    speaker = pl.when("from_customer").then(pl.lit("customer")).otherwise(pl.lit("agent"))
    percentiles = {f"p{p}": pl.col("gap").quantile(p / 100, "linear") for p in (25, 50, 75, 100)}
    return gaps.group_by(speaker=speaker).agg(replies=pl.len(), **percentiles).sort("speaker")


def rating_histogram(sessions: pl.DataFrame) -> pl.DataFrame | Skipped:
    """The `sessions` and `share` with each `rating` from 1 to 5."""
    ratings = sessions.select(pl.col("rating").filter(RATED)).to_series()
    if not ratings.count():
        return NO_RATINGS
    counts = [(ratings == level).sum() for level in range(1, 6)]
    table = pl.DataFrame({"rating": range(1, 6), "sessions": counts})
    return table.with_columns(share=pl.col("sessions") / ratings.count())
