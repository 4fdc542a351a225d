"""Whether the model still fits the sessions that came after its training."""

from collections.abc import Iterable
from datetime import datetime

import numpy as np
import polars as pl
from scipy.special import chdtri, ndtr

from unheard.errors import InputError
from unheard.estimation.results import Health, Interval
from unheard.estimation.sessions import Sessions, read_sessions, require, with_rating_window
from unheard.estimation.stats.arrays import Codes, Flags, Floats
from unheard.estimation.stats.clusters import Cells
from unheard.estimation.stats.intervals import difference, normal, ranges, wilson
from unheard.estimation.stats.two_samples import auc

# A problem must be both large and sure. The check runs every night, so "sure" is three standard
# errors rather than two.
ALARM_Z = 3.0
MAX_AUC_DROP = 0.03
MAX_CALIBRATION_ERROR = 0.03  # in the share dissatisfied
MAX_SCORE_DRIFT = 0.1  # population stability index
MAX_RESPONSE_CHANGE = 0.2  # of the earlier rate
MIN_NEW_RATINGS = 15  # of each class
MIN_NEW_SESSIONS = 100
_BINS = 10


def check_health(
    table: pl.DataFrame,
    *,
    trained_on: pl.Series,
    trained_through: datetime | None,
    trained_auc: float,
) -> Health:
    """Judge the scores on ratings that the model did not train on, and look for drift.

    `table` is as for `estimate_bias`, with `session_id` and, for drift, `started_at`.
    `trained_on` holds the ids of the sessions whose ratings the model learnt from.

    Here the scores stop telling the classes apart after the first 1,000 sessions:

    >>> import numpy as np, polars as pl
    >>> rng, ids = np.random.default_rng(0), pl.Series(range(2_000)).cast(pl.String)
    >>> truth = rng.random(2_000) < 0.3
    >>> signal = 2 * truth * (np.arange(2_000) < 1_000)
    >>> score = 1 / (1 + np.exp(1 - signal - rng.normal(size=2_000)))
    >>> table = pl.DataFrame({"session_id": ids, "score": score, "dissatisfied": truth})
    >>> health = check_health(table, trained_on=ids[:1_000], trained_through=None, trained_auc=0.92)
    >>> health.retrain, round(health.auc.estimate, 1)
    (True, 0.5)
    """
    require(table, ["session_id"])
    later = pl.lit(False)
    if trained_through and "started_at" in table.columns:
        later = (pl.col("started_at") > trained_through).fill_null(False)
    seen = pl.col("session_id").cast(pl.String).is_in(trained_on.cast(pl.String).implode())
    flagged = with_rating_window(table).with_columns(_later=later, _seen=seen).drop("session_id")
    sessions = read_sessions(flagged, keep=["_later", "_seen", "_recent"])
    is_later, is_seen = (sessions.table[name].to_numpy() for name in ("_later", "_seen"))
    usable = sessions.rated & sessions.scored

    area, area_problem = _discrimination(sessions, usable & ~is_seen, usable & is_seen, trained_auc)
    gap, gap_problem = _calibration(sessions, usable & ~is_seen, usable & is_seen)
    drift, drift_problem = _score_drift(sessions, is_later)
    before, after, response_problem = _response(sessions, is_later)
    # The estimate fits who answers afresh each night, so that change alone needs no new model.
    stale = any((area_problem, gap_problem, drift_problem))
    problems = tuple(filter(None, (area_problem, gap_problem, drift_problem, response_problem)))
    new_ratings = int((usable & ~is_seen).sum())
    return Health(
        healthy=not problems,
        retrain=stale and new_ratings >= 2 * MIN_NEW_RATINGS,
        problems=problems,
        new_ratings=new_ratings,
        trained_auc=float(trained_auc),
        auc=area,
        calibration_gap=gap,
        score_drift=drift,
        response_rate_before=before,
        response_rate_after=after,
    )


def calibration_table(
    scores: Iterable[float | None], dissatisfied: Iterable[bool | None], bins: int = _BINS
) -> pl.DataFrame:
    """Predicted against observed shares, in bins of about equal size. Unrated rows are skipped."""
    columns = [pl.Series("score", scores), pl.Series("dissatisfied", dissatisfied)]
    if len(columns[0]) != len(columns[1]):
        raise InputError(
            "`scores` and `dissatisfied` differ in length. Give one of each a session."
        )
    rows = read_sessions(pl.DataFrame(columns)).table.drop_nulls(["score", "dissatisfied"])
    score = pl.col("score")
    table = (
        rows.sort("score")
        .group_by(
            (score.rank("min").cast(pl.Int64) - 1) * bins // pl.len().cast(pl.Int64),
            maintain_order=True,
        )
        .agg(
            low=score.min(),
            high=score.max(),
            ratings=pl.len().cast(pl.Int64),
            predicted=score.mean().round(10),
            observed=pl.col("dissatisfied").mean(),
        )
        .drop("score")
    )
    low, high = wilson(table["observed"].to_numpy(), table["ratings"].to_numpy())
    return table.with_columns(observed_low=low, observed_high=high)


