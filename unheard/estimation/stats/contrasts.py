"""Each group's mean against all the others', within strata (Cochran, Mantel and Haenszel).

With n_s and r_s sessions of the group and of the rest in stratum s, the stratum's weight is
w_s = n_s r_s / (n_s + r_s), so one that only one side has counts for nothing. The contrast is

    sum_s w_s (mean_s of the group - mean_s of the rest) / sum_s w_s.
"""

import math
from dataclasses import dataclass

import numpy as np

from unheard.estimation.stats.arrays import Codes, Floats, ratio
from unheard.estimation.stats.clusters import Cells


@dataclass(frozen=True)
class Estimate:
    """A figure with its variance, which is infinite where there was nothing to measure."""

    value: float
    variance: float

    @property
    def error(self) -> float:
        return math.sqrt(self.variance)

    @property
    def z(self) -> float:
        return self.value / self.error if self.variance else 0.0


class Contrast:
    """Arguments have shape (sessions,), in ascending order of `cluster`. Results: (groups,)."""

    def __init__(self, group: Codes, count: int, stratum: Codes, cluster: Codes) -> None:
        self._groups = Cells(group, count, cluster)
        # Numbered without gaps, or one stray date would cost a column for every day since.
        stratum = stratum - (stratum.min() if len(stratum) else 0)
        stratum = np.cumsum(np.bincount(stratum) > 0)[stratum] - 1
        self._shape = (count, int(stratum.max(initial=0)) + 1)
        self._cell = group * self._shape[1] + stratum
        own = self._by_cell(None)
        rest = own.sum(axis=0) - own
        weights = ratio(own * rest, own + rest)
        weights = ratio(weights, weights.sum(axis=1, keepdims=True))
        self._own, self._rest = ratio(weights, own), ratio(weights, rest)
        # The sessions that take part on each side, and the plain samples that they are worth.
        self.sizes, self.rest_sizes = ((n * (weights > 0)).sum(axis=1) for n in (own, rest))
        self._inverse_n = (self._own**2 * own).sum(axis=1), (self._rest**2 * rest).sum(axis=1)

    def of(self, values: Floats) -> list[Estimate]:
        totals = self._by_cell(values)
        contrast = (self._own * totals - self._rest * (totals.sum(axis=0) - totals)).sum(axis=1)

        # Residuals are from the common mean, so that a group of one customer is worth one chat.
        residual = values - (values.mean() if len(values) else 0)
        sizes, squares = self._groups.sizes, self._groups.total(residual**2)
        clustered = squares + np.maximum(self._groups.cross_terms(residual), 0)
        common = ratio(squares.sum(), sizes.sum())

        def spread(clustered: Floats, squares: Floats, sizes: Codes) -> Floats:
            # Halfway between a side's own variance and the common one, which offsets the skew.
            design_effect = np.maximum(ratio(clustered, squares), 1)
            return np.asarray(design_effect * (ratio(squares, sizes) + common) / 2)

        own = spread(clustered, squares, sizes)
        rest = spread(clustered.sum() - clustered, squares.sum() - squares, sizes.sum() - sizes)
        variance = own * self._inverse_n[0] + rest * self._inverse_n[1]
        variance[self.sizes == 0] = np.inf
        return [*map(Estimate, contrast.tolist(), variance.tolist())]

    def _by_cell(self, values: Floats | None) -> Floats:
        totals = np.bincount(self._cell, values, math.prod(self._shape))
        return totals.reshape(self._shape).astype(np.float64)
