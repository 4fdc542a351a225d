"""Missing not at random, by exponential tilting (Kim and Yu 2011).

Answering depends on the feeling and the circumstances, but not otherwise on the wording:
logit P(R = 0 | Y, s, Z) = h(Z) + g Y. Then the non-raters' share is

    share = mean over non-raters of sigmoid(logit p + g).

With no Z this is label shift (Saerens, Latinne and Decaestecker 2002). A group has too few raters
for a tilt of its own, so it takes the moment estimate, which is probabilistic adjusted count:

    share = (E[u | R = 0] - E[u | Y = 0]) / (E[u | Y = 1] - E[u | Y = 0]),

with u the `unbiased_outcome`. Both divide by how well the wording separates the classes, so both
get Fieller's interval.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from unheard.estimation.methods.base import (
    STRATA,
    ClassMeans,
    GroupEstimates,
    Method,
    Partition,
    PooledEstimate,
    reliability_of,
    shrunk_means,
)
from unheard.estimation.model.levels import Classes
from unheard.estimation.model.separation import Separation, measure_separation
from unheard.estimation.stats.arrays import Flags, Floats, ratio
from unheard.estimation.stats.intervals import fieller
from unheard.estimation.stats.logistic import combine


class Selection(Method):
    @property
    def in_range(self) -> bool:
        return not self.model.wording.is_certain

    @cached_property
    def _separation(self) -> Separation:
        return measure_separation(self.model)

    def pooled(self, weights: Floats) -> PooledEstimate:
        model, levels, z_squared = self.model, self._separation.levels, self._separation.z_squared
        share, variance, gap_variance = self._mean_and_variances(
            weights, model.p_tilted, *self._influence(weights)
        )
        from_levels, from_tilt = levels.variance(share), share - weights @ model.p
        share = (share - levels.bias(share)).clip(0, 1)
        gap = share - model.sessions.rater_share
        interval = fieller(share, variance + from_levels, from_tilt, z_squared)
        gap_interval = fieller(gap, gap_variance + from_levels, from_tilt, z_squared)
        estimate = PooledEstimate(interval, gap_interval, reliability_of(interval))
        if model.tilt_at_limit:  # the data would push it further still
            for figure in (interval, gap_interval):
                (figure.high if model.tilt > 0 else figure.low)[:] = np.sign(model.tilt) * np.inf
        return estimate

    def by_group(self, partition: Partition) -> GroupEstimates:
        strata, levels = partition.strata, self._separation.levels
        values = self._separation.unbiased_outcome
        weights = np.where(self.model.sessions.rated, self.model.weights, 1.0)

        def over_all_groups(terms: Floats) -> Floats:
            sums, sizes = (
                strata.total(each).reshape(-1, STRATA).sum(axis=0)
                for each in (weights * terms, weights)
            )
            return np.resize(ratio(sums, sizes), strata.count)

        prior_mean = over_all_groups(values)
        prior_variance = np.maximum(over_all_groups(values**2) - prior_mean**2, 0)
        means, variances = shrunk_means(
            strata, values, weights, prior_mean, prior_variance, prior_variance[strata.cell]
        )
        satisfied, dissatisfied, unrated, _ = means.reshape(-1, STRATA).T
        var_satisfied, var_dissatisfied, var_unrated, _ = variances.reshape(-1, STRATA).T

        separation = np.maximum(dissatisfied - satisfied, 0)
        var_separation = var_satisfied + var_dissatisfied
        share = ratio(unrated - satisfied, separation)
        variance = var_unrated + (1 - share) ** 2 * var_satisfied + share**2 * var_dissatisfied
        interval = fieller(
            share - levels.bias(share),
            ratio(variance, separation**2),
            share - ratio(var_satisfied, var_separation),
            np.minimum(ratio(separation**2, var_separation), self._separation.z_squared),
        )
        estimates = GroupEstimates(interval, np.ones_like(share), levels.errors(interval.estimate))
        return replace(estimates, reliability=reliability_of(estimates.with_shared_errors))

    def class_means(self, answer: Flags) -> ClassMeans:
        classes, levels = Classes(self.model.sessions, self.model.weights), self._separation.levels
        plain = self._reweighted_means(classes, answer)
        jacobian = classes.tilt_jacobian(answer.astype(np.float64))
        # Extra 3s lower CSAT, but as far as they read as dissatisfied, the share has counted them.
        counted = np.diff(plain.means) * levels.tilt_jacobian @ levels.covariance_root
        left = jacobian @ levels.covariance_root - counted
        return ClassMeans(
            (plain.means + jacobian @ levels.mean).clip(0, 1),
            plain.covariance + left @ left.T - counted @ counted.T,
        )

    def _influence(self, weights: Floats) -> tuple[Floats, float]:
        """Each session moves the share through the tilt, and each rater through p too."""
        model = self.model
        slope = weights * model.p_tilted * (1 - model.p_tilted)
        by_tilt = np.append(np.zeros(len(model.circumstances)), slope.sum())
        solved, response_prior = model.response.propagate(by_tilt)
        leverage = combine(solved[:-1], model.circumstances) + solved[-1] * model.p_tilted
        absorbed = leverage * model.p_unrated * (1 - model.p_unrated) * (model.p_tilted - model.p)
        influence, outcome_prior = model.influence_of_raters(slope - absorbed)
        influence += leverage * (~model.sessions.rated - model.p_unrated)
        return influence, outcome_prior + response_prior
