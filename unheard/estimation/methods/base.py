"""What every method must offer: the headline, periods, segments, CSAT and follow-up all use it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from unheard.estimation.model.levels import Classes
from unheard.estimation.model.propensity import ResponseModel
from unheard.estimation.stats.arrays import Flags, Floats, ratio
from unheard.estimation.stats.clusters import Cells
from unheard.estimation.stats.intervals import Z95, Ranges

# Each group's raters are joined by this many typical ones, so that a tiny group has a figure.
_PSEUDO_RATERS = 2.0
# At this standard error, a method has half its usual weight in the point estimate.
_ILL_DETERMINED = 0.08


class Stratum(IntEnum):
    SATISFIED = 0
    DISSATISFIED = 1
    UNRATED = 2
    OUTSIDE_OVERLAP = 3


STRATA = len(Stratum)


@dataclass(frozen=True)
class Partition:
    """Sessions by group. Cell `STRATA * group + stratum` of `strata` is one stratum of a group."""

    strata: Cells
    raters: Cells  # a cell a group, over the rated sessions alone
    _estimates: "dict[Method, GroupEstimates]" = field(default_factory=dict)

    def estimates(self, method: "Method") -> "GroupEstimates":
        """Worked out once, as other methods may build on them."""
        if method not in self._estimates:
            self._estimates[method] = method.by_group(self)
        return self._estimates[method]


@dataclass(frozen=True)
class PooledEstimate:
    """For one set of non-raters. Nothing is clipped to what is possible."""

    share: Ranges
    gap: Ranges  # less the raters' share, and allowing for the luck of who answered
    reliability: Floats  # from 0 to 1: how much of its usual weight it has in the point estimate


@dataclass(frozen=True)
class GroupEstimates:
    """For each group's non-raters, shape (groups,)."""

    share: Ranges  # with the group's own errors alone
    reliability: Floats
    # Loadings on errors that all groups have in common, shape (groups, errors).
    shared_errors: Floats

    @property
    def with_shared_errors(self) -> Ranges:
        allowance = Z95 * np.linalg.norm(self.shared_errors, axis=1)
        return self.share.widen(allowance, allowance)


@dataclass(frozen=True)
class ClassMeans:
    """Among satisfied, then dissatisfied non-raters."""

    means: Floats  # shape (2,)
    covariance: Floats  # what they add to the error of the share dissatisfied, shape (2, 2)


class Method(ABC):
    """One assumption about who answers, and the non-raters' figures that follow from it."""

    def __init__(self, model: ResponseModel, earlier: Mapping[str, "Method"]) -> None:
        """It may build on the methods that are listed `earlier`."""
        self.model, self.earlier = model, earlier

    @property
    def in_range(self) -> bool:
        """Whether the range spans this method, given what the data refute."""
        return True

    @abstractmethod
    def pooled(self, weights: Floats) -> PooledEstimate:
        """The share dissatisfied among non-raters with these weights, which add up to one."""

    @abstractmethod
    def by_group(self, partition: Partition) -> GroupEstimates:
        """Each group's share, corrected by its own raters, since who answers may differ."""

    @abstractmethod
    def class_means(self, answer: Flags) -> ClassMeans:
        """How often non-raters would have given an answer that is known for each rater."""

    def _mean_and_variances(
        self, weights: Floats, p: Floats, influence: Floats, prior_variance: float
    ) -> tuple[Floats, Floats, Floats]:
        """The weighted mean of `p`, the sandwich variance of it as a share, and that of the gap."""
        sessions, customers = self.model.sessions, self.model.sessions.whole
        share, sd = np.array([weights @ p]), weights * np.sqrt(p * (1 - p))
        # Even with perfect chances, the outcomes themselves stay unseen.
        unseen = sd @ sd + self.model.customer_correlation * customers.cross_terms(sd)
        on_raters = sessions.rated * (sessions.dissatisfied - sessions.rater_share)
        on_gap = influence + weights * (p - share) - on_raters / sessions.rated.sum()
        return (
            share,
            customers.variance(influence) + prior_variance + unseen,
            customers.variance(on_gap) + prior_variance + unseen,
        )

    def _reweighted_means(self, classes: Classes, answer: Flags) -> ClassMeans:
        values = answer.astype(np.float64)
        means = classes.means(values)
        unseen = 2 * means * (1 - means) / self.model.sessions.unrated.sum()
        return ClassMeans(means, np.diag(classes.variances(values) + unseen))


def reliability_of(interval: Ranges) -> Floats:
    standard_error = (interval.high - interval.low) / (2 * Z95)
    return 1 / (1 + (standard_error / _ILL_DETERMINED) ** 2)


def shrunk_means(
    cells: Cells,
    values: Floats,
    weights: Floats,
    prior_mean: Floats,
    prior_variance: Floats,
    expected_variance: Floats,
) -> tuple[Floats, Floats]:
    """Each cell's weighted (Hajek) mean, shrunk toward a prior, and its variance.

    The variance of few values is often too small by luck, so it is floored by each value's
    `expected_variance`. The priors and the results have shape (cells,).
    """
    weights = weights * ratio(cells.sizes, cells.total(weights))[cells.cell]
    size = cells.sizes + _PSEUDO_RATERS
    mean = (cells.total(weights * values) + _PSEUDO_RATERS * prior_mean) / size
    seen = cells.variance(weights * (values - mean[cells.cell]))
    floor = cells.total(weights**2 * expected_variance)
    return mean, (np.maximum(seen, floor) + _PSEUDO_RATERS * prior_variance) / size**2
