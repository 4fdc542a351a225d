"""Figures for the periods or segments of a table, each with its own selection.

One pooled tilt misses groups in which other people answer. So a group borrows only the shared
calibration and the circumstances' weights, and every method is corrected by its own raters.
"""

from dataclasses import astuple
from functools import partial

import numpy as np
import polars as pl

from unheard.estimation.answers import estimate_followup
from unheard.estimation.fitting import Fitted
from unheard.estimation.methods import METHODS
from unheard.estimation.methods.base import STRATA, GroupEstimates, Partition, Stratum
from unheard.estimation.results import UNKNOWN, Interval, ModelRange
from unheard.estimation.sessions import Sessions
from unheard.estimation.span import Span, span
from unheard.estimation.stats.arrays import Codes, Flags, Floats, ratio
from unheard.estimation.stats.clusters import Cells
from unheard.estimation.stats.intervals import Z95, Ranges, ranges


def estimate_groups(fitted: Fitted, codes: Codes, count: int) -> pl.DataFrame:
    """Counts and ranges, a row a group.

    `codes` numbers the group of each covered session, then of each never offered a survey.
    """
    sessions = fitted.sessions
    every_code, codes = codes, codes[: sessions.table.height]
    partition = _partition(fitted, codes, count)
    satisfied, dissatisfied, inside, outside = partition.strata.sizes.reshape(count, STRATA).T
    raters, unrated = satisfied + dissatisfied, inside + outside

    estimates = {name: partition.estimates(method) for name, method in fitted.methods.items()}
    if not estimates:  # every non-rater is then outside the overlap, and these get no weight
        nothing = GroupEstimates(
            ranges(np.zeros(count), 0, 0), np.ones(count), np.zeros((count, 1))
        )
        estimates = dict.fromkeys(METHODS, nothing)
    outside_share = np.where(unrated > 0, ratio(outside, unrated), 1.0)
    guess = ratio(partition.strata.total(fitted.p)[Stratum.OUTSIDE_OVERLAP :: STRATA], outside)
    spanned = span(
        {name: estimate.with_shared_errors for name, estimate in estimates.items()},
        {name: estimate.reliability for name, estimate in estimates.items()},
        ranges(guess, 0, 1),
        outside_share,
    )
    non_raters = spanned.whole
    non_raters.estimate[(outside_share > 0.5) | (raters == 0)] = np.nan

    answers, settled = _follow_up(fitted, codes, spanned)
    on_model = ~np.isin(np.arange(count), list(settled))
    for group, interval in settled.items():
        non_raters.put(group, interval)
    table = figures_of_groups(sessions, every_code, count, non_raters)
    table.insert_column(table.get_column_index("raters"), pl.Series("followup_answers", answers))
    basis = np.where(on_model, "model", "followup").tolist()
    return table.with_columns(basis=pl.Series(basis, dtype=pl.String))


def figures_of_groups(
    sessions: Sessions, codes: Codes, count: int, non_raters: Ranges
) -> pl.DataFrame:
    """The counts, and the raters' and overall shares that go with the non-raters' range.

    The overall share is that of these very chats, so it has no range where all of them are rated.
    """
    codes, never_offered = np.split(codes, [sessions.table.height])
    rated = sessions.rated
    raters = Cells(codes[rated], count, sessions.cluster[rated])
    surveyed = raters.share_ranges(sessions.dissatisfied[rated])
    unrated, pending, not_asked = (
        np.bincount(it, minlength=count)
        for it in (codes[sessions.unrated], codes[sessions.pending], never_offered)
    )
    overall = overall_of_groups(surveyed, raters.sizes, non_raters, unrated + pending)
    return pl.DataFrame(
        {
            "sessions": raters.sizes + unrated + not_asked,
            "rated": raters.sizes,
            "unrated": unrated,
            "pending": pending,
            "never_offered": not_asked,
            "rated_dissatisfied": raters.total(sessions.dissatisfied[rated]).astype(np.int64),
            **surveyed.columns("raters"),
            **non_raters.columns("non_raters"),
            **overall.columns("overall"),
        },
        nan_to_null=True,
    )


def overall_of_groups(surveyed: Ranges, rated: Codes, non_raters: Ranges, unrated: Codes) -> Ranges:
    """The raters' outcomes are known, so only the non-raters' part is uncertain."""
    known = ranges(surveyed.estimate, surveyed.estimate, surveyed.estimate)
    return known.mix(non_raters, np.where(rated > 0, ratio(unrated, rated + unrated), 1.0))


def _partition(fitted: Fitted, codes: Codes, count: int) -> Partition:
    sessions, rated = fitted.sessions, fitted.sessions.rated
    outside = fitted.model.outside_overlap if fitted.model else ~rated
    stratum = np.where(rated, sessions.dissatisfied, Stratum.UNRATED + outside)
    return Partition(
        Cells(codes * STRATA + stratum, count * STRATA, sessions.cluster),
        Cells(codes[rated], count, sessions.cluster[rated]),
    )


def _follow_up(fitted: Fitted, codes: Codes, spanned: Span) -> tuple[Codes, dict[int, Interval]]:
    """Each group's count of follow-up answers, and the ranges of those that have enough."""
    answers = np.zeros(len(spanned.whole.low), np.int64)
    settled = {}
    table = fitted.followup_table()
    if table is None or "followup_dissatisfied" not in table.columns:
        return answers, {}
    table = table.with_columns(_group=codes[fitted.sessions.unrated])
    table = table.filter(pl.col("followup_dissatisfied").is_not_null().any().over("_group"))
    for (group,), rows in table.partition_by("_group", as_dict=True).items():
        within = partial(_within, spanned.at(group), rows["p"].to_numpy())
        if followup := estimate_followup(rows, within):
            answers[group] = followup.answered
            if followup.usable and followup.non_raters.estimate is not None:
                settled[group] = followup.non_raters
    return answers, settled


def _within(group: ModelRange, p: Floats, chosen: Flags) -> ModelRange:
    """A group's ranges, moved to the level of some of its non-raters and widened for their size."""
    if group.span.estimate is None or not chosen.any():
        return ModelRange(UNKNOWN)
    shift = p[chosen].mean() - p.mean()
    error = Z95 * np.sqrt(0.25 * (1 / chosen.sum() - 1 / len(p)))

    def moved(figure: Interval) -> Interval:
        return ranges(*np.add(astuple(figure), shift)).widen(error, error).clip(0, 1).interval()

    return ModelRange(moved(group.span), {name: moved(it) for name, it in group.by_method.items()})
