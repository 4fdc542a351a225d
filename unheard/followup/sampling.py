"""A random draw of exactly so many sessions, at most one a customer, with known chances."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from unheard.estimation.stats.arrays import ratio


def chances(weights: NDArray[np.float64], budget: int) -> NDArray[np.float64]:
    """Chances in proportion to the weights, none above 1, that add up to the budget."""
    if budget >= len(weights):
        return np.ones_like(weights)
    descending = np.sort(weights)[::-1]
    # The scale that spends the budget if the heaviest 0, 1, 2, ... are taken for certain.
    scales = (budget - np.arange(budget)) / descending[::-1].cumsum()[::-1][:budget]
    certain = np.argmax(scales * descending[:budget] <= 1)
    return np.asarray(np.minimum(weights * scales[certain], 1.0))


def draw(
    weights: NDArray[np.float64], customers: NDArray[np.intp], budget: int, rng: np.random.Generator
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Each session's chance, and whether it was drawn. `customers` are codes from 0, with no gaps.

    Customers are drawn first, by their sessions' joint weight, then one session of each.
    """
    joint = np.bincount(customers, weights).astype(np.float64)
    chance = chances(joint, budget)
    drawn = _systematic(chance, min(budget, len(joint)), rng)

    theirs = np.flatnonzero(drawn[customers])
    invited = np.zeros(len(weights), dtype=bool)
    invited[first_of_each(theirs[weighted_order(weights[theirs], rng)], customers)] = True
    return chance[customers] * (weights / joint[customers]), invited


def further_chances(
    weights: NDArray[np.float64], earlier: NDArray[np.float64], left: NDArray[np.bool_], budget: int
) -> NDArray[np.float64]:
    """Chances for a further draw of `budget` among those `left`, of whom there is at least one.

    Together with the `earlier` chances, they come as near the weights' proportion as they can.
    """

    def further(scale: float) -> NDArray[np.float64]:
        lacking = np.minimum(scale * weights, 1) - earlier
        return np.asarray(np.maximum(ratio(lacking, 1 - earlier), 0))

    most = 2 / weights.min()
    if further(most)[left].sum() <= budget:
        return further(most)
    return further(brentq(lambda scale: further(scale)[left].sum() - budget, 0, most, xtol=1e-15))


def weighted_order(weights: NDArray[np.float64], rng: np.random.Generator) -> NDArray[np.intp]:
    """A random order in which each comes next in proportion to its weight."""
    return np.argsort(rng.exponential(size=len(weights)) / weights)


def first_of_each(rows: NDArray[np.intp], customers: NDArray[np.intp]) -> NDArray[np.intp]:
    """Each customer's first row, in the order given."""
    return rows[np.sort(np.unique(customers[rows], return_index=True)[1])]


def _systematic(
    chance: NDArray[np.float64], size: int, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """Lay the chances end to end in random order, and take a unit at every whole step."""
    drawn = chance > 1 - 1e-9
    steps = size - int(drawn.sum())
    if steps:
        order = rng.permutation(np.flatnonzero(~drawn))
        ends = chance[order].cumsum()
        marks = (rng.random() + np.arange(steps)) * ends[-1] / steps
        drawn[order[np.searchsorted(ends, marks)]] = True
    return drawn
