"""From each method's interval to the one range that spans them, as no data can choose one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from unheard.estimation.methods.base import Method, PooledEstimate
from unheard.estimation.model.propensity import ResponseModel
from unheard.estimation.results import ModelRange
from unheard.estimation.stats.arrays import Flags, Floats
from unheard.estimation.stats.intervals import Ranges, ranges


@dataclass(frozen=True)
class Span:
    whole: Ranges
    by_method: dict[str, Ranges]

    def at(self, group: int = 0) -> ModelRange:
        each = {name: figure.interval(group) for name, figure in self.by_method.items()}
        return ModelRange(self.whole.interval(group), each)


@dataclass(frozen=True)
class Pooled:
    share: Span
    gap: Span
    estimates: dict[str, PooledEstimate]  # of the methods that the range spans


def envelope(figures: Iterable[Ranges]) -> tuple[Floats, Floats]:
    """The ends of the range that holds all the intervals."""
    lows, highs = zip(*((figure.low, figure.high) for figure in figures), strict=True)
    return np.min(lows, axis=0), np.max(highs, axis=0)


def span(
    figures: Mapping[str, Ranges],
    reliability: Mapping[str, Floats],
    bounds: Ranges,
    outside_share: ArrayLike,
) -> Span:
    """The point is the methods' mean, but an unreliable one hands its weight to the anchor.

    Of the `outside_share` of non-raters, outside the overlap, only Manski's `bounds` are known.
    """
    possible = {
        name: figure.clip(bounds.low, bounds.high).mix(bounds, outside_share)
        for name, figure in figures.items()
    }
    anchor = next(iter(possible.values())).estimate
    moves = [reliability[name] * (figure.estimate - anchor) for name, figure in possible.items()]
    return Span(Ranges(anchor + np.mean(moves, axis=0), *envelope(possible.values())), possible)


def pool(model: ResponseModel, methods: Mapping[str, Method], chosen: Flags) -> Pooled:
    """The share dissatisfied among the chosen non-raters, of whom there is at least one."""
    outside = chosen & model.outside_overlap
    outside_share = outside.sum() / chosen.sum()
    inside = chosen & ~outside if outside_share < 1 else chosen
    estimates = {name: method.pooled(inside / inside.sum()) for name, method in methods.items()}

    reliability = {name: estimate.reliability for name, estimate in estimates.items()}
    shares = {name: estimate.share for name, estimate in estimates.items()}
    gaps = {name: estimate.gap for name, estimate in estimates.items()}
    guess, raters = model.p[outside].mean() if outside_share else 0.0, model.sessions.rater_share
    return Pooled(
        span(shares, reliability, ranges(guess, 0, 1), outside_share),
        span(gaps, reliability, ranges(guess - raters, -raters, 1 - raters), outside_share),
        estimates,
    )
