"""Answering depends on the feeling, the circumstances and the wording together.

    logit P(R = 0 | Y, s, Z) = h(Z) + f(s) + (g + c'z) Y
    share = mean over non-raters of sigmoid(logit p + g + c'z)

Only the form of f identifies g (see `model/wording.py`), so this never stands alone. All groups
share f: a group starts from its figure under `selection`, less what the wording explains of it.
"""

from functools import cached_property

import numpy as np
from scipy.special import expit

from unheard.estimation.methods.base import (
    ClassMeans,
    GroupEstimates,
    Partition,
    PooledEstimate,
    reliability_of,
)
from unheard.estimation.methods.tilted import Tilted
from unheard.estimation.stats.arrays import Flags, Floats
from unheard.estimation.stats.intervals import Z95


class Joint(Tilted):
    def pooled(self, weights: Floats) -> PooledEstimate:
        share, gap = self._share_and_gap(weights)
        return PooledEstimate(share, gap, reliability_of(share))

    def by_group(self, partition: Partition) -> GroupEstimates:
        base = partition.estimates(self.earlier["selection"])
        start, centre, least, most = self._group_means(
            partition, self.model.p_tilted, *self.chances
        )
        reach = self._due_to_wording * np.array([centre - least, most - centre])
        share = base.share.shift(centre - start).widen(*reach)
        # The rating levels' errors are in that reach already.
        return GroupEstimates(share, reliability_of(share), np.zeros((len(centre), 1)))

    def class_means(self, answer: Flags) -> ClassMeans:
        return self.earlier["selection"].class_means(answer)

    def _chances(self) -> list[Floats]:
        log_odds = self.model.log_odds.astype(np.float32)
        return [expit(log_odds + tilts) for tilts in self.model.wording.session_tilts]

    @cached_property
    def _due_to_wording(self) -> float:
        """The part of the tilt's interval that is not the noise that `selection` has too."""
        _, least, most = self.model.wording.tilts
        variance = np.linalg.inv(self.model.response.information)[-1, -1]
        return float(np.sqrt(np.clip(1 - variance * (2 * Z95 / (most - least)) ** 2, 0, 1)))
