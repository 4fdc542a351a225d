"""From a model's scores to readings, whose mean moves with the share dissatisfied."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit, logit

from unheard.estimation.results import Interval
from unheard.estimation.stats.arrays import Codes, Flags, Floats
from unheard.estimation.stats.clusters import Cells
from unheard.estimation.stats.contrasts import Estimate
from unheard.estimation.stats.intervals import Z95, fieller

MIN_RATINGS = 15  # of each class
# Readings must tell the classes apart by this many standard errors.
_LEAST_SEPARATION_Z = 3.0


@dataclass(frozen=True)
class Raters:
    """The scored sessions that have a rating."""

    rows: Codes
    dissatisfied: Flags
    classes: Cells

    def class_means(self, values: Floats) -> Floats:
        return np.asarray(self.classes.total(values[self.rows]) / self.classes.sizes)

    def separation(self, values: Floats) -> Estimate:
        """The dissatisfied raters' mean less the others', with its cluster-robust variance."""
        means = self.class_means(values)
        variances = self.classes.variance(values[self.rows] - means[self.classes.cell])
        variance = max(float(variances @ self.classes.sizes**-2.0), 1e-12)
        return Estimate(float(means[1] - means[0]), variance)


@dataclass(frozen=True)
class Scale:
    """A reading for each session, and the distance between the two classes' mean readings."""

    readings: Floats
    separation: Estimate
    class_means: Floats

    @classmethod
    def fit(cls, scores: Floats, raters: Raters) -> Self | None:
        """None if the scores do not beat chance. A session without one gets the mean reading.

        A reading is the posterior at the prevalence of all chats, by linear discriminant analysis
        of the logit. That is the most powerful test of a label shift; a score that is calibrated
        on raters, who are mostly happy, is squeezed where the change happens.
        """
        given = ~np.isnan(scores)
        if not given.any() or raters.classes.sizes.min() < MIN_RATINGS:
            return None
        z = logit(scores.clip(1e-9, 1 - 1e-9))
        z[~given] = z[given].mean()
        means = raters.class_means(z)
        within = (z[raters.rows] - means[raters.classes.cell]).var()
        if not (within > 1e-12 and (distance := means[1] - means[0])):
            return None
        prevalence = np.clip((z.mean() - means[0]) / distance, 0.1, 0.9)
        readings = expit(distance / within * (z - means.mean()) + logit(prevalence))
        readings[~given] = readings[given].mean()
        separation = raters.separation(readings)
        if separation.z < _LEAST_SEPARATION_Z:
            return None
        return cls(readings, separation, raters.class_means(readings))

    def in_points(self, move: Estimate, z: float) -> Interval:
        """A move of the mean reading over the separation, with Fieller's interval.

        That holds zero exactly when the move's own interval, of `z` standard errors, does.
        """
        d = self.separation
        size = np.array([move.value / d.value])
        variance = ((z / Z95) ** 2 * move.variance + size**2 * d.variance) / d.value**2
        return fieller(size, variance, size, d.z**2).interval()

    def at(self, rows: Codes) -> Self:
        return replace(self, readings=self.readings[rows])


@dataclass(frozen=True)
class AgentsPart:
    """What the whole chat's reading adds to that of the customer's own words.

    Its mean is the same in both classes, so only a change of wording on the desk's side moves it.
    """

    values: Floats
    leak: float  # the variance with which a unit change in the share dissatisfied still might

    @classmethod
    def of(cls, whole: Scale, own_words: Scale, raters: Raters) -> Self:
        whole_chat, customer = (it.readings / it.separation.value for it in (whole, own_words))
        return cls(values := whole_chat - customer, raters.separation(values).variance)

    def z(self, moved: Estimate, change: float) -> float:
        """Of a move of the values that goes with this change in the share dissatisfied."""
        return Estimate(moved.value, moved.variance + change**2 * self.leak).z
