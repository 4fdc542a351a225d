"""Telling two samples apart."""

import math

import numpy as np

from unheard.estimation.results import ChiSquared
from unheard.estimation.stats.arrays import Flags, Floats, ratio


def chi_squared(hits_a: int, size_a: int, hits_b: int, size_b: int) -> ChiSquared:
    """Pearson's test that two shares are equal, without a continuity correction."""
    size, hits = size_a + size_b, hits_a + hits_b
    margins = size_a * size_b * hits * (size - hits)
    statistic = size * (hits_a * size_b - hits_b * size_a) ** 2 / margins if margins else 0.0
    return ChiSquared(statistic, math.erfc(math.sqrt(statistic / 2)))


def auc(scores: Floats, dissatisfied: Flags) -> tuple[float, float]:
    """The area under the ROC curve and DeLong's variance of it. Needs both classes."""

    def placements(these: Floats, among: Floats) -> Floats:
        below = np.searchsorted(among, these, "left") + np.searchsorted(among, these, "right")
        return ratio(below, 2 * len(among))

    unhappy, happy = np.sort(scores[dissatisfied]), np.sort(scores[~dissatisfied])
    wins, losses = placements(unhappy, happy), placements(happy, unhappy)
    return float(wins.mean()), float(wins.var() / len(wins) + losses.var() / len(losses))
