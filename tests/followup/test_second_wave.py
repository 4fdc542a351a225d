import json
from dataclasses import asdict, dataclass, replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from unheard.estimation import analyse
from unheard.followup.advice import advice, reply_table
from unheard.followup.answers import record_answers
from unheard.followup.eligibility import eligible
from unheard.followup.planner import Planner
from unheard.followup.plans import invitation_sheet
from unheard.followup.second_wave import plan_calls, silent_invitees
from unheard.store.draws import with_followups
from unheard.workspace.followup_settings import FollowupSettings

SETTINGS = FollowupSettings()


@dataclass(frozen=True)
class Round:
    """Sessions and their draws, with the sheet of the last plan."""

    desk: object
    sessions: pl.DataFrame
    draws: pl.DataFrame
    sheet: pl.DataFrame

    @property
    def listed(self):
        return self.sheet["session"].to_list()

    @property
    def table(self):
        return with_followups(self.sessions, self.draws, dissatisfied_up_to=2)

    @property
    def called(self):
        return set(self.table.filter("followup_called")["session_id"])

    def silent(self, days_later=0, **more):
        now = self.desk.now + timedelta(days_later)
        return silent_invitees(self.table, self.draws, SETTINGS, now=now, **more)

    def second_wave(self, budget, seed=0, **more):
        rows = plan_calls(self.silent(**more), budget=budget, now=self.desk.now, seed=seed)
        draws = pl.concat([self.draws, rows])
        return replace(self, draws=draws, sheet=invitation_sheet(rows, draws))

    def answering(self, ids, **columns):
        return replace(self, draws=record_answers(self.draws, self.desk.answers(ids, **columns))[0])

    def returned(self, **columns):
        return self.answering(self.listed, plan=self.sheet["plan"][0], **columns)


def invited(desk, size=400, budget=100, **columns):
    sessions = desk.sessions(size, **columns)
    draws = desk.night(sessions, budget=budget, now=desk.now)
    return Round(desk, sessions, draws, invitation_sheet(draws))


@pytest.fixture(scope="module")
def first(desk):
    """Of 100 invitees, 20 answered, 10 bounced, 10 were not asked and 60 are silent."""
    return invited(desk, customer_id=[f"c{it}" for it in range(400)]).returned(
        sent=[True] * 90 + [None] * 10,
        bounced=[None] * 80 + [True] * 10 + [None] * 10,
        rating=[5] * 20 + [None] * 80,
    )


def test_only_the_silent_are_called_though_they_are_cooling_down(first):
    second = first.second_wave(25)

    assert len(second.listed) == 25
    assert set(second.listed) < set(first.listed[20:80])
    assert set(first.second_wave(999).listed) == set(first.listed[20:80])
    assert second.table.equals(first.table)  # until the sheet comes back


def test_nobody_is_silent_before_the_sheet_is_back_or_long_after_the_invitation(desk, first):
    assert not invited(desk).second_wave(10).listed
    assert not first.second_wave(10, days_later=15).listed


def test_the_barred_have_no_chance_of_a_call(first):
    customer = first.sheet["customer"][20]

    second = first.second_wave(999, do_not_contact=[customer, first.listed[21]]).returned(sent=True)

    assert second.called == set(first.listed[22:80])
    assert second.table["followup_call_probability"].count() == 58


def test_a_call_starts_the_cool_down_afresh(desk, first):
    rows = plan_calls(first.silent(), budget=25, now=desk.now + timedelta(10))
    again = first.sessions.with_columns(session_id="new" + pl.col("session_id"))

    pool = eligible(again, pl.concat([first.draws, rows]), SETTINGS, now=desk.now + timedelta(95))

    assert pool.height == 400 - 25


def test_a_failed_call_is_silence_and_one_not_made_shrinks_the_draw(first):
    second = first.second_wave(30).returned(
        sent=[True] * 15 + [None] * 15, bounced=[None] * 15 + [True] * 5 + [None] * 10
    )

    assert second.called == set(second.listed[:20])
    assert second.table["followup_call_probability"].sum() == pytest.approx(20)
    assert second.table["followup_invited"].equals(first.table["followup_invited"])


def test_a_late_answer_spares_a_call_and_counts_if_the_list_got_that_far(first):
    second = first.second_wave(30)
    skipped, beyond = second.listed[3], second.listed[25]
    marks = [name != skipped for name in second.listed[:20]] + [None] * 10

    late = second.returned(sent=marks).answering(
        [skipped, beyond], plan=first.sheet["plan"][0], rating=1
    )

    assert late.called == set(second.listed[:20])
    assert late.table.filter(session_id=skipped)["followup_dissatisfied"].item()


def test_a_table_without_plans_is_about_calls_only_if_all_in_it_were_drawn_for_one(first):
    second = first.second_wave(30)

    calls = second.answering(second.listed[:5], rating=1)
    survey = second.answering([*first.listed[:20], second.listed[0]], rating=5)

    assert calls.called == set(second.listed)
    assert not survey.called
    assert survey.table["followup_dissatisfied"].count() == 21


