import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.sparse import csr_array

from unheard import InputError
from unheard.followup.plans import invitation_sheet, plan
from unheard.store.schemas import DRAWS


def test_a_measuring_plan_records_every_session_with_its_chance(desk):
    pool = desk.sessions(60, customer_id=[None] * 20 + [f"c{row % 10}" for row in range(40)])

    rows = plan(pool, desk.votes(pool), budget=12, now=desk.now)

    assert rows.schema == DRAWS
    assert_frame_equal(rows.select("session_id", "score"), pool.select("session_id", "score"))
    assert rows["probability"].sum() == pytest.approx(12)
    assert rows["invited"].sum() == 12
    assert rows.filter("invited")["customer_id"].drop_nulls().is_unique().all()
    assert rows["plan"][0].startswith("2026-03-31-measure-")


@pytest.mark.parametrize("goal", ["measure", "teach"])
def test_the_plan_does_not_depend_on_row_order(desk, goal):
    pool = desk.sessions(80)
    words = csr_array(np.eye(20)[np.arange(80) % 20])
    order = np.random.default_rng(0).permutation(80)

    assert_frame_equal(
        plan(pool, desk.votes(pool), budget=9, goal=goal, vectors=words),
        plan(pool[order], desk.votes(pool)[order], budget=9, goal=goal, vectors=words[order]),
        check_exact=True,
    )


def test_without_a_model_the_draw_is_even(desk):
    rows = plan(desk.sessions(40, score=None), None, budget=10)

    assert rows["probability"].to_list() == pytest.approx([0.25] * 40)


def test_teach_picks_the_disputed_and_skips_near_duplicates(desk):
    pool = desk.sessions(300)
    votes = np.full((300, 2), 0.5)
    votes[:100], votes[100:104] = [0.01, 0.99], [0.3, 0.7]
    words = np.eye(300)
    words[:100, 0] += 9  # a hundred chats that differ in one word

    rows = plan(pool, votes, budget=5, goal="teach", vectors=csr_array(words))

    assert rows["session_id"].to_list()[1:] == ["s100", "s101", "s102", "s103"]
    assert rows["probability"].is_null().all()


def test_teach_fills_its_budget_when_all_chats_are_alike_but_asks_each_customer_once(desk):
    pool = desk.sessions(30, customer_id=[f"c{row % 6}" for row in range(30)])

    rows = plan(pool, desk.votes(pool), budget=9, goal="teach", vectors=csr_array(np.ones((30, 3))))

    assert rows["customer_id"].sort().to_list() == [f"c{row}" for row in range(6)]


def test_any_first_part_of_the_sheet_is_a_fair_sample(desk):
    sheet = invitation_sheet(desk.night(desk.sessions(900), budget=400))

    assert ",".join(sheet.columns) == "plan,session,customer,probability,sent,bounced,rating"
    assert sheet.height == 400
    order = sheet.with_row_index().select(pl.corr("index", pl.col("session").rank())).item()
    assert abs(order) < 0.15


@pytest.mark.parametrize(
    ("votes", "options", "message"),
    [
        (np.full((5, 2), 0.5), {"budget": 0}, "at least 1"),
        (np.full((5, 2), 0.5), {"budget": 1, "goal": "learn"}, "'measure' or 'teach'"),
        (np.full((4, 2), 0.5), {"budget": 1}, "one row for each"),
        (None, {"budget": 1, "goal": "teach"}, "trained model"),
    ],
)
def test_a_mistaken_request_is_explained(desk, votes, options, message):
    with pytest.raises(InputError, match=message):
        plan(desk.sessions(5), votes, **options)
