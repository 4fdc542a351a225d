"""What the methods share that leave the tilt within an interval."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from unheard.estimation.methods.base import STRATA, Method, Partition, Stratum
from unheard.estimation.stats.arrays import Floats, ratio
from unheard.estimation.stats.intervals import Ranges, normal


class Tilted(Method):
    @abstractmethod
    def _chances(self) -> list[Floats]:
        """Each session's chance of dissatisfaction at the central tilt, the least and the most."""

    @cached_property
    def chances(self) -> list[Floats]:
        """Kept for the groups, which a method outside the range never has."""
        return self._chances()

    def _share_and_gap(self, weights: Floats) -> tuple[Ranges, Ranges]:
        """Over the interval of the tilt, and with the error of the outcome model."""
        p, least, most = self.chances if self.in_range else self._chances()
        influence = self.model.influence_of_raters(weights * p * (1 - p))
        share, variance, gap_variance = self._mean_and_variances(weights, p, *influence)
        reach = share - weights @ least, weights @ most - share
        gap = share - self.model.sessions.rater_share
        return normal(share, variance).widen(*reach), normal(gap, gap_variance).widen(*reach)

    @staticmethod
    def _group_means(partition: Partition, *chances: Floats) -> list[Floats]:
        """Over each group's non-raters, shape (groups,)."""
        strata, unrated = partition.strata, slice(Stratum.UNRATED, None, STRATA)
        return [np.asarray(ratio(strata.total(p), strata.sizes)[unrated]) for p in chances]
