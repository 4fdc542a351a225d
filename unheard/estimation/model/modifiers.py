"""Effect modifiers: the circumstances along which the feeling may count for more or less."""

import numpy as np
from scipy.special import chdtrc

from unheard.estimation.model.design import Design
from unheard.estimation.sessions import Sessions
from unheard.estimation.stats.arrays import Floats, Terms, ratio
from unheard.estimation.stats.logistic import combine, weigh

_MOST_QUANTITIES = 4
_SIGNIFICANT = 0.01


def effect_modifiers(design: Design, p_tilted: Floats, residual: Floats, weight: Floats) -> Terms:
    """Standardised, shape (modifiers, sessions).

    They are the first few numeric or yes-or-no circumstances, and one more for all the text ones
    whose values have different tilts by a score test. `residual` and `weight` are the response
    model's.
    """
    terms = design.terms[: design.circumstance_terms]
    rows = [terms[term] for term in design.quantities[:_MOST_QUANTITIES]]
    if design.categories:
        moments = np.column_stack(
            [residual, residual * p_tilted, weight, weight * p_tilted, weight * p_tilted**2]
        )
        sums, tilts = weigh(terms, moments), np.zeros(len(terms))
        for values in design.categories:
            commonest = sums[0] - sums[values].sum(axis=0)
            tilts[values] = _own_tilts(np.vstack([commonest, sums[values]]))
        if tilts.any():
            rows.append(combine(tilts, terms))
    standardised = [(row - row.mean()) / (row.std() or 1.0) for row in rows]
    return np.array(standardised, np.float32).reshape(len(rows), len(residual))


def level_modifiers(sessions: Sessions, score: Terms) -> Terms:
    """The standardised rating that the score predicts within each class, shape (2, sessions).

    If 5s answer more readily than 3s, answering follows the wording without depending on it.
    """
    rows = np.zeros((2, len(score)), np.float32)
    ratings = sessions.table["rating"].to_numpy()
    for row, members in zip(rows, (~sessions.dissatisfied, sessions.dissatisfied), strict=True):
        known = members & sessions.rated & ~np.isnan(ratings)
        rating, seen = ratings[known], score[known]
        if len(rating) and rating.std() and seen.std():
            row[:] = np.corrcoef(rating, seen)[0, 1] * (score - seen.mean()) / seen.std()
    return rows


def _own_tilts(sums: Floats) -> Floats:
    """Each further value's tilt less the first's, shrunk as by James and Stein; 0 if all agree."""
    residual, residual_p, weight, weight_p, weight_p2 = sums.T
    mean = ratio(weight_p, weight)
    information = np.maximum(weight_p2 - mean * weight_p, 0)
    tilts = ratio(residual_p - mean * residual, information * (information > 1e-3))
    tilts -= ratio(information @ tilts, information.sum())
    statistic, freedom = information @ tilts**2, len(tilts) - 1
    if chdtrc(freedom, statistic) > _SIGNIFICANT:
        return np.zeros(freedom)
    signal = (statistic - freedom) / information.sum() * information
    tilts *= signal / (signal + 1)
    return np.asarray(tilts[1:] - tilts[0])
