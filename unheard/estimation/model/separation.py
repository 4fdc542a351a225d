"""What the wording adds to the circumstances, which is all that identifies the tilt.

The wording is a shadow variable: it bears on the outcome and, under `selection`, not otherwise on
answering. With w = p_tilted - E[p_tilted | Z], the separation is E[w | Y = 1] - E[w | Y = 0].
"""

from dataclasses import dataclass

import numpy as np

from unheard.estimation.model.levels import Classes, LevelTilts, fit_level_tilts
from unheard.estimation.model.propensity import ResponseModel
from unheard.estimation.stats.arrays import Floats, ratio


@dataclass(frozen=True)
class Separation:
    # Shape (sessions,): averages one more for the dissatisfied than for the satisfied.
    unbiased_outcome: Floats
    z_squared: float  # of the separation
    levels: LevelTilts


def measure_separation(model: ResponseModel) -> Separation:
    rated = model.sessions.rated
    expected = model.forecast_by_circumstances(model.p_tilted[model.unrated_sample])
    wording = model.p_tilted - expected
    classes = Classes(model.sessions, model.weights)
    separation = np.diff(classes.means(wording[rated]))[0]
    score_terms = model.rater_terms[len(model.circumstances) :]

    z_squared, unbiased_outcome = 0.0, expected
    if separation > 0 and np.ptp(score_terms[0]) > 0:
        raw = float(ratio(separation**2, classes.variances(wording[rated]).sum()))
        # Each fitted term of the score would add about one to that by luck alone.
        z_squared = max(raw - len(score_terms), 0.0)
        unexplained = 1 - np.diff(classes.means(expected[rated]))[0]
        unbiased_outcome = expected + wording * unexplained / separation
    levels = fit_level_tilts(model, classes, unbiased_outcome)
    return Separation(unbiased_outcome, z_squared, levels)
