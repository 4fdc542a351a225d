"""The outcome model and the response propensity.

With Y "dissatisfied", R "rated", s the logit of the score and Z the circumstances:

    p = P(Y = 1 | s, Z, R = 1)                              a logistic regression among raters
    logit P(R = 0 | s, Z) = h(Z) + log(1 + p (e^g - 1))     maximum likelihood over all sessions

The second is what logit P(R = 0 | Y, Z) = h(Z) + g Y becomes once the unseen Y is summed out.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from unheard.estimation.model.design import Design
from unheard.estimation.model.wording import Wording, fit_wording
from unheard.estimation.sessions import Sessions
from unheard.estimation.stats.arrays import Codes, Flags, Floats, Terms, ratio
from unheard.estimation.stats.logistic import (
    MAX_TILT,
    Fit,
    combine,
    fit_logistic,
    fit_tilted_logistic,
    weigh,
)

# Prior standard deviations, in log-odds. They matter only where the data are thin.
_FREE, _OUTCOME_EFFECT, _RESPONSE_EFFECT, _BEND = 10.0, 1.0, 5.0, 0.5
_FEW_TERMS = 16
_SAMPLE, _REGRESSION_SAMPLE = 150_000, 15_000
# A session is outside the overlap if its odds of a rating are this many times below the usual.
_OVERLAP_ODDS = 30.0


@dataclass(frozen=True)
class ResponseModel:
    """Arrays have shape (sessions,), over the sessions that the headline covers."""

    sessions: Sessions
    design: Design
    rater_terms: Terms
    outcome: Fit
    response: Fit
    log_odds: Floats  # of `p`
    p: Floats
    p_tilted: Floats  # sigmoid(logit p + g), a non-rater's chance if the tilt g is real
    p_unrated: Floats  # one less the response propensity
    outside_overlap: Flags  # non-raters where positivity fails: the raters tell nothing of them
    weights: Floats  # e^h(Z), trimmed: these give each class of raters its non-raters' Z

    @property
    def tilt(self) -> float:
        return float(self.response.coefficients[-1])

    @property
    def tilt_at_limit(self) -> bool:
        return abs(self.tilt) > MAX_TILT - 1e-9

    @cached_property
    def wording(self) -> Wording:
        return fit_wording(self.sessions, self.design, self.p, self.response, self.p_unrated)

    @cached_property
    def inverse_odds_weights(self) -> Floats:
        """P(R = 0 | s, Z) / P(R = 1 | s, Z): these give raters the non-raters' scores too."""
        return np.asarray(self.weights * (1 + self.p * np.expm1(self.tilt)))

    @cached_property
    def unrated_sample(self) -> Codes:
        """The rows without a rating: all, or an even spread of enough for a side calculation."""
        rows = np.flatnonzero(~self.sessions.rated)
        return rows[:: max(1, len(rows) // _SAMPLE)]

    @cached_property
    def customer_correlation(self) -> float:
        """The intraclass correlation of one customer's outcomes, given their scores."""
        rated, customers = self.sessions.rated, self.sessions.whole
        residual = np.where(rated, self.sessions.dissatisfied - self.p, 0.0)
        sd = np.where(rated, np.sqrt(self.p * (1 - self.p)), 0.0)
        return float(
            ratio(customers.cross_terms(residual), customers.cross_terms(sd)).clip(0, 1)[0]
        )

    def influence_of_raters(self, slope: Floats) -> tuple[Floats, float]:
        """The influence function, through the outcome model, of a figure with this slope in each
        session's logit p; and the variance that the priors add."""
        rated = self.sessions.rated
        weights, prior_variance = self.outcome.propagate(weigh(self.design.terms, slope))
        terms, raters = self.rater_terms.shape
        # Fitted residuals run small, by the degrees of freedom that the fit used up (HC1).
        freedom = max(1 - terms / raters, 0.25)
        residual = (self.sessions.dissatisfied - self.p)[rated] / np.sqrt(freedom)
        influence = np.zeros(len(rated))
        influence[rated] = residual * combine(weights, self.rater_terms)
        return influence, prior_variance

    def forecast_by_circumstances(self, values: Floats) -> Floats:
        """Each session's least-squares forecast of values that are given on the `unrated_sample`.

        Shape (rows, sample) gives (rows, sessions).
        """
        step, solver = self._least_squares
        coefficients = (values[..., ::step] @ solver.T).astype(np.float32)
        return np.asarray(coefficients @ self.circumstances, np.float64)

    @cached_property
    def _least_squares(self) -> tuple[int, Floats]:
        step = max(1, len(self.unrated_sample) // _REGRESSION_SAMPLE)
        terms = self.circumstances.take(self.unrated_sample[::step], axis=1).astype(np.float64)
        ridge = np.diag(np.r_[1e-9, np.ones(len(terms) - 1)])
        return step, np.linalg.inv(terms @ terms.T + ridge) @ terms

    @property
    def circumstances(self) -> Terms:
        return self.design.terms[: self.design.circumstance_terms]


def fit_model(sessions: Sessions, design: Design, min_ratings: int) -> ResponseModel:
    rated, count = sessions.rated, design.circumstance_terms
    outcome_sd = np.full(len(design.terms), _BEND)
    # Many terms share one allowance, or their noise would pass for signal.
    outcome_sd[:count] = _OUTCOME_EFFECT * min(np.sqrt(_FEW_TERMS / count), 1)
    outcome_sd[[0, count]] = _FREE
    rater_terms = design.terms.compress(rated, axis=1)
    outcome = fit_logistic(rater_terms, sessions.dissatisfied[rated], outcome_sd)
    log_odds = combine(outcome.coefficients, design.terms)
    p = expit(log_odds)

    response_sd = np.r_[_FREE, np.full(count - 1, _RESPONSE_EFFECT)]
    response = fit_tilted_logistic(design.terms[:count], p, ~rated, response_sd)
    tilt = response.coefficients[-1]
    base_odds = np.exp(combine(response.coefficients[:-1], design.terms[:count]).clip(-30, 30))
    odds = base_odds * (1 + p * np.expm1(tilt))

    limit = _OVERLAP_ODDS * max((~rated).sum() / rated.sum(), 1.0)
    remote = odds > limit
    if (remote & rated).sum() >= min_ratings:  # rare as they are, there are enough to learn from
        remote = odds > np.partition(odds[rated], -min_ratings)[-min_ratings]
    return ResponseModel(
        sessions=sessions,
        design=design,
        rater_terms=rater_terms,
        outcome=outcome,
        response=response,
        log_odds=log_odds,
        p=p,
        p_tilted=expit(log_odds + tilt),
        p_unrated=odds / (1 + odds),
        outside_overlap=(remote | ~sessions.scored) & ~rated,
        weights=base_odds * np.minimum(limit / odds, 1),
    )