def _enough(sessions: Sessions, rows: Flags) -> bool:
    dissatisfied = sessions.dissatisfied[rows]
    return bool(min(dissatisfied.sum(), (~dissatisfied).sum()) >= MIN_NEW_RATINGS)


def _discrimination(
    sessions: Sessions, new: Flags, old: Flags, trained_auc: float
) -> tuple[Interval | None, str | None]:
    if not _enough(sessions, new):
        return None, None
    area, variance = auc(sessions.scores[new], sessions.dissatisfied[new])
    interval = normal(np.array([area]), np.array([variance])).clip(0, 1).interval()
    if _enough(sessions, old):  # the figure from training is an estimate too
        variance += auc(sessions.scores[old], sessions.dissatisfied[old])[1]
    if trained_auc - area <= max(MAX_AUC_DROP, ALARM_Z * variance**0.5):
        return interval, None
    return interval, (
        "The model tells satisfied from dissatisfied chats less well than it did: its AUC is "
        f"{area:.2f} on {new.sum():,} new ratings, against {trained_auc:.2f} in training."
    )


def _calibration(sessions: Sessions, new: Flags, old: Flags) -> tuple[Interval | None, str | None]:
    """Scores need not be calibrated, so new ratings are held to the old ones of like score."""
    if not (_enough(sessions, new) and _enough(sessions, old)):
        return None, None
    old_bins = _binned(sessions.scores[old], sessions.scores[old])
    new_bins = _binned(sessions.scores[new], sessions.scores[old])
    rates, effective_n = Cells(old_bins, _BINS, sessions.cluster[old]).shares(
        sessions.dissatisfied[old]
    )
    spread = (rates * effective_n + 1) * ((1 - rates) * effective_n + 1) / (effective_n + 2) ** 2
    raters = Cells.whole(sessions.cluster[new])
    residual = sessions.dissatisfied[new] - rates[new_bins]
    mix = np.bincount(new_bins, minlength=_BINS) / new.sum()
    gap = residual.mean()
    variance = np.maximum(raters.variance(residual - gap), spread[new_bins].sum()) / new.sum() ** 2
    variance += mix**2 @ (spread / np.maximum(effective_n, 1))
    interval = normal(np.array([gap]), variance).interval()
    if abs(gap) <= max(MAX_CALIBRATION_ERROR, ALARM_Z * variance[0] ** 0.5):
        return interval, None
    observed = sessions.dissatisfied[new].mean()
    return interval, (
        f"Scores no longer mean what they did: {observed:.0%} of {new.sum():,} new ratings are "
        f"dissatisfied, where earlier chats with the same scores ran at {observed - gap:.0%}."
    )


def _score_drift(sessions: Sessions, later: Flags) -> tuple[float | None, str | None]:
    before, after = (sessions.scores[sessions.scored & rows] for rows in (~later, later))
    if min(len(before), len(after)) < MIN_NEW_SESSIONS:
        return None, None
    then, now = (
        (np.bincount(_binned(scores, before), minlength=_BINS) + 0.5) / (len(scores) + _BINS / 2)
        for scores in (before, after)
    )
    filled = (then * len(before) > 1) | (now * len(after) > 1)
    index = float((now - then)[filled] @ np.log(now / then)[filled])
    # Without drift, the index is this multiple of a chi-squared variable.
    by_luck = (1 / len(before) + 1 / len(after)) * chdtri(_BINS - 1, ndtr(-ALARM_Z))
    if index <= max(MAX_SCORE_DRIFT, by_luck):
        return index, None
    return index, (
        f"Chats since training read differently: their scores average {after.mean():.2f} against "
        f"{before.mean():.2f} before (stability index {index:.2f}). Either service has changed, "
        "or the chats have moved away from what the model learnt."
    )


def _response(sessions: Sessions, later: Flags) -> tuple[float | None, float | None, str | None]:
    settled = ~sessions.table["_recent"].to_numpy()
    later = later[settled]
    halves = Cells(later.astype(np.int64), 2, sessions.cluster[settled])
    rates, effective_n = halves.shares(sessions.rated[settled])
    if min(later.sum(), (~later).sum()) < MIN_NEW_SESSIONS:
        return None, None, None
    before, after = map(float, rates)
    low, high = wilson(rates, effective_n, ALARM_Z)
    change = difference(ranges(after, low[1], high[1]), ranges(before, low[0], high[0]))
    if change.interval().covers(0) or abs(after - before) <= MAX_RESPONSE_CHANGE * before:
        return before, after, None
    return (
        before,
        after,
        f"The response rate has moved from {before:.1%} to {after:.1%} since training. Check "
        "whether the survey has changed, or ratings are missing from the export.",
    )


def _binned(scores: Floats, reference: Floats) -> Codes:
    edges = np.quantile(reference, np.arange(1, _BINS) / _BINS)
    return np.searchsorted(edges, scores).astype(np.int64)
