"""Missing at random (Rubin 1976): answering depends only on what the transcript shows.

Then P(Y = 1 | s, Z, R = 0) = p, and the non-raters' share is their mean p: regression imputation.
A group adds its own raters' residuals, weighted by the odds w of not answering, which makes it
augmented inverse probability weighting (Robins, Rotnitzky and Zhao 1994):

    share = mean over non-raters of p  +  sum over raters of w (Y - p) / sum over raters of w
"""

import numpy as np

from unheard.estimation.methods.base import (
    STRATA,
    ClassMeans,
    GroupEstimates,
    Method,
    Partition,
    PooledEstimate,
    Stratum,
    shrunk_means,
)
from unheard.estimation.model.levels import Classes
from unheard.estimation.stats.arrays import Flags, Floats, ratio
from unheard.estimation.stats.intervals import normal


class Transcript(Method):
    def pooled(self, weights: Floats) -> PooledEstimate:
        p = self.model.p
        influence = self.model.influence_of_raters(weights * p * (1 - p))
        share, variance, gap_variance = self._mean_and_variances(weights, p, *influence)
        gap = share - self.model.sessions.rater_share
        return PooledEstimate(normal(share, variance), normal(gap, gap_variance), np.ones(1))

    def by_group(self, partition: Partition) -> GroupEstimates:
        model, groups = self.model, partition.raters.count
        rated, bernoulli_variance = model.sessions.rated, model.p * (1 - model.p)
        mean_residual, residual_variance = shrunk_means(
            partition.raters,
            (model.sessions.dissatisfied - model.p)[rated],
            model.inverse_odds_weights[rated],
            prior_mean=np.zeros(groups),
            prior_variance=np.full(groups, bernoulli_variance[rated].mean()),
            expected_variance=bernoulli_variance[rated],
        )
        strata, unrated = partition.strata, slice(Stratum.UNRATED, None, STRATA)
        mean_p = ratio(strata.total(model.p), strata.sizes)[unrated]
        unseen = ratio(strata.total(bernoulli_variance), strata.sizes**2)[unrated]
        share = normal(mean_p + mean_residual, residual_variance + unseen)
        return GroupEstimates(share, np.ones(groups), np.zeros((groups, 1)))

    def class_means(self, answer: Flags) -> ClassMeans:
        classes = Classes(self.model.sessions, self.model.inverse_odds_weights)
        return self._reweighted_means(classes, answer)
