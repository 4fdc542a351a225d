"""The likelihood of the tilt g, once the wording and effect modifiers z may bear on answering too.

    logit P(R = 0 | s, Z) = h(Z) + f(s) + log(1 + p (e^(g + c'z) - 1))

f is a linear spline. Around a fit without f, the likelihood is taken as normal in the log-odds
(one step of iteratively reweighted least squares). So h, f and c integrate out in closed form, at
each g of a grid, and one pass over the sessions serves every prior.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.interpolate import BarycentricInterpolator
from scipy.special import expit

from unheard.estimation.stats.arrays import Flags, Floats, Terms
from unheard.estimation.stats.logistic import MAX_TILT, Fit, chunks

TILTS = np.linspace(-MAX_TILT, MAX_TILT, 321)
# The feeling's term is smooth in g, so it is worked out at Chebyshev's nodes and interpolated.
_NODES = MAX_TILT * np.cos(np.linspace(0, np.pi, 13))
_FROM_NODES = BarycentricInterpolator(_NODES, np.eye(len(_NODES)), rng=0)(TILTS)
_KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)  # quantiles of s
_LEVEL_SD = 0.3  # for each standard deviation of the rating; about `levels.LEVEL_TILT_SD`


class Prior(NamedTuple):
    """Standard deviations, in log-odds."""

    slope: float  # of f
    bend: float  # its change at each knot
    modifier: float


@dataclass(frozen=True)
class ResponseData:
    """The last axis of each array is the sessions."""

    circumstances: Terms
    score: Terms  # s, standardised
    levels: Terms  # the two `level_modifiers`
    modifiers: Terms
    p: Floats
    unrated: Flags

    def every(self, step: int) -> Self:
        return replace(self, **{name: it[..., ::step].copy() for name, it in vars(self).items()})


@dataclass(frozen=True)
class Profile:
    log_likelihood: Floats  # shape (tilts,)
    effects: Floats  # the posterior mean of c, the levels' first; shape (modifiers, tilts)


@dataclass(frozen=True)
class TiltLikelihood:
    # Weighted cross-products, net of h(Z): the terms of f and c, then the residual at each node.
    gram: Floats
    worth: float  # the information in it, which is about the number of ratings

    @classmethod
    def around(cls, data: ResponseData, fit: Fit, design_effect: float) -> Self:
        """`fit` is of `fit_tilted_logistic`, with or without the modifiers."""
        count = len(data.circumstances)
        base, effects, tilt = np.split(fit.coefficients, [count, -1])
        knots = np.quantile(data.score[:: max(1, len(data.p) // 30_000)], _KNOTS)[:, None]
        size = 1 + len(knots) + len(data.levels) + len(data.modifiers) + len(_NODES)
        gram, with_terms, worth = np.zeros((size, size)), np.zeros((size, count)), 0.0
        for rows in chunks(len(data.p)):
            terms, p = data.circumstances[:, rows].astype(np.float64), data.p[rows]
            shift = effects @ data.modifiers[: len(effects), rows]
            shifted = p * np.exp(shift)
            normaliser = 1 - p + shifted * np.exp(tilt)
            p_tilted, offset = 1 - (1 - p) / normaliser, np.log(normaliser)
            chance = expit(base @ terms + offset)
            weight = np.maximum(chance * (1 - chance), 1e-9)
            working = offset + shift * p_tilted + (data.unrated[rows] - chance) / weight
            block = np.vstack(
                [
                    data.score[rows],
                    np.abs(data.score[rows] - knots) / 2,
                    data.levels[:, rows] * [p_tilted - 1, p_tilted],  # each acts on its own class
                    data.modifiers[:, rows] * p_tilted,
                    working - np.log(1 - p + np.exp(_NODES)[:, None] * shifted),
                ]
            )
            weighted = block * weight
            gram += weighted @ block.T
            with_terms += weighted @ terms.T
            worth += weight.sum()
        gram -= with_terms @ np.linalg.solve(fit.information[:count, :count], with_terms.T)
        return cls(gram / design_effect, worth / design_effect)

    def profile(self, prior: Prior, trusted: float) -> Profile:
        """The likelihood is tempered, so that it is worth no more than `trusted` ratings."""
        gram = self.gram * min(trusted / self.worth, 1)
        terms, of_wording = len(gram) - len(_NODES), 1 + len(_KNOTS)
        prior_sd = np.repeat(
            [prior.slope, prior.bend, _LEVEL_SD, prior.modifier],
            [1, len(_KNOTS), 2, terms - of_wording - 2],
        )
        information = gram[:terms, :terms] + np.diag(prior_sd**-2.0)
        gradient = gram[:terms, terms:] @ _FROM_NODES.T
        coefficients = np.linalg.solve(information, gradient)
        squares = (_FROM_NODES @ gram[terms:, terms:] * _FROM_NODES).sum(axis=1)
        misfit = squares - (gradient * coefficients).sum(axis=0)
        occam = np.linalg.slogdet(information)[1] + 2 * np.log(prior_sd).sum()
        return Profile(-(misfit + occam) / 2, coefficients[of_wording:])
