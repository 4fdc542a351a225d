"""The follow-up estimate's own formulas, with expected answers in place of real ones.

There are two sets of sessions, those drawn so far and those of a new draw, and three kinds of
silent invitee who may be called: those of an earlier second wave, other earlier ones, and new ones.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from unheard.estimation.answers import MIN_ANSWERS, MIN_CALLS
from unheard.estimation.results import FollowupEstimate, ModelRange
from unheard.estimation.silence import centre, methods_of, stand_ins, with_model_error
from unheard.estimation.stats.active_inference import tilted
from unheard.estimation.stats.arrays import Floats, ratio
from unheard.estimation.stats.intervals import Z95
from unheard.followup.priorities import priorities

_QUANTILES = 200  # of p; they stand in for any number of sessions
_SPARE = 1.2  # how many answer is a matter of luck
# What being dissatisfied takes from the log-odds of replying. Replies at random narrow more.
_RELUCTANCE = 1.0


@dataclass(frozen=True)
class Silent:
    """Silent invitees who may be called."""

    invitees: int = 0
    sessions: float = 0.0  # that they stand for


class Forecaster:
    def __init__(
        self,
        p: Floats,
        model: ModelRange,
        followup: FollowupEstimate | None,
        *,
        undrawn: int,
        fresh: Silent,
        passed_over: Silent,
        unanswered_calls: int,
    ) -> None:
        """No second wave speaks for the `fresh` yet. One has `passed_over` the others, and
        made the `unanswered_calls` that may be tried again."""
        p = np.quantile(p, (np.arange(_QUANTILES) + 0.5) / _QUANTILES)
        known = followup.drawn_range if followup else model.span
        # Plan for the hardest share that the range allows, which is the one nearest a half.
        hardest = tilted(p, min(max(0.5, known.low), known.high))
        self._doubt = hardest * (1 - hardest)
        fillings = [*stand_ins(p, centre(model.span)), np.zeros_like(p), np.ones_like(p), p]
        self._misfit = (hardest - np.array(fillings)) ** 2
        self._priority = priorities(p, np.zeros_like(p))
        self._model, self._undrawn = model, undrawn
        self._fresh, self._passed_over = fresh, passed_over

        self.drawn, self.invited = (followup.drawn, followup.invited) if followup else (0, 0)
        self._reply_rate = followup.reply_rate if followup else 0.0
        self.silent_share = followup.silent_share if followup else 1.0
        second = followup and followup.second_wave
        self._spoken_for, self._called = 0.0, 1.0  # as shares of the drawn, and of those
        self.retries, self._call_rate, self._retried = 0, 0.0, 0.0
        if second and second.usable:
            self._spoken_for = second.drawn / self.invited
            self._called, self._call_rate = second.called / second.drawn, second.reply_rate
            self.retries = min(unanswered_calls, second.called - second.answered)
            self._retried = float(ratio(self.retries, second.called - second.answered))

        self.now = float(self._with_undrawn(np.array(known.width / 2)))
        # Plans of unequal density leave more error than one even plan would.
        self._unevenness = 1.0
        if followup and followup.usable:
            extra = self._spoken_for * (1 / self._called - 1)
            foreseen = self._variances(self.invited, self.drawn, self.silent_share, extra)[-1]
            self._unevenness = float(ratio((followup.sampling_error * self.drawn) ** 2, foreseen))

    def most_calls(self, invitations: ArrayLike, reply_rate: ArrayLike) -> Floats:
        new = np.floor(np.multiply(invitations, np.subtract(1, reply_rate)) + 1e-9)
        return np.asarray(self._fresh.invitees + self._passed_over.invitees + new)

    def foresee(self, *plan: ArrayLike, retrying: bool = False) -> tuple[Floats, Floats]:
        """The plus or minus, and the share of the drawn that would be left silent.

        A plan is invitations, the sessions to spread them over, calls, and the two reply rates,
        which all broadcast together. The margin is NaN where the answers are too few to count.
        `retrying` brings the calls made so far up to the plan's reply rate.
        """
        invitations, sessions, calls, rate, call_rate = np.broadcast_arrays(*plan)
        again, fresh, new = self._shares_called(invitations, sessions, calls, rate)

        # For each set of sessions: the part that calls speak for, and what sampling them adds.
        fresh_share = ratio(self._fresh.sessions, self.drawn) * (fresh > 0)
        again_share = np.minimum(
            ratio(self._passed_over.sessions, self.drawn * (1 - self._called)), self._spoken_for
        )
        old_extra = self._spoken_for * (1 / self._called - 1) + fresh_share * (ratio(1, fresh) - 1)
        old_extra += again_share * (1 / again - 1 / self._called)
        new_share = (1 - rate) * (new > 0)
        new_extra = new_share * (ratio(1, new) - 1)
        won = retrying * self._retried * self._spoken_for * (call_rate - self._call_rate).clip(0)
        old_silent = np.maximum(self.silent_share - fresh_share * call_rate - won, 0)
        new_silent = 1 - rate - new_share * call_rate

        everyone = np.maximum(self.drawn + sessions, 1)
        silent = (self.drawn * old_silent + sessions * new_silent) / everyone
        variances = self._variances(invitations, sessions, new_silent, new_extra)
        variances += self._unevenness * self._variances(
            self.invited, self.drawn, old_silent, old_extra
        )
        # Each wave leaves the silent less satisfied than they read, by about its reply rate.
        waves = self.drawn * old_silent * _rates(self._reply_rate, old_silent)
        waves += sessions * new_silent * _rates(rate, new_silent)
        skew = _RELUCTANCE * self._doubt.mean() * waves / everyone
        margin = self._half_width(Z95 * np.sqrt(variances) / everyone, silent, skew)

        # Kish's effective sample size, from the answers' weights and their squares.
        old_squares = self._reply_rate + call_rate * (old_extra + self._spoken_for + fresh_share)
        squares = ratio(self.drawn**2, self.invited) * old_squares
        squares += ratio(sessions**2, invitations) * (rate + call_rate * (new_extra + new_share))
        answers = ratio((everyone * (1 - silent)) ** 2, squares * np.mean(1 / self._priority))
        counts = (answers >= _SPARE * MIN_ANSWERS) & ((calls == 0) | (calls >= MIN_CALLS))
        margin = np.where(invitations > 0, margin, self._with_undrawn(margin))
        margin = np.where(counts, margin, np.nan)
        return np.where((invitations + calls + won) == 0, self.now, margin), silent

    def _with_undrawn(self, margin: Floats) -> Floats:
        """Without a new draw, the undrawn keep the model's range."""
        undrawn = ratio(self._undrawn, self.drawn + self._undrawn)
        return np.asarray(margin + undrawn * (self._model.span.width / 2 - margin))

    def _shares_called(
        self, invitations: Floats, sessions: Floats, calls: Floats, rate: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Of each kind of silent invitee. As in the draw, calls follow the sessions behind each."""
        old, new = ratio(self.drawn, self.invited), ratio(sessions, invitations)
        earlier = ratio(self._passed_over.invitees, 1 - self._called)
        low, high = np.full(calls.shape, -30.0), np.ones(calls.shape)
        for _ in range(25):
            middle = (low + high) / 2
            of_old, of_new = (
                np.minimum(np.exp(middle) * old, 1),
                np.minimum(np.exp(middle) * new, 1),
            )
            spent = earlier * np.maximum(of_old - self._called, 0) + self._fresh.invitees * of_old
            over = spent + invitations * (1 - rate) * of_new > calls
            low, high = np.where(over, low, middle), np.where(over, middle, high)
        of_old, of_new = of_old * (calls > 0), of_new * (calls > 0)
        return np.maximum(of_old, self._called), of_old, of_new

    def _variances(
        self, invitations: ArrayLike, sessions: ArrayLike, silent: ArrayLike, extra: ArrayLike
    ) -> Floats:
        """Of a set's estimated total, for each filling: shape (fillings, ...).

        With pi the chance of an invitation, a session adds its `invitation_variance` times
        (1 + extra) / pi - 1.
        """
        densities, place = np.unique(ratio(invitations, sessions), return_inverse=True)
        chance = np.minimum(self._priority * densities[:, None], 1)
        # What the certain ones cannot take up goes to the others.
        spare = ratio(densities - chance.mean(axis=1), 1 - chance.mean(axis=1))
        inverse = ratio(1, chance + (1 - chance) * spare[:, None])

        def total(terms: Floats) -> Floats:
            added = np.multiply(np.add(1, extra), (inverse @ terms)[place]) - terms.sum()
            return np.asarray(np.maximum(added, 0) * np.divide(sessions, _QUANTILES))

        heard, doubt = np.subtract(1, silent), total(self._doubt)
        return np.array([heard * (doubt + (1 - heard) * total(it)) for it in self._misfit])

    def _half_width(self, errors: Floats, silent: Floats, skew: Floats) -> Floats:
        """The ends are counted from the best guess, had replying gone by the feeling."""
        by_wording, by_feeling, if_none, if_all, _ = errors
        guess, methods = centre(self._model.span), methods_of(self._model)
        low, high = -silent * guess - if_none, silent * (1 - guess) + if_all
        if methods:
            ends = np.array(
                [
                    with_model_error((at, at - error, at + error), method, guess, silent)
                    for at, error in [(-skew, by_wording), (0 * skew, by_feeling)]
                    for method in methods
                ]
            )
            low, high = np.maximum(low, ends[:, 0].min(0)), np.minimum(high, ends[:, 1].max(0))
        return np.asarray((high - low) / 2)


def _rates(reply_rate: ArrayLike, silent: Floats) -> Floats:
    """The sum of both waves' reply rates, from the first and the share that is left silent."""
    return np.asarray(np.add(reply_rate, 1 - ratio(silent, np.subtract(1, reply_rate))))
