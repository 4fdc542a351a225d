"""What a follow-up budget buys, and the cheapest plan for a given precision."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from unheard.estimation import Analysis
from unheard.estimation.answers import MIN_ANSWERS
from unheard.estimation.stats.arrays import Flags, Floats
from unheard.followup.eligibility import eligible
from unheard.followup.forecast import Forecaster, Silent
from unheard.followup.second_wave import CALLABLE, silent_invitees
from unheard.followup.sheets import read_do_not_contact
from unheard.store.draws import awaited
from unheard.store.schemas import DRAWS
from unheard.store.sessions import newest_data
from unheard.store.tables import Store
from unheard.workspace.followup_settings import FollowupSettings
from unheard.workspace.settings import Settings

POINTS = (5, 3, 2)
REPLY_RATES = (0.1, 0.2, 0.4, 0.7)
CALL_REPLY_RATES = (0.4, 0.6, 0.9)
_HELPFUL_CUT = 0.25  # of the range
_REASONABLE = 2 / 3  # of what any budget could bring
_NARROW = max(POINTS) / 100
_UNANSWERED_CALL = pl.col("drawn") & pl.col("followup_rating").is_null()
_STEPS = (10, 12, 14, 16, 18, 20, 23, 26, 30, 35, 40, 45, 50, 60, 70, 80, 90)
_ROUND_NUMBERS = np.array([0, *(step * 10**power for power in range(4) for step in _STEPS)])


@dataclass(frozen=True)
class Plan:
    """Further invitations, then a second wave of calls."""

    invitations: int
    sessions: int  # the undrawn sessions to spread the invitations over: today's, then coming ones
    calls: int
    reply_rate: float
    call_reply_rate: float
    margin: float | None  # the plus or minus to expect, as a share; None from too few answers
    retries: int = 0  # unanswered calls to try again, until they too reach `call_reply_rate`


@dataclass(frozen=True)
class Target:
    points: int  # plus or minus
    invitations: int | None  # further ones, and `calls`. None if the expected replies are too few
    sessions: int | None
    calls: int | None
    with_more_replies: Plan | None = (
        None  # else the plan at the least call reply rate that would do
    )


@dataclass(frozen=True)
class Outlook:
    """The precision within reach, for the non-raters who are in a draw or can enter one."""

    reply_rate: float
    call_reply_rate: float
    reach: float  # their share of all non-raters; the rest keep the model's range
    undrawn: int  # those who can enter one today
    waiting: int  # invitations and calls on sheets that have not come back
    now: float  # the plus or minus, as a share
    best: float  # the least that any budget gives at these reply rates
    targets: tuple[Target, ...]
    cheapest: Plan | None  # that helps; None if the range is as narrow as follow-up can make it
    by_reply_rate: tuple[Plan, ...]  # what its budget buys


@dataclass(frozen=True)
class _Options:
    """What each budget would bring."""

    margin: Floats
    silent_share: Floats


class Planner:
    def __init__(
        self,
        analysis: Analysis,
        settings: FollowupSettings,
        *,
        undrawn: int | None = None,
        silent: pl.DataFrame | None = None,
        waiting: int = 0,
    ) -> None:
        """For an analysis with non-raters.

        `undrawn` of them can enter a draw today (by default, all not yet drawn), and `silent` is
        the table of `silent_invitees` (by default, nobody can be called). Real reply rates
        replace the expected ones once they are known.
        """
        p, followup = analysis.non_rater_p, analysis.scored.followup
        drawn, second = (followup.drawn, followup.second_wave) if followup else (0, None)
        self._undrawn = len(p) - drawn if undrawn is None else undrawn
        self._reach, self._waiting = (drawn + self._undrawn) / len(p), waiting
        self._usable, self._call_cost = bool(followup and followup.usable), settings.call_cost
        self._rate, self._call_rate = settings.reply_rate, settings.call_reply_rate
        if followup and followup.invited >= MIN_ANSWERS:
            self._rate = followup.reply_rate
        if second and second.called >= MIN_ANSWERS:
            self._call_rate = second.reply_rate

        # With nobody to draw today, the plan is for as many coming chats as there were before.
        self._pool = self._undrawn if self._reach else len(p)
        spoken_for = (pl.col("earlier") > 0) & bool(second and second.usable)
        self._forecaster = Forecaster(
            p,
            analysis.model_range,
            followup,
            undrawn=self._pool,
            fresh=_counted(silent, ~spoken_for),
            passed_over=_counted(silent, spoken_for),
            unanswered_calls=0 if silent is None else silent.filter(_UNANSWERED_CALL).height,
        )
        self._foreseen: dict[float, _Options] = {}

    def outlook(self) -> Outlook:
        plan = self._helpful()
        others: tuple[Plan, ...] = ()
        if plan:
            others = self.by_reply_rate(plan.invitations, plan.sessions, plan.calls, plan.retries)
        return Outlook(
            reply_rate=self._rate,
            call_reply_rate=self._call_rate,
            reach=self._reach,
            undrawn=self._undrawn,
            waiting=self._waiting,
            now=self._forecaster.now,
            best=self._best(self._call_rate),
            targets=tuple(map(self._target, POINTS)),
            cheapest=plan,
            by_reply_rate=others,
        )

    def by_reply_rate(
        self, invitations: int, sessions: int, calls: int, retries: int = 0
    ) -> tuple[Plan, ...]:
        """What a budget buys at each pair of reply rates, and the invitations alone.

        Without `calls`, it shows what one for every two invitations would add.
        """
        plans = []
        for rate in _with(self._rate, REPLY_RATES) if invitations else [self._rate]:
            room = int(self._forecaster.most_calls(invitations, rate))
            made = min(calls or invitations // 2, room)
            plans += [(invitations, sessions, 0, rate, self._call_rate)] if invitations else []
            plans += [
                (invitations, sessions, made, rate, call_rate)
                for call_rate in _with(self._call_rate, CALL_REPLY_RATES)
                if made
            ]
        margins, _ = self._forecaster.foresee(
            *np.array(plans).reshape(-1, 5).T, retrying=retries > 0
        )
        return tuple(
            Plan(*plan, None if np.isnan(margin) else float(margin), retries)
            for plan, margin in zip(plans, margins, strict=True)
        )

    def _target(self, points: int) -> Target:
        margin = self._options(self._call_rate).margin
        if plan := self._cheapest(margin <= points / 100, self._call_rate):
            return Target(points, plan.invitations, plan.sessions, plan.calls)
        return Target(points, None, None, None, self._with_more_replies(points / 100))

    def _helpful(self) -> Plan | None:
        """It narrows the range by a quarter, or rests one that is narrow already on answers."""
        now, options = self._forecaster.now, self._options(self._call_rate)
        # The last points before the best cost far more than they are worth.
        within_reason = _REASONABLE * (now - self._best(self._call_rate)) >= _HELPFUL_CUT * now
        helps = (options.margin < (1 - _HELPFUL_CUT) * now) & within_reason
        if self._forecaster.silent_share > 0.5:
            helps |= (options.silent_share <= 0.5) & (options.margin <= _NARROW)
        plan = self._cheapest(helps, self._call_rate)
        return plan or (self._with_more_replies((1 - _HELPFUL_CUT) * now) if now else None)

    def _with_more_replies(self, margin: float) -> Plan | None:
        """At the least call reply rate that gives this margin with room to spare."""
        better = (tenths / 10 for tenths in range(1, 10) if tenths / 10 > self._call_rate)
        rate = next((it for it in better if self._best(it) <= (1 - _HELPFUL_CUT) * margin), 1.0)
        return self._cheapest(self._options(rate).margin <= margin, rate)

    def _cheapest(self, is_enough: Flags, call_rate: float) -> Plan | None:
        if not is_enough.any():
            return None
        place = is_enough.argmax()
        invitations, sessions, calls = map(int, self._budgets[:, place])
        margin = float(self._options(call_rate).margin[place])
        retries = self._forecaster.retries if call_rate > self._call_rate else 0
        return Plan(invitations, sessions, calls, self._rate, call_rate, margin, retries)

    def _best(self, call_rate: float) -> float:
        return float(np.nanmin(self._options(call_rate).margin, initial=self._forecaster.now))

    def _options(self, call_rate: float) -> _Options:
        if call_rate not in self._foreseen:
            foreseen = self._forecaster.foresee(
                *self._budgets, self._rate, call_rate, retrying=call_rate > self._call_rate
            )
            self._foreseen[call_rate] = _Options(*foreseen)
        return self._foreseen[call_rate]

    @cached_property
    def _budgets(self) -> Floats:
        """Invitations, sessions and calls in round numbers, cheapest first: shape (3, budgets)."""
        forecaster, invitations = self._forecaster, _ROUND_NUMBERS[:, None]
        # A session enters one draw only, so after the first, invitations go on at its density.
        spacing = forecaster.drawn / forecaster.invited if forecaster.invited else 1
        sessions = np.maximum(self._pool, (spacing * invitations).round()) * (invitations > 0)
        calls = np.minimum(_ROUND_NUMBERS, forecaster.most_calls(invitations, self._rate))
        budgets = np.reshape(np.broadcast_arrays(invitations, sessions, calls), (3, -1))
        # Only answers count as a result: a narrow model range is what they are there to test.
        budgets = np.unique(budgets[:, budgets.any(axis=0) | self._usable], axis=1)
        return budgets[:, np.argsort(budgets[0] + self._call_cost * budgets[2], kind="stable")]


def stored_planner(
    store: Store, settings: Settings, sessions: pl.DataFrame, analysis: Analysis
) -> Planner | None:
    """For a workspace as it stands; None without non-raters."""
    if not len(analysis.non_rater_p):
        return None
    draws, rules, now = store.read("draws", DRAWS), settings.followup, newest_data(sessions)
    barred = read_do_not_contact(rules.do_not_contact)
    return Planner(
        analysis,
        rules,
        undrawn=eligible(sessions, draws, rules, now=now, do_not_contact=barred).height,
        silent=silent_invitees(sessions, draws, rules, now=now, do_not_contact=barred),
        waiting=awaited(draws).height,
    )


def _counted(silent: pl.DataFrame | None, chosen: pl.Expr) -> Silent:
    if silent is None:
        return Silent()
    rows = silent.filter(CALLABLE, chosen)
    return Silent(rows.height, float((1 / rows["followup_probability"]).sum()))


def _with(rate: float, usual: tuple[float, ...]) -> list[float]:
    """The usual rates, and this one in the place of any that is near it."""
    return sorted([rate, *(it for it in usual if abs(it - rate) > 0.045)])