def test_answers_that_cannot_count_as_calls_are_named(desk, first):
    second = first.second_wave(30)
    passed_over = min(set(first.listed[20:80]) - set(second.listed))

    def last_note(session, sheet):
        answers = desk.answers([session], plan=sheet["plan"][0], rating=1)
        return record_answers(second.draws, answers)[1][-1]

    assert "once that list is entered" in last_note(second.listed[0], first.sheet)
    assert "not drawn for a call" in last_note(passed_over, second.sheet)


def test_further_second_waves_call_nobody_twice_and_keep_the_chances_true(first):
    """Some answer late between the two, unless a call forestalls them."""
    late, weights = first.listed[20:35], []
    for seed in range(60):
        second = first.second_wave(15, seed).returned(sent=True)
        uncalled = [it for it in late if it not in second.listed]
        third = second.answering(uncalled, plan=first.sheet["plan"][0], rating=5)
        third = third.second_wave(15, seed).returned(sent=True)

        assert len(third.listed) == 15
        assert not set(third.listed) & {*second.listed, *late}
        called = third.table.filter("followup_called")
        weight, is_late = 1 / pl.col("followup_call_probability"), pl.col("session_id").is_in(late)
        weights.append(called.select(all=weight.sum(), late=weight.filter(is_late).sum()).row(0))

    assert np.mean(weights, axis=0) == pytest.approx([60, 15], rel=0.08)


def test_calls_go_where_an_invitee_stands_for_more_sessions(desk):
    sessions = desk.sessions(900, score=[0.3] * 900)
    draws = desk.night(sessions.head(100), budget=50, now=desk.now)
    draws = desk.night(sessions, draws, budget=50, now=desk.now)
    both = Round(desk, sessions, draws, invitation_sheet(draws))

    second = both.answering(both.listed, sent=True).second_wave(45).returned(sent=True)

    chances = (
        second.table.group_by(pl.col("session_id") < "s100")
        .agg(pl.mean("followup_call_probability"))
        .sort("session_id")
    )
    assert chances["followup_call_probability"].to_list() == pytest.approx([0.8, 0.1])


def test_after_few_replies_the_planner_asks_for_calls_and_they_deliver(desk):
    rng = np.random.default_rng(0)
    score = rng.beta(1, 2.5, 4000)
    ratings = dict(
        zip(
            desk.sessions(4000)["session_id"],
            np.where(rng.random(4000) < score, 1, 5).tolist(),
            strict=True,
        )
    )

    def replying(asked, rate):
        said = [ratings[it] if rng.random() < rate else None for it in asked.listed]
        return asked.returned(sent=True, rating=said)

    def planner(state):
        return Planner(analyse(state.table), SETTINGS, undrawn=0, silent=state.silent())

    surveyed = [rating == 1 if rng.random() < 0.3 else None for rating in ratings.values()]
    status = ["unanswered" if it is None else "rated" for it in surveyed]
    first = invited(desk, 4000, 800, score=score, dissatisfied=surveyed, status=status)
    state = replying(first, 0.16)
    plan = planner(state).outlook().cheapest
    assert plan.calls > plan.invitations

    for calls in (100, 200):
        foreseen = planner(state).by_reply_rate(0, 0, calls)[-1]
        state = replying(state.second_wave(calls), foreseen.call_reply_rate)
        assert planner(state).outlook().now == pytest.approx(foreseen.margin, rel=0.2)

    # What is left is the calls that went unanswered.
    state = replying(replying(first, 0.16).second_wave(600), 0.5)
    outlook = planner(state).outlook()
    plan, unanswered = (
        outlook.cheapest,
        state.silent().filter("drawn", pl.col("followup_rating").is_null()),
    )
    assert plan.invitations + plan.calls < 50 < plan.retries == unanswered.height
    assert "unanswered calls again" in advice(outlook)
    state = replying(state, 2 * plan.call_reply_rate - 1)
    assert planner(state).outlook().now == pytest.approx(plan.margin, rel=0.2)


@pytest.mark.parametrize("seed", range(12))
def test_any_two_waves_give_a_possible_range_and_a_plan(desk, seed):
    rng = np.random.default_rng(seed)
    size, rated = rng.choice([3, 45, 900]), rng.choice([0, 0.4])
    score = rng.beta(1, 2, size)
    surveyed = [
        None,
        *(bool(rng.random() < p) if rng.random() < rated else None for p in score[1:]),
    ]
    status = ["unanswered" if it is None else "rated" for it in surveyed]
    state = invited(
        desk, size, rng.choice([1, 40, 999]), score=score, dissatisfied=surveyed, status=status
    )

    for _ in range(3):
        if state.listed:
            rate = rng.choice([0, 0.3, 1])
            ratings = [
                int(rng.choice([1, 5])) if rng.random() < rate else None for _ in state.listed
            ]
            state = state.returned(sent=True, rating=ratings)
        analysis = analyse(state.table)
        outlook = Planner(analysis, SETTINGS, undrawn=0, silent=state.silent()).outlook()

        share = analysis.bias.non_raters
        assert 0 <= share.low <= share.high <= 1
        assert outlook.cheapest or outlook.now < 0.01
        json.dumps(
            [asdict(outlook), advice(outlook), reply_table(outlook.by_reply_rate)], allow_nan=False
        )
        state = state.second_wave(rng.choice([1, 30, 999]))
