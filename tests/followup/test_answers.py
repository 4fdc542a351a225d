import polars as pl
import pytest
from polars.testing import assert_frame_equal

from unheard.followup.answers import record_answers, record_labels
from unheard.store.schemas import LABELS


@pytest.fixture
def draws(desk):
    return desk.night(desk.sessions(20), budget=4)


def invitees(draws):
    return draws.filter("invited")["session_id"].to_list()


def test_recording_twice_changes_nothing(desk, draws):
    answers = desk.answers(invitees(draws), sent=True, rating=[1, 5, None, None])

    once, first_notes = record_answers(draws, answers)
    twice, second_notes = record_answers(once, answers)

    assert_frame_equal(once, twice)
    assert once.filter("invited")["rating"].to_list() == [1, 5, None, None]
    assert (first_notes, second_notes) == (
        ["New follow-up answers: 2."],
        ["No new follow-up answers."],
    )


def test_a_later_value_replaces_and_a_blank_never_erases(desk, draws):
    draws, _ = record_answers(draws, desk.answers(invitees(draws), sent=True, rating=2))

    draws, notes = record_answers(draws, desk.answers(invitees(draws), rating=[4, None, None, 2]))

    assert draws.filter("invited")["rating"].to_list() == [4, 2, 2, 2]
    assert draws.filter("invited")["sent"].all()
    assert notes == ["Follow-up answers that changed: 1."]


def test_answers_for_sessions_never_invited_are_counted_and_stay_out(desk, draws):
    passed_over = draws.filter(invited=False)["session_id"][0]

    after, notes = record_answers(draws, desk.answers([passed_over, "unknown"], rating=1))

    assert_frame_equal(after, draws)
    assert notes == [
        "Answers for sessions that were never invited, which stay out of the estimate: 2."
    ]


def test_ids_that_a_spreadsheet_stripped_of_zeros_find_their_invitation(desk):
    draws = desk.night(desk.sessions(3, session_id=["007", "08", "8"]), budget=3)

    after, _ = record_answers(draws, desk.answers(["7", "8"], plan=draws["plan"][0], rating=[1, 5]))

    assert after.select("session_id", "rating").rows() == [("007", 1), ("08", None), ("8", 5)]


def test_a_readers_later_label_replaces_only_their_own():
    def labels(*rows):
        return pl.DataFrame(rows, LABELS, orient="row")

    stored = labels(("a", "kim", True), ("a", "lee", True))

    after = record_labels(stored, labels(("a", "kim", False), ("a", "lee", None)))

    assert after.rows() == [("a", "kim", False), ("a", "lee", True)]
