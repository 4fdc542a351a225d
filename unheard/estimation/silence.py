"""What may be assumed about the invitees who stay silent, and the range that follows.

Who replies to a follow-up need not go by the rule of who rates. So whichever method is right about
the non-raters as a whole, replying may depend on the wording or on the feeling, and the range spans
every pairing.
"""

from dataclasses import astuple

import numpy as np
from numpy.typing import ArrayLike

from unheard.estimation.results import Interval, ModelRange
from unheard.estimation.stats.active_inference import Sample, tilted
from unheard.estimation.stats.arrays import Floats
from unheard.estimation.stats.intervals import Z95

_REFUTING_Z = 2.576  # 1%
_LEAST_SEPARATION = 0.01


def settle(sample: Sample, p: Floats, model: ModelRange) -> Interval:
    """The share dissatisfied among the drawn."""
    silent = sample.silent_share
    if not silent:
        return sample.share(0)
    floor, ceiling = sample.share(0).low, sample.share(1).high
    if not (methods := methods_of(model)):
        # Without a model the silent could be anything. If they are many, so could the share.
        guess = min(max(sample.answers_alone(), floor), ceiling) if silent <= 0.5 else None
        return Interval(guess, floor, ceiling)

    guess = centre(model.span)
    fillings = stand_ins(p, guess)
    shares = [sample.share(it) for it in fillings]
    ends = [with_model_error(astuple(it), one, guess, silent) for it in shares for one in methods]
    # Once the answers refute every pairing, the silent may depart from the model as the answers do.
    alone = [(guess + gap, error) for gap, error in map(sample.surprise, fillings)]
    if all(_refutes(*it, method) for it in alone for method in methods):
        ends += [tuple(share + Z95 * error * np.array([-1, 1])) for share, error in alone]

    lows, highs = zip(*ends, strict=True)
    low, high = float(max(min(lows), floor)), float(min(max(highs), ceiling))
    if low > high:  # the assumptions put the share where the answers leave no room for it
        low, high = floor, ceiling
    return Interval(float(np.clip(np.mean([centre(it) for it in shares]), low, high)), low, high)


def methods_of(model: ModelRange) -> list[Interval]:
    """None unless every method has a figure."""
    methods = list(model.by_method.values())
    return methods if all(it.estimate is not None for it in methods) else []


def stand_ins(p: Floats, share: float) -> tuple[Floats, Floats]:
    """For a silent invitee's outcome, if replying depends on the wording, and if on the feeling.

    Both average `share`. The first is a probability. The second averages 1 over the dissatisfied
    and 0 over the satisfied, so its mean stays right in any group that selects itself by feeling.
    """
    q = tilted(p, share)
    separation = max(float(q.var() / (q.mean() * (1 - q.mean()))), _LEAST_SEPARATION)
    return q, share + (q - q.mean()) / separation


def centre(interval: Interval) -> float:
    return (interval.low + interval.high) / 2 if interval.estimate is None else interval.estimate


def with_model_error(
    sampled: tuple[ArrayLike, ArrayLike, ArrayLike],
    method: Interval,
    guess: float,
    silent: ArrayLike,
) -> tuple[Floats, Floats]:
    """The ends of a `sampled` share, low and high, were a method right in place of the best
    `guess`. The method's own error touches only the silent."""
    (share, low, high), own, part = np.asarray(sampled), centre(method), np.asarray(silent)

    def reach(by_luck: Floats, by_method: float) -> Floats:
        # Part of a method's interval is noise, which averages out with the draw's. The rest allows
        # for what no data can fix, and adds to it.
        half = part * by_method / 2
        return np.asarray(half + np.hypot(by_luck, half))

    moved = share + part * (own - guess)
    return moved - reach(share - low, own - method.low), moved + reach(
        high - share, method.high - own
    )


def _refutes(share: float, error: float, method: Interval) -> bool:
    own = centre(method)
    allowed = method.high - own if share > own else own - method.low
    return bool(abs(share - own) > np.hypot(_REFUTING_Z * error, allowed))
