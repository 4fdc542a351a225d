from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from unheard.followup.answers import record_answers
from unheard.followup.eligibility import eligible
from unheard.schema import Status
from unheard.store.schemas import DRAWS
from unheard.workspace.followup_settings import FollowupSettings


def open_ids(sessions, draws=None, *, now=None, barred=(), goal="measure", **settings):
    draws = DRAWS.to_frame() if draws is None else draws
    chosen = FollowupSettings(**settings)
    pool = eligible(sessions, draws, chosen, now=now, do_not_contact=barred, goal=goal)
    return pool["session_id"].to_list()


def test_only_unanswered_sessions_are_eligible(desk):
    sessions = desk.sessions(len(Status), status=[status.value for status in Status])

    assert open_ids(sessions) == sessions.filter(status="unanswered")["session_id"].to_list()


def test_old_chats_are_left_alone_and_undated_ones_are_not_old(desk):
    ends = [desk.now - timedelta(days=15), desk.now - timedelta(days=13), None]
    sessions = desk.sessions(3, ended_at=ends)

    assert open_ids(sessions, now=desk.now) == ["s001", "s002"]
    assert len(open_ids(sessions, now=desk.now, max_age_days=None)) == 3


def test_the_do_not_contact_list_holds_however_it_was_typed(desk):
    sessions = desk.sessions(5, customer_id=["Ann@example.com", "007", None, "8", None])

    assert open_ids(sessions, barred={" ann@EXAMPLE.com", "7", "s002"}) == ["s003", "s004"]


def test_the_do_not_contact_list_need_not_know_the_names_of_sources(desk):
    sessions = desk.sessions(3, source=["shop"] * 3, customer_id=["shop:1", "shop:2", "shop:3"])

    assert open_ids(sessions, barred={"1", "shop:2"}) == ["s002"]


def test_each_session_enters_exactly_one_measuring_draw(desk):
    draws = None
    for size in (30, 30, 50, 90):
        draws = desk.night(desk.sessions(size), draws, budget=5)

    assert draws["session_id"].sort().to_list() == desk.sessions(90)["session_id"].to_list()
    assert draws["invited"].sum() == 15


def test_teaching_takes_what_measuring_passed_over_and_nobody_is_invited_twice(desk):
    sessions = desk.sessions(40, customer_id=[f"c{row % 20}" for row in range(40)])
    draws = None
    for goal in ("teach", "measure", "teach", "teach"):
        draws = desk.night(sessions, draws, budget=6, goal=goal, now=desk.now, cool_down_days=0)

    invited = draws.filter("invited")["customer_id"]
    assert len(invited) == invited.n_unique() == 20


@pytest.mark.parametrize(("days", "expected"), [(89, []), (91, ["s001"]), (None, [])])
def test_an_invited_customer_cools_down(desk, days, expected):
    draws = desk.night(desk.sessions(1, customer_id=["ann"]), budget=1, now=desk.now)
    later = None if days is None else desk.now + timedelta(days=days)

    assert open_ids(desk.sessions(2, customer_id=["ann"] * 2), draws, now=later) == expected


def test_a_customer_id_that_came_after_the_draw_cools_down_too(desk):
    draws = desk.night(desk.sessions(1), budget=1)

    assert open_ids(desk.sessions(3, customer_id=["ann", "ann", None]), draws) == ["s002"]


def test_an_unsent_invitation_starts_no_cool_down(desk):
    draws = desk.night(desk.sessions(1, customer_id=["ann"]), budget=1)
    draws, _ = record_answers(draws, desk.answers(["s000"], sent=False))

    assert open_ids(desk.sessions(2, customer_id=["ann"] * 2), draws) == ["s001"]


def test_a_model_that_the_ratings_belie_leaves_the_draw_even(desk):
    rng = np.random.default_rng(0)
    sessions = desk.sessions(
        2000,
        score=rng.beta(0.2, 0.2, 2000),
        dissatisfied=[*(rng.random(1000) < 0.3).tolist(), *[None] * 1000],
        status=["rated"] * 1000 + ["unanswered"] * 1000,
    )

    chance = desk.night(sessions, budget=100)["probability"]

    assert chance.max() < 1.2 * chance.min()
    assert (
        eligible(
            sessions.with_columns(score=pl.lit(None, pl.Float64)),
            DRAWS.to_frame(),
            FollowupSettings(),
            now=None,
        ).height
        == 1000
    )
