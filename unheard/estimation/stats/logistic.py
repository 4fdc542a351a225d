"""Logistic likelihoods with independent normal priors, maximised by Newton's method.

For log-odds eta(b), chance m = sigmoid(eta) and J = d eta / d b of shape (terms, sessions), a step
solves (J diag(m (1 - m)) J' + P) step = J (y - m) - P b, where P is the priors' precision. Where
eta is not linear in b, that is Fisher scoring.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from unheard.estimation.stats.arrays import Flags, Floats, Terms

MAX_TILT = 4.0  # the likelihood can rise for ever as the share nears 0 or 1
MAX_STEPS = 100
_CHUNK = 8192  # sessions; keeps the work in the processor's cache
_WARM_START = 20_000  # a large fit starts from a fit to about this many sessions

# For coefficients and some sessions: their log-odds, and its derivative by each coefficient.
Predictor = Callable[[Floats, slice], tuple[Floats, Floats]]


class ConvergenceError(ArithmeticError):
    """Newton's method found no maximum."""


@dataclass(frozen=True)
class Fit:
    coefficients: Floats
    information: Floats  # the prior's included
    precision: Floats  # of the normal prior on each coefficient

    def propagate(self, gradient: Floats) -> tuple[Floats, float]:
        """The delta method: w = information^-1 gradient, shape (terms,), and the variance w' P w.

        An observation's influence is w times its score. The priors' variance keeps an interval
        wide along directions that the data say nothing about.
        """
        weights = np.linalg.solve(self.information, gradient).astype(np.float64)
        return weights, float(self.precision @ weights**2)


def fit_logistic(terms: Terms, outcome: Flags, prior_sd: Floats) -> Fit:
    """logit P(outcome) = b . terms"""

    def predictor(coefficients: Floats, rows: slice) -> tuple[Floats, Floats]:
        block = terms[:, rows].astype(np.float64)
        return coefficients @ block, block

    return _maximise(predictor, outcome, prior_sd**-2.0, np.inf)


def fit_tilted_logistic(
    terms: Terms, p: Floats, outcome: Flags, prior_sd: Floats, modifiers: Terms | None = None
) -> Fit:
    """logit P(outcome) = h . terms + log(1 + p (e^(c . modifiers + g) - 1))

    The coefficients are h, c and last the tilt g. `prior_sd` is for h and c.
    """
    count = len(terms)
    modifying = terms[:0] if modifiers is None else modifiers

    def predictor(coefficients: Floats, rows: slice) -> tuple[Floats, Floats]:
        tilted = p[rows] * np.exp(coefficients[count:-1] @ modifying[:, rows] + coefficients[-1])
        normaliser = 1 - p[rows] + tilted
        block = np.empty((len(coefficients), len(normaliser)))
        block[:count], block[-1] = terms[:, rows], tilted / normaliser
        block[count:-1] = modifying[:, rows] * block[-1]
        return coefficients[:count] @ block[:count] + np.log(normaliser), block

    # Shrinking the tilt would cost coverage, so its prior only keeps the equations solvable.
    return _maximise(predictor, outcome, np.append(prior_sd**-2.0, 1e-6), MAX_TILT)


def combine(coefficients: Floats, terms: Terms) -> Floats:
    """`coefficients @ terms`, without a double-precision copy of all the terms."""
    return np.concatenate([coefficients @ terms[:, rows] for rows in chunks(terms.shape[1])])


def weigh(terms: Terms, weights: Floats) -> Floats:
    """`terms @ weights`, likewise."""
    return np.asarray(np.sum([terms[:, rows] @ weights[rows] for rows in chunks(len(weights))], 0))


def chunks(size: int, step: int = 1) -> Iterator[slice]:
    length = _CHUNK * step
    return (slice(start, start + length, step) for start in range(0, max(size, 1), length))


def _maximise(predictor: Predictor, outcome: Flags, precision: Floats, last_limit: float) -> Fit:
    def evaluate(coefficients: Floats, step: int) -> tuple[float, Floats, Floats]:
        log_posterior = -float(precision @ coefficients**2) / 2
        gradient, information = -precision * coefficients, np.diag(precision)
        for rows in chunks(len(outcome), step):
            log_odds, block = predictor(coefficients, rows)
            chance = expit(log_odds)
            log_posterior += np.log(np.where(outcome[rows], chance, 1 - chance) + 1e-300).sum()
            gradient += block @ (outcome[rows] - chance)
            block *= np.sqrt(chance * (1 - chance))
            information += block @ block.T
        return log_posterior, gradient, information

    coefficients = np.zeros(len(precision))
    coefficients[0] = np.log((outcome.sum() + 0.5) / ((~outcome).sum() + 0.5))
    sparse_step = len(outcome) // _WARM_START
    # In squared standard errors, before the last move. A large likelihood is nearly quadratic, so
    # that move leaves next to nothing of a longer way.
    steps, near = ((sparse_step, 1), 0.25) if sparse_step > 3 else ((1,), 0.01)
    for step in steps:
        log_posterior, gradient, information = evaluate(coefficients, step)
        for _ in range(MAX_STEPS):
            move = _newton_move(coefficients, gradient, information, last_limit)
            if move @ gradient < near:
                coefficients = coefficients + move
                break
            for _ in range(30):
                trial = evaluate(coefficients + move, step)
                if trial[0] >= log_posterior:
                    break
                move /= 2
            coefficients = coefficients + move
            log_posterior, gradient, information = trial
        else:
            if step == 1:  # a warm start may end anywhere
                raise ConvergenceError(f"no maximum within {MAX_STEPS} steps")
    return Fit(coefficients, information, precision)


def _newton_move(
    coefficients: Floats, gradient: Floats, information: Floats, limit: float
) -> Floats:
    """Newton's step, with the last coefficient held within the limit."""
    move = np.linalg.solve(information, gradient)
    if abs(coefficients[-1] + move[-1]) > limit:
        move[-1] = np.copysign(limit, coefficients[-1] + move[-1]) - coefficients[-1]
        rest = gradient[:-1] - information[:-1, -1] * move[-1]
        move[:-1] = np.linalg.solve(information[:-1, :-1], rest)
    return np.asarray(move, np.float64)
