"""The wording bears on answering in a way of unknown shape, so the data cannot fix the tilt.

This is a sensitivity analysis: among chats that read alike, either class may have up to
`MOST_ODDS` times the other's odds of answering. It joins the range once the data show that the
wording matters, since any shape that `joint` gives it may then be wrong.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from unheard.estimation.methods.base import ClassMeans, GroupEstimates, Partition, PooledEstimate
from unheard.estimation.methods.tilted import Tilted
from unheard.estimation.stats.arrays import Flags, Floats

MOST_ODDS = 2.5


class Sensitivity(Tilted):
    @property
    def in_range(self) -> bool:
        return "no_wording_effect" in self.model.wording.refuted

    def pooled(self, weights: Floats) -> PooledEstimate:
        return PooledEstimate(*self._share_and_gap(weights), np.ones(1))

    def by_group(self, partition: Partition) -> GroupEstimates:
        base = partition.estimates(self.earlier["transcript"])
        centre, least, most = self._group_means(partition, *self.chances)
        return replace(base, share=base.share.widen(centre - least, most - centre))

    def class_means(self, answer: Flags) -> ClassMeans:
        return self.earlier["transcript"].class_means(answer)

    def _chances(self) -> list[Floats]:
        log_odds, tilt = self.model.log_odds, np.log(MOST_ODDS)
        return [self.model.p, expit(log_odds - tilt), expit(log_odds + tilt)]
