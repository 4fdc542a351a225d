"""A random draw with known chances: the model-assisted (difference) estimator of a share.

With f the fitted value, I "invited" and pi its chance, over the N sessions in the draw:

    share = mean(f) + sum(I (Y - f) / pi) / sum(I / pi)

Zrnic and Candes (2024) call it active statistical inference. The variance is that of the draw, so
it holds whatever the model is worth.

A second wave makes it two-phase sampling (Hansen and Hurwitz 1946): a silent invitee who could be
called counts only if called, and pi is then the product of both chances.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from unheard.estimation.results import Interval
from unheard.estimation.stats.arrays import Codes, Flags, Floats, ratio
from unheard.estimation.stats.intervals import wilson
from unheard.estimation.stats.logistic import fit_logistic

_PRIOR_SD = np.array([2.5, 2.5])  # only keeps a fit to few answers finite
_BINS = 2_000


@dataclass(frozen=True)
class Sample:
    """A draw in which at least one invitee has answered."""

    score: Floats  # of every session in the draw
    chance: Floats  # of being invited, likewise
    # The rest have a value for each invitee who counts: not for those passed over for a call.
    rows: Codes  # their places among the sessions
    call_weight: Floats  # how many silent invitees each stands for; 1 outside a second wave
    answered: Flags
    dissatisfied: Flags  # false without an answer

    @cached_property
    def weights(self) -> Floats:
        """The part of all drawn sessions that each invitee stands for."""
        inverse = self.call_weight / self.chance[self.rows]
        return np.asarray(inverse / inverse.sum())

    @cached_property
    def silent_share(self) -> float:
        """Of the drawn sessions, the part that no answer speaks for."""
        return float(self.weights @ ~self.answered)

    @cached_property
    def effective_answers(self) -> float:
        """Kish's effective sample size."""
        weights = self.weights[self.answered]
        return float(ratio(weights.sum() ** 2, weights @ weights))

    @cached_property
    def fitted(self) -> Floats:
        """The answers regressed on the score, so that a bad model gets no weight."""
        known, dissatisfied = np.zeros((2, len(self.score)), np.bool_)
        known[self.rows], dissatisfied[self.rows] = self.answered, self.dissatisfied
        return recalibrated(self.score, known, dissatisfied)

    def share(self, stand_in: Floats | float) -> Interval:
        """The share dissatisfied, were each silent invitee's outcome its `stand_in`."""
        rate, fitted, rows = 1 - self.silent_share, self.fitted, self.rows
        stand_in = np.broadcast_to(stand_in, fitted.shape)
        expected = rate * fitted + (1 - rate) * stand_in
        residual = np.where(self.answered, self.dissatisfied, stand_in[rows]) - expected[rows]
        shift = self.weights @ residual
        left_out = np.maximum(1 - self.chance[rows] / self.call_weight, 0)
        seen = self.weights**2 @ (left_out * (residual - shift) ** 2)
        # Few answers often hold no surprise, so the variance is never less than the model's own.
        each = invitation_variance(fitted, stand_in, rate)
        foreseen = (1 / self.chance - 1) @ each / len(fitted) ** 2
        foreseen += self.weights**2 @ (np.maximum(1 - 1 / self.call_weight, 0) * each[rows])
        variance = max(seen, foreseen) * (1 + len(_PRIOR_SD) / self.answered.sum())

        share = float(np.clip(expected.mean() + shift, 0, 1))
        if variance < 1e-15:  # everyone was asked
            return Interval(share, share, share)
        typical = np.clip(expected.mean(), 0.01, 0.99)
        low, high = wilson(share, typical * (1 - typical) / variance)
        return Interval(share, float(low), float(high))

    def surprise(self, stand_in: Floats) -> tuple[float, float]:
        """How far the answers lie above their stand-ins on average, and the standard error."""
        weights = self.weights[self.answered] / (1 - self.silent_share)
        rows = self.rows[self.answered]
        residual = self.dissatisfied[self.answered] - stand_in[rows]
        mean = float(weights @ residual)
        fitted = self.fitted[rows]
        foreseen = fitted * (1 - fitted) + (fitted - stand_in[rows] - mean) ** 2
        return mean, float(max(weights**2 @ (residual - mean) ** 2, weights**2 @ foreseen) ** 0.5)

    def answers_alone(self) -> float:
        """The share dissatisfied, were the silent like those who answered at the same score."""
        return float(np.clip(self.fitted.mean() + self.surprise(self.fitted)[0], 0, 1))


def recalibrated(score: Floats, known: Flags, dissatisfied: Flags) -> Floats:
    """Every score's chance of dissatisfaction, by a logistic regression on the known outcomes."""
    log_odds = _log_odds(score)
    standard = (log_odds - log_odds.mean()) / max(log_odds.std(), 1e-3)
    terms = np.stack([np.ones_like(standard), standard]).astype(np.float32)
    fit = fit_logistic(terms[:, known], dissatisfied[known], _PRIOR_SD)
    return np.asarray(expit(fit.coefficients @ terms))


def invitation_variance(fitted: Floats, stand_in: Floats | float, reply_rate: float) -> Floats:
    """The variance that an invitation brings: from the answer, and from whether there is one."""
    return reply_rate * (fitted * (1 - fitted) + (1 - reply_rate) * (fitted - stand_in) ** 2)


def tilted(p: Floats, share: float) -> Floats:
    """`p` moved by one step in log-odds, so that it averages `share`."""
    log_odds, goal = _log_odds(p), np.clip(share, 1e-3, 1 - 1e-3)
    counts, edges = np.histogram(log_odds, _BINS)
    centres, weights = (edges[1:] + edges[:-1]) / 2, counts / len(p)
    step = brentq(lambda step: weights @ expit(centres + step) - goal, -25, 25, xtol=1e-4)
    return np.asarray(expit(log_odds + step))


def _log_odds(p: Floats) -> Floats:
    return np.asarray(logit(np.clip(p, 1e-4, 1 - 1e-4)))
