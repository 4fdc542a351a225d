"""Each of several groups against the others."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.special import ndtri

from unheard.estimation.comparisons.differences import DIFFERENCE, Difference, between_groups
from unheard.estimation.comparisons.readings import Readings
from unheard.estimation.stats.arrays import Codes

MAX_VALUES = 200  # of one attribute; the smaller ones are pooled
_NAMES = {
    "change": "difference",
    "low": "difference_low",
    "high": "difference_high",
    "direction": "versus_rest",
    "survey_change": "survey_difference",
    "survey_low": "survey_difference_low",
    "survey_high": "survey_difference_high",
    "survey_direction": "survey_versus_rest",
}


def shared_z(comparisons: int) -> float:
    """Among many, some would stand out by luck. So they share the 5% (Bonferroni)."""
    return -float(ndtri(0.025 / max(comparisons, 1)))


def against_the_rest(readings: Readings, codes: Codes, count: int, *names: str) -> list[Difference]:
    """`names` are the attributes that picked the chats. Two groups make one comparison."""
    present = int(np.count_nonzero(np.bincount(codes + 1)[1:]))
    compared = between_groups(readings, codes, count, shared_z(present if present > 2 else 1))
    if all(map(readings.is_known_of_all, names)):
        return compared
    return [difference.of_raters_only() for difference in compared]


def versus_rest(differences: Sequence[Difference]) -> pl.DataFrame:
    """A row each, under the names of the published tables of groups."""
    table = pl.DataFrame([it.columns() for it in differences], DIFFERENCE).rename(_NAMES)
    return table.with_columns(
        pl.col("versus_rest", "survey_versus_rest").replace({"up": "higher", "down": "lower"})
    )
