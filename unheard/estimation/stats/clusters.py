"""Cluster-robust (sandwich) variances of sums (Liang and Zeger 1986).

For influence values u, the variance of their sum is sum_c (sum_{i in c} u_i)^2 over clusters c,
which is sum_i u_i^2 plus the cross terms within each cluster. A cluster is a customer.
"""

import numpy as np

from unheard.estimation.stats.arrays import Codes, Flags, Floats, ratio
from unheard.estimation.stats.intervals import Ranges, ranges, wilson


class Cells:
    """A partition of sessions. Methods take shape (sessions,) and give shape (cells,)."""

    def __init__(self, cell: Codes, count: int, cluster: Codes) -> None:
        """`cluster` must be in ascending order."""
        self.cell, self.count = cell, count
        self.sizes = np.bincount(cell, minlength=count)
        repeats = cluster[1:] == cluster[:-1]
        self._rows = np.flatnonzero(np.r_[False, repeats] | np.r_[repeats, False])
        keys = cluster[self._rows] * count + cell[self._rows]
        if count > 1:
            order = np.argsort(keys, kind="stable")
            self._rows, keys = self._rows[order], keys[order]
        self._starts = np.flatnonzero(np.diff(keys, prepend=-1))
        self._owners = keys[self._starts] % count

    @classmethod
    def whole(cls, cluster: Codes) -> "Cells":
        return cls(np.zeros(len(cluster), np.int64), 1, cluster)

    def total(self, values: Floats | Flags) -> Floats:
        if self.count == 1:
            return np.array([values.sum()], np.float64)
        return np.bincount(self.cell, values, self.count).astype(np.float64)

    def cross_terms(self, values: Floats) -> Floats:
        """For each cell, the sum of products over ordered pairs of one customer's sessions."""
        if not len(self._rows):
            return np.zeros(self.count)
        shared = values[self._rows]
        cross = np.add.reduceat(shared, self._starts) ** 2 - np.add.reduceat(
            shared**2, self._starts
        )
        return np.bincount(self._owners, cross, self.count).astype(np.float64)

    def variance(self, influence: Floats) -> Floats:
        """The variance of each cell's total. Clustering may raise it, and never lowers it."""
        return self.total(influence**2) + np.maximum(self.cross_terms(influence), 0)

    def shares(self, hits: Flags) -> tuple[Floats, Floats]:
        """Each cell's share of hits, and its effective sample size: n over the design effect."""
        share = ratio(self.total(hits), self.sizes)
        plain = self.sizes * share * (1 - share)
        design_effect = np.maximum(ratio(self.variance(hits - share[self.cell]), plain), 1)
        return share, self.sizes / design_effect

    def share_ranges(self, hits: Flags) -> Ranges:
        """Each cell's share of hits, with Wilson's interval. An empty cell has no estimate."""
        share, effective_n = self.shares(hits)
        return ranges(np.where(self.sizes > 0, share, np.nan), *wilson(share, effective_n))
