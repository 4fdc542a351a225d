"""Feeling and wording together: what the data refute, and which tilts remain.

The feeling's effect on answering is S-shaped in the score, so the data can tell it from an effect
of the wording that is nearly a line. Shapes of that effect are compared by their Bayes factors.
"""

import math
from dataclasses import dataclass
from operator import itemgetter

import numpy as np
from scipy.special import logsumexp, softmax

from unheard.estimation.model.design import Design
from unheard.estimation.model.modifiers import effect_modifiers, level_modifiers
from unheard.estimation.model.tilt_likelihood import TILTS, Prior, ResponseData, TiltLikelihood
from unheard.estimation.results import Assumption
from unheard.estimation.sessions import Sessions
from unheard.estimation.stats.arrays import Floats, Terms, ratio
from unheard.estimation.stats.logistic import Fit, fit_tilted_logistic

# Prior standard deviations, in log-odds.
_TILT_SD = 1.0
_VAGUE_TILT_SD = 3.0  # in comparing shapes, so that a large tilt is not held against one
_REAL, _NEGLIGIBLE = 0.5, 0.05  # no assumption is exact, so a trace of an effect refutes none
_MODIFIER_SD, _PROVEN_MODIFIER_SD = 0.3, 1.0
# The slope and the bends of the wording's effect.
_NONE, _LINE, _CURVE = (_NEGLIGIBLE, _NEGLIGIBLE), (_REAL, _NEGLIGIBLE), (_REAL, _REAL)
# Bayes factors. Little evidence widens the range, and only much takes anything out of it.
_SOME, _STRONG = math.log(2), math.log(20)
# Neither p nor any shape is exact. So a test is trusted no further than this many ratings would
# carry it, and the tilt, which leans on both, less far.
_TRUSTED_FOR_TESTS, _TRUSTED_FOR_TILT = 8_000, 2_000


@dataclass(frozen=True)
class Wording:
    tilts: Floats  # the posterior median of g, then the ends of its 95% interval
    session_tilts: Terms  # g + c'z at each of those, shape (3, sessions)
    refuted: tuple[Assumption, ...]
    is_certain: bool  # that the wording has an effect


def fit_wording(
    sessions: Sessions, design: Design, p: Floats, response: Fit, p_unrated: Floats
) -> Wording:
    data = _data(sessions, design, p, response, p_unrated)
    influence = (data.unrated - p_unrated) * data.score
    clustering = max(float(ratio(sessions.whole.variance(influence), influence @ influence)[0]), 1)
    likelihood, modifier_sd = TiltLikelihood.around(data, response, clustering), _MODIFIER_SD

    varied, constant = (
        _log_evidence(likelihood, Prior(*_LINE, sd)) for sd in (_MODIFIER_SD, _NEGLIGIBLE)
    )
    if is_modified := varied - constant > _STRONG:
        # Such effects are too large for one step from `selection`, and would pass for a curve.
        modifier_sd = _PROVEN_MODIFIER_SD
        sample = data.every(max(round(likelihood.worth / _TRUSTED_FOR_TESTS), 1))
        prior_sd = np.r_[response.precision[:-1] ** -0.5, [modifier_sd] * len(data.modifiers)]
        refit = fit_tilted_logistic(
            sample.circumstances, sample.p, sample.unrated, prior_sd, sample.modifiers
        )
        likelihood = TiltLikelihood.around(sample, refit, clustering)

    none, line, curve = (
        _log_evidence(likelihood, Prior(*shape, modifier_sd)) for shape in (_NONE, _LINE, _CURVE)
    )
    for_wording, for_curve = max(line, curve) - none, curve - max(none, line)
    # The shape that fits best comes first, and gives the central tilt.
    shapes = [_CURVE] * (for_curve > _SOME) + [_LINE] * (for_curve <= _STRONG)
    centres, lows, highs = zip(
        *(_tilts(likelihood, Prior(*shape, modifier_sd)) for shape in shapes), strict=True
    )
    refuted: dict[Assumption, bool] = {
        "no_wording_effect": for_wording > _SOME,
        "linear_wording_effect": for_curve > _SOME,
        "constant_feeling_effect": is_modified,
    }
    ends = [centres[0], min(lows, key=itemgetter(0)), max(highs, key=itemgetter(0))]
    tilts, by_level, by_modifier = np.split(np.array(ends, np.float32), [1, 3], axis=1)
    return Wording(
        tilts[:, 0].astype(np.float64),
        tilts + by_level @ data.levels + by_modifier @ data.modifiers,
        tuple(name for name in refuted if refuted[name]),
        is_certain=for_wording > _STRONG,
    )


def _data(
    sessions: Sessions, design: Design, p: Floats, response: Fit, p_unrated: Floats
) -> ResponseData:
    count, odds = design.circumstance_terms, np.exp(response.coefficients[-1])
    score = design.terms[count]
    score = (score - score.mean()) / (score.std() or 1.0)
    modifiers = effect_modifiers(
        design,
        p_tilted=p * odds / (1 - p + p * odds),
        residual=~sessions.rated - p_unrated,
        weight=p_unrated * (1 - p_unrated),
    )
    levels = level_modifiers(sessions, score)
    return ResponseData(design.terms[:count], score, levels, modifiers, p, ~sessions.rated)


def _log_evidence(likelihood: TiltLikelihood, prior: Prior) -> float:
    profile = likelihood.profile(prior, _TRUSTED_FOR_TESTS)
    return float(logsumexp(profile.log_likelihood - (TILTS / _VAGUE_TILT_SD) ** 2 / 2))


def _tilts(likelihood: TiltLikelihood, prior: Prior) -> Floats:
    """g and then c: at the posterior median of g, and at each end of its 95% interval."""
    profile = likelihood.profile(prior, _TRUSTED_FOR_TILT)
    mass = softmax(profile.log_likelihood - (TILTS / _TILT_SD) ** 2 / 2)
    tilts = np.interp([0.5, 0.025, 0.975], np.cumsum(mass) - mass / 2, TILTS)
    return np.column_stack([tilts, *(np.interp(tilts, TILTS, it) for it in profile.effects)])
