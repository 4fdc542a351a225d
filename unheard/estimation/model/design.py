"""The design matrix: scores and circumstances as linear splines and indicators."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import logit

from unheard.estimation.model.screening import ties_to_answering
from unheard.estimation.sessions import Sessions
from unheard.estimation.stats.arrays import Flags, Floats, Terms
from unheard.schema import CIRCUMSTANCES

MAX_LEVELS = 24  # of a text circumstance; rarer values share one term
MIN_LEVEL_SESSIONS, MIN_LEVEL_SHARE = 10, 0.002
_SCORE_BENDS = (0.5, 0.85)  # quantiles at which the calibration curve may bend
_CLIP = 1e-6
_SAMPLE = 30_000  # sessions that fix the knots and the common values
MAX_TERMS = 60  # of all circumstances: time grows with its square
_MOST_CELLS, _ASSURED_TERMS = 70_000_000, 35  # millions of sessions get fewer, to spare memory
_UNSCREENED_TERMS = 16  # up to here, a circumstance needs no evidence
_SIGNIFICANT = 0.05

Term = NDArray[np.float32] | Flags


@dataclass(frozen=True)
class Design:
    """The constant and the circumstances' terms, then the score and its bends."""

    terms: Terms
    circumstance_terms: int  # the constant included
    never_offered: Terms
    circumstances: tuple[str, ...]  # those that have terms
    quantities: list[int]  # the first term of each numeric or yes-or-no circumstance
    categories: list[slice]  # the terms of each other one


def build_design(sessions: Sessions) -> Design:
    both = sessions.everyone
    terms: list[Term] = [np.ones(both.height, np.bool_)]
    used, quantities, categories = set(), [], []
    for name, column, room in _by_priority(sessions):
        own = list(islice(_varying(_circumstance(column)), max(room - len(terms), 0)))
        if own:
            used.add(name)
            if column.dtype in (pl.Float64, pl.Boolean):
                quantities.append(len(terms))
            else:
                categories.append(slice(len(terms), len(terms) + len(own)))
        terms.extend(own)
    terms.extend(_varying(iter([both["score"].is_null().to_numpy()])))
    log_odds = pl.Series(logit(both["score"].clip(_CLIP, 1 - _CLIP).to_numpy()), nan_to_null=True)
    score_terms = list(_curve(log_odds, _SCORE_BENDS, trim=0.0))

    matrix = np.array([*terms, *score_terms], np.float32)
    covered, names = sessions.table.height, tuple(filter(used.__contains__, sessions.circumstances))
    return Design(
        matrix[:, :covered], len(terms), matrix[:, covered:], names, quantities, categories
    )


def _by_priority(sessions: Sessions) -> Iterator[tuple[str, pl.Series, int]]:
    """Each circumstance's name and values, and up to how many terms it may fill the design.

    The product's own come first, then the rest by the evidence that they bear on answering.
    """
    both, others = sessions.everyone, {}
    most = min(max(_MOST_CELLS // both.height, _ASSURED_TERMS), MAX_TERMS)
    for name in sessions.circumstances:
        column = _typed(name, both[name].alias("level"))
        if name in CIRCUMSTANCES or name.startswith("_"):
            yield name, column, MAX_TERMS
        else:
            others[name] = column
    ties = ties_to_answering(sessions.table, others) if others else {}
    for name in sorted(ties, key=ties.__getitem__):
        p_value, _ = ties[name]
        yield name, others[name], most if p_value < _SIGNIFICANT else _UNSCREENED_TERMS


def _typed(name: str, column: pl.Series) -> pl.Series:
    """Quantities as finite floats. An export gives them as text, such as an order's amount."""
    is_label = name == "team" or name.endswith("_id")
    if column.dtype == pl.String and not is_label and _is_quantity(column):
        column = column.cast(pl.Float64, strict=False)
    if column.dtype.is_temporal():
        column = column.to_physical()
    if column.dtype.is_numeric():
        column = column.cast(pl.Float64)
        column = column.set(~column.is_finite().fill_null(False), None)
    return column


def _is_quantity(text: pl.Series) -> bool:
    sample = text.gather_every(max(1, len(text) // 2_000)).drop_nulls()
    is_numeric = sample.cast(pl.Float64, strict=False).count() > 0.95 * len(sample)
    return is_numeric and sample.n_unique() > MAX_LEVELS


def _varying(terms: Iterator[Term]) -> Iterator[Term]:
    return (term for term in terms if term.min() != term.max())


def _circumstance(column: pl.Series) -> Iterator[Term]:
    if column.null_count() == len(column):
        return
    if column.dtype.is_numeric():
        yield from _curve(column, bends=(0.5,), trim=0.001)
    else:
        yield from _levels(column)
    yield column.is_null().to_numpy()


def _curve(column: pl.Series, bends: Sequence[float], trim: float) -> Iterator[NDArray[np.float32]]:
    """The standardised values, and a hinge at each quantile in `bends`."""
    known = column.drop_nulls().to_numpy()
    sample = known[:: max(1, len(known) // _SAMPLE)]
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
    sample = column.gather_every(max(1, len(column) // _SAMPLE))
    counts = sample.drop_nulls().value_counts().sort("count", "level", descending=[True, False])
    least = max(MIN_LEVEL_SESSIONS, MIN_LEVEL_SHARE * len(sample))
    common = counts.filter(pl.col("count") >= least)["level"].head(MAX_LEVELS)
    if len(common):
        rare = len(common)
        codes = column.cast(pl.String).cast(pl.Enum(common.cast(pl.String)), strict=False)
        places = codes.to_physical().fill_null(rare).to_numpy()
        yield from (places == place for place in range(1, rare))
        yield (places == rare) & column.is_not_null().to_numpy()
