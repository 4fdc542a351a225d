"""The design matrix: scores and circumstances as linear splines and indicators."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import logit

from unheard.estimation.sessions import Sessions
from unheard.estimation.stats.arrays import Flags, Floats, Terms

MAX_LEVELS = 24  # of a text circumstance; rarer values share one term
MIN_LEVEL_SESSIONS, MIN_LEVEL_SHARE = 10, 0.002
_SCORE_BENDS = (0.5, 0.85)  # quantiles at which the calibration curve may bend
_CLIP = 1e-6


@dataclass(frozen=True)
class Design:
    """The constant and the circumstances' terms, then the score and its bends."""

    terms: Terms
    circumstance_terms: int  # the constant included
    never_offered: Terms


def build_design(sessions: Sessions) -> Design:
    both = sessions.everyone
    terms: list[NDArray[np.float32] | Flags] = [np.ones(both.height, np.bool_)]
    for name in sessions.circumstances:
        terms.extend(_varying(_circumstance(both[name].alias("level"))))
    terms.extend(_varying(iter([both["score"].is_null().to_numpy()])))
    log_odds = pl.Series(logit(both["score"].clip(_CLIP, 1 - _CLIP).to_numpy()), nan_to_null=True)
    score_terms = list(_curve(log_odds, _SCORE_BENDS, trim=0.0))

    matrix = np.array([*terms, *score_terms], np.float32)
    covered = sessions.table.height
    return Design(matrix[:, :covered], len(terms), matrix[:, covered:])


def _varying(
    terms: Iterator[NDArray[np.float32] | Flags],
) -> Iterator[NDArray[np.float32] | Flags]:
    return (term for term in terms if term.min() != term.max())


def _circumstance(column: pl.Series) -> Iterator[NDArray[np.float32] | Flags]:
    if column.dtype.is_temporal():
        column = column.to_physical()
    if column.dtype.is_numeric():
        column = column.cast(pl.Float64)
        column = column.set(~column.is_finite().fill_null(False), None)
    if column.null_count() == len(column):
        return
    yield column.is_null().to_numpy()
    if column.dtype.is_numeric():
        yield from _curve(column, bends=(0.5,), trim=0.001)
    else:
        yield from _levels(column)


def _curve(column: pl.Series, bends: Sequence[float], trim: float) -> Iterator[NDArray[np.float32]]:
    """The standardised values, and a hinge at each quantile in `bends`."""
    known = column.drop_nulls().to_numpy()
    sample = known[:: max(1, len(known) // 100_000)]
    low, high, middle, *knots = np.quantile(sample, [trim, 1 - trim, 0.5, *bends], method="nearest")
    values: Floats = column.fill_null(middle).to_numpy()
    if trim and low < high:
        values = values.clip(low, high)
    spread = values.std() or 1.0
    yield ((values - middle) / spread).astype(np.float32)
    for knot in sorted({knot for knot in knots if low < knot < high}):
        yield (np.maximum(values - knot, 0) / spread).astype(np.float32)


def _levels(column: pl.Series) -> Iterator[Flags]:
    """A term for each common value but the commonest, and one for all the rare values."""
    counts = column.drop_nulls().value_counts().sort("count", "level", descending=[True, False])
    least = max(MIN_LEVEL_SESSIONS, MIN_LEVEL_SHARE * len(column))
    common = counts.filter(pl.col("count") >= least)["level"].head(MAX_LEVELS)
    terms = [column.eq_missing(level).to_numpy() for level in common]
    if terms:
        yield from terms[1:]
        yield column.is_not_null().to_numpy() & ~np.logical_or.reduce(terms)
