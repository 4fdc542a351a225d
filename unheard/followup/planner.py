"""How many more invitations a given precision would take."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from unheard.errors import InputError
from unheard.estimation import Analysis
from unheard.estimation.answers import MIN_ANSWERS, imputations, with_model_error
from unheard.estimation.results import FollowupEstimate, Interval, ModelRange
from unheard.estimation.stats.active_inference import invitation_variance, tilted
from unheard.estimation.stats.arrays import Floats, ratio
from unheard.estimation.stats.intervals import Z95
from unheard.followup.priorities import priorities

POINTS = (5, 3, 2)
_MOST_INVITATIONS = 100_000
_QUANTILES = 2_000  # of p; they stand in for any number of sessions


@dataclass(frozen=True)
class Target:
    points: int  # plus or minus
    invitations: int | None  # further ones: 0 if it is met, None if no number would do
    sessions: int | None  # the undrawn sessions to spread them over: today's, then coming ones


@dataclass(frozen=True)
class Outlook:
    """The precision within reach, for the non-raters who are in a draw or can enter one."""

    reply_rate: float
    reach: float  # their share of all non-raters; the rest keep the model's range
    best: float  # the least plus or minus, as a share, that any number of invitations gives
    targets: tuple[Target, ...]


def planner(analysis: Analysis, *, reply_rate: float, undrawn: int | None = None) -> Outlook | None:
    """Plan for plus or minus 5, 3 and 2 points on the non-raters' share; None without any.

    `undrawn` non-raters can enter a draw today (by default, all not yet drawn). The real reply
    rate replaces the assumed one once it is known. A session enters one draw only, so after the
    first, invitations go on at the same density.
    """
    p, model, followup = analysis.non_rater_p, analysis.model_range, analysis.bias.followup
    if not len(p):
        return None
    if not 0 < reply_rate <= 1:
        raise InputError(f"The reply rate is {reply_rate}. Give a share above 0, up to 1.")
    drawn, invited = (followup.drawn, followup.invited) if followup else (0, 0)
    pool = len(p) - drawn if undrawn is None else undrawn
    if followup and followup.usable:
        reply_rate = followup.reply_rate
    reach = (drawn + pool) / len(p)
    if not invited and not pool:
        nothing = tuple(Target(points, None, None) for points in POINTS)
        return Outlook(reply_rate, reach, model.span.width / 2, nothing)

    forecast = _Forecast(p, model, reply_rate, followup)

    def sessions(more: int) -> int:
        return max(pool, round(more * drawn / invited)) if invited else pool

    def margin(more: int) -> float:
        if not more:
            return (followup.drawn_range if followup else model.span).width / 2
        return forecast.margin(more, sessions(more))

    most = _MOST_INVITATIONS if invited else pool

    def target(points: int) -> Target:
        # Only answers count as met: a narrow model range is what they are there to test.
        if followup and followup.usable and margin(0) <= points / 100:
            return Target(points, 0, 0)
        counts = range(forecast.fewest, most + 1)
        place = bisect_left(counts, True, key=lambda more: margin(more) <= points / 100)
        if place == len(counts):
            return Target(points, None, None)
        return Target(points, counts[place], sessions(counts[place]))

    return Outlook(reply_rate, reach, margin(most), tuple(map(target, POINTS)))


class _Forecast:
    """The estimate's own formulas, with expected answers in place of real ones."""

    def __init__(
        self, p: Floats, model: ModelRange, reply_rate: float, followup: FollowupEstimate | None
    ) -> None:
        p = np.quantile(p, (np.arange(_QUANTILES) + 0.5) / _QUANTILES)
        known = followup.drawn_range if followup else model.span
        # Plan for the hardest share that the range allows, which is the one nearest a half.
        hardest = tilted(p, min(max(0.5, known.low), known.high))
        self._silent = 1 - reply_rate
        self._drawn = followup.drawn if followup else 0
        self._methods = imputations(p, model)
        if not self._methods:
            self._methods = [(Interval(end, end, end), np.full_like(p, end)) for end in (0.0, 1.0)]
        self._variances = np.array(
            [invitation_variance(hardest, it, reply_rate) for _, it in self._methods]
        )
        self._priority = priorities(p, np.zeros_like(p))

        unevenness = float(np.mean(1 / self._priority))
        missing = followup.answers_needed if followup else MIN_ANSWERS
        # A fifth to spare, since the number who answer is a matter of luck.
        self.fewest = max(int(np.ceil(1.2 * missing * unevenness / reply_rate)), 1)

        # The variance that past draws leave in the total: as measured, else as foreseen.
        self._past = np.zeros(len(self._methods))
        if followup:
            inflation = self._inflation(max(followup.invited, 1), followup.drawn)
            self._past = self._variances @ inflation
        if followup and followup.usable:
            measured = (followup.sampling_error * followup.drawn) ** 2
            self._past *= ratio(measured, invitation_variance(hardest, p, reply_rate) @ inflation)

    def margin(self, invitations: int, sessions: int) -> float:
        variances = self._past + self._variances @ self._inflation(invitations, sessions)
        ends = []
        for (method, _), variance in zip(self._methods, variances, strict=True):
            half = Z95 * np.sqrt(variance) / (self._drawn + sessions)
            share = self._silent * (method.estimate or 0.0)
            sampled = Interval(share, share - half, share + half)
            ends.append(with_model_error(sampled, method, self._silent))
        return (max(end.high for end in ends) - min(end.low for end in ends)) / 2

    def _inflation(self, invitations: int, sessions: int) -> Floats:
        """What turns each quantile's variance into the variance of a draw's estimated total."""
        density = invitations / sessions
        chance = np.minimum(self._priority * density, 1)
        # What the certain ones cannot take up goes to the others.
        chance += (1 - chance) * (density - chance.mean()) / max(1 - chance.mean(), 1e-12)
        return np.asarray(np.maximum(1 / chance - 1, 0) * sessions / _QUANTILES)
