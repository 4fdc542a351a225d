"""Rating levels that answer more or less readily than the rest of their class.

One tilt gives a 1 and a 2 the same odds of answering, and likewise a 3, 4 and 5. If both extremes
answer, the non-raters' classes are milder than the raters', and `selection` is off. So each level
has a tilt of its own, with a prior that the shape of the non-raters' scores then narrows.

That is a linear Bayes (Kalman) update. For tilts t ~ N(0, T) of shape (12,), and departures
d = A t + noise of shape (4,) with covariance N, the gain is K = T A' (A T A' + N)^-1, the mean
K d and the covariance T - K A T.
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import legvander

from unheard.estimation.model.propensity import ResponseModel
from unheard.estimation.sessions import Sessions
from unheard.estimation.stats.arrays import Floats, ratio
from unheard.estimation.stats.clusters import Cells

# In log-odds. At two standard deviations, a 1 is four times as ready to answer as a 2.
LEVEL_TILT_SD = 0.5
# Where the ratings show no levels, an error of this size in the share is allowed instead.
UNKNOWN_LEVELS_SD = 0.0075
_SHAPES = 4  # polynomials in the score's rank
# The model is never exact, so no shape is trusted further than this many ratings would fix it.
_TRUSTED_RATINGS = 50_000
_SLOTS = 12  # two classes of six: no rating, and 1 to 5


class Classes:
    """Satisfied, then dissatisfied raters, weighted to stand for the non-raters of their class.

    The methods take values of shape (raters,).
    """

    def __init__(self, sessions: Sessions, weights: Floats) -> None:
        rated = sessions.rated
        self.of_rater = sessions.dissatisfied[rated].astype(np.int64)
        self._cells = Cells(self.of_rater, 2, sessions.cluster[rated])
        self._weights = weights[rated] / self._cells.total(weights[rated])[self.of_rater]
        self._slots = 6 * self.of_rater + sessions.table["rating"].fill_null(0).to_numpy()[rated]
        self.has_levels = np.count_nonzero(np.bincount(self._slots)) > 2

    def means(self, values: Floats) -> Floats:
        return self._cells.total(self._weights * values)

    def influence(self, values: Floats) -> Floats:
        """Each rater's influence on the mean of its class, shape (raters,)."""
        return np.asarray(self._weights * (values - self.means(values)[self.of_rater]))

    def variances(self, values: Floats) -> Floats:
        """Cluster-robust variance of each class's mean, shape (2,)."""
        return self._cells.variance(self.influence(values))

    def tilt_jacobian(self, values: Floats) -> Floats:
        """The derivative of each class's mean by each level's tilt, shape (2, 12)."""
        slopes = np.bincount(self._slots, self.influence(values), _SLOTS)
        return np.asarray(np.repeat(np.eye(2), 6, axis=1) * slopes)


@dataclass(frozen=True)
class LevelTilts:
    """The tilts' posterior, and what they do to `selection`."""

    mean: Floats  # shape (12,)
    covariance_root: Floats  # Cholesky's, shape (12, 12)
    tilt_jacobian: Floats  # of the share that `selection` finds in each class, shape (2, 12)
    flat_sd: float

    def bias(self, share: Floats) -> Floats:
        """By how much one tilt overstates these shares."""
        return np.asarray(mixed(share, self.tilt_jacobian) @ self.mean)

    def errors(self, share: Floats) -> Floats:
        """Loadings on the independent errors that remain and all groups share, (shares, 13)."""
        flat = np.full(len(share), self.flat_sd)
        return np.column_stack([mixed(share, self.tilt_jacobian) @ self.covariance_root, flat])

    def variance(self, share: Floats) -> Floats:
        return np.asarray((self.errors(share) ** 2).sum(axis=1))


def mixed(share: Floats, by_class: Floats) -> Floats:
    """For each share dissatisfied, that mixture of the two classes' values."""
    part = share.clip(0, 1)
    return np.asarray(np.column_stack([1 - part, part]) @ by_class)


def fit_level_tilts(model: ResponseModel, classes: Classes, unbiased_outcome: Floats) -> LevelTilts:
    """Explain by the tilts how non-raters' scores depart from the best mix of the two classes."""
    rated, unrated = model.sessions.rated, model.unrated_sample
    tilt_jacobian, prior = (
        classes.tilt_jacobian(unbiased_outcome[rated]),
        LEVEL_TILT_SD**2 * np.eye(_SLOTS),
    )
    if not classes.has_levels:
        return LevelTilts(np.zeros(_SLOTS), np.sqrt(prior), tilt_jacobian, UNKNOWN_LEVELS_SD)

    grid = np.linspace(0, 1, 101)
    quantiles = np.quantile(model.log_odds[unrated], grid)
    of_raters, of_unrated = (
        _shapes(np.interp(model.log_odds[rows], quantiles, grid)) for rows in (rated, unrated)
    )
    # Take out what the circumstances explain, then what the share dissatisfied does.
    forecast = model.forecast_by_circumstances(of_unrated)
    of_raters = of_raters - forecast.compress(rated, axis=1)
    of_unrated = of_unrated - forecast.take(unrated, axis=1)
    gaps = np.array([np.diff(classes.means(shape)) for shape in of_raters])
    of_raters, of_unrated = (
        of_raters - gaps * unbiased_outcome[rated],
        of_unrated - gaps * unbiased_outcome[unrated],
    )

    share = model.p_tilted[unrated].mean()
    mix = np.array([1 - share, share])
    departure = of_unrated.mean(axis=1) - [mix @ classes.means(shape) for shape in of_raters]
    slopes = np.array([mix @ classes.tilt_jacobian(shape) for shape in of_raters])
    influence = np.array([classes.influence(shape) for shape in of_raters]) * mix[classes.of_rater]
    noise = influence @ influence.T + np.cov(of_unrated, bias=True) / len(unrated)
    clustered = sum(mix**2 @ classes.variances(shape) for shape in of_raters)
    noise *= max(float(ratio(clustered, (influence**2).sum())), 1)
    noise += np.diag(1 / (2 * np.arange(1, _SHAPES + 1) + 1)) / _TRUSTED_RATINGS

    # A departure that no such tilts explain has another cause, and then says less about them.
    explained = slopes @ prior @ slopes.T
    misfit = departure @ np.linalg.solve(explained + noise, departure) / _SHAPES
    gain = np.linalg.solve(explained + max(misfit, 1) * noise, slopes @ prior).T
    covariance = prior - gain @ slopes @ prior
    return LevelTilts(gain @ departure, np.linalg.cholesky(covariance), tilt_jacobian, 0.0)


def _shapes(ranks: Floats) -> Floats:
    return np.asarray(legvander(2 * ranks - 1, _SHAPES).T[1:])
