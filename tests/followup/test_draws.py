import numpy as np
import polars as pl
import polars.selectors as cs
import pytest

from unheard import estimate_bias
from unheard.followup.answers import record_answers
from unheard.store.draws import with_followups


@pytest.fixture
def drawn(desk):
    sessions = desk.sessions(100)
    draws = desk.night(sessions, budget=10)
    return sessions, draws, draws.filter("invited")["session_id"].to_list()


def joined(sessions, draws, answers):
    return with_followups(sessions, record_answers(draws, answers)[0], dissatisfied_up_to=2)


def test_answers_are_added_beside_the_ratings_and_never_as_ratings(desk, drawn):
    sessions, draws, invitees = drawn

    table = joined(sessions.reverse(), draws, desk.answers(invitees[:2], rating=[2, 3]))

    assert table.drop(cs.starts_with("followup_")).equals(sessions.reverse())
    assert table["followup_dissatisfied"].drop_nulls().to_list() == [False, True]
    assert table["followup_invited"].sum() == 10
    assert table["followup_probability"].reverse().to_list() == draws["probability"].to_list()


def test_a_sheet_that_has_not_come_back_is_not_silence(desk, drawn):
    sessions, draws, invitees = drawn

    table = joined(sessions, draws, desk.answers(invitees))

    assert table["followup_probability"].is_null().all()
    assert table["followup_invited"].is_null().all()


@pytest.mark.parametrize(
    ("marks", "reached"),
    [
        ({"sent": [True] * 6 + [False] * 4}, 6),
        ({"sent": [True] * 6 + [None] * 4}, 6),
        ({"sent": [None] * 6 + [False] * 4}, 6),
        ({"bounced": [None] * 7 + [True] * 3}, 7),
        ({"sent": [False] * 10}, 2),  # an answer proves that it was sent
        ({"sent": [True] * 2 + [None] * 8}, 10),  # ticked only on answering: the rest may be silent
    ],
)
def test_unsent_and_bounced_invitations_shrink_the_draw(desk, drawn, marks, reached):
    sessions, draws, invitees = drawn

    table = joined(sessions, draws, desk.answers(invitees, rating=[1, 5] + [None] * 8, **marks))

    assert table["followup_invited"].sum() == reached
    assert table["followup_probability"].sum() == pytest.approx(reached)


def test_teach_answers_train_and_stay_out_of_the_estimate(desk):
    sessions = desk.sessions(100)
    draws = desk.night(sessions, desk.night(sessions, budget=10), budget=5, goal="teach")

    table = joined(sessions, draws, desk.answers(draws.filter("invited")["session_id"], rating=1))

    assert table["followup_rating"].count() == table["followup_label"].sum() == 15
    assert table["followup_dissatisfied"].count() == table["followup_invited"].sum() == 10


def test_a_late_survey_rating_or_a_forgotten_session_just_leaves_the_draw(desk, drawn):
    sessions, draws, (late, forgotten, *others) = drawn
    sessions = sessions.with_columns(dissatisfied=pl.when(session_id=late).then(False))
    kept = pl.col("session_id") != forgotten

    table = joined(
        sessions.filter(kept), draws.filter(kept), desk.answers([late, *others], rating=1)
    )

    assert set(table.filter(session_id=late).select(cs.starts_with("followup_")).row(0)) == {None}
    rest = draws.filter(kept, pl.col("session_id") != late)
    assert table["followup_probability"].drop_nulls().to_list() == rest["probability"].to_list()


def test_many_nights_with_repeat_customers_and_teach_picks_find_the_truth(desk):
    rng = np.random.default_rng(0)
    score = rng.beta(1, 2.5, 3000)
    unhappy = rng.random(3000) < score
    customers = [f"c{it}" for it in rng.integers(0, 20_000, 3000)]
    sessions = desk.sessions(3000, score=score, customer_id=customers)
    ratings = desk.answers(sessions["session_id"], rating=np.where(unhappy, 1, 5).tolist())

    draws = desk.night(sessions.head(300), budget=10, goal="teach")
    for night, budget in enumerate([20, 80, 40, 60, 100, 50, 30, 60, 70, 40], 1):
        draws = desk.night(sessions.head(300 * night), draws, budget=budget)
    result = estimate_bias(joined(sessions, draws, ratings))

    assert result.basis == "followup"
    assert result.followup.answered == 550
    assert result.non_raters.covers(unhappy.mean())
    assert result.non_raters.estimate == pytest.approx(unhappy.mean(), abs=0.04)
