import polars as pl

from unheard.report.analyses.candidates import review_candidates
from unheard.report.analyses.drivers import Drivers
from unheard.report.analyses.review import review_list
from unheard.report.analyses.skipped import Skipped

RATERS = [{"rating": rating, "score": 0.99, "day": 30} for rating in (1, 4, 5, 5)]
PHRASES = pl.DataFrame(
    {
        "speaker": ["customer", "customer", "agent"],
        "phrase": ["fed up", "a manager", "our policy"],
        "words": [["fed", "up"], ["a", "manager"], ["our", "policy"]],
        "rate": [0.5, 0.7, 0.6],
    }
)
NOTHING = Skipped("")


def test_candidates_are_recent_unrated_and_worse_than_the_average_rater(help_desk):
    sessions, _ = help_desk(
        [
            {"session_id": "old", "score": 0.99, "day": 1},
            {"session_id": "second", "score": 0.6, "day": 25},
            {"session_id": "first", "score": 0.9, "day": 30, "status": "pending"},
            {"session_id": "fine", "score": 0.2, "day": 30},
            {"session_id": "answered", "score": 0.9, "day": 30, "followup_rating": 5},
            {"session_id": "short", "day": 30, "status": "too_short"},
            *RATERS,
        ]
    )
    assert review_candidates(sessions)["session_id"].to_list() == ["first", "second"]
    untimed = sessions.with_columns(started_at=None)
    assert review_candidates(untimed, 1)["session_id"].to_list() == ["old"]


def test_reasons_come_from_common_phrases_waits_and_endings(help_desk):
    chats = [
        {"texts": ["Fed  up! My secret. Get A MANAGER", "It is our policy."], "team": "Aspen"},
        {"texts": ["cat not fed. Up now", "fed up"], "gap": 300, "waited_long": True},
        {"texts": ["hello", "hi", "where?"], "left_unanswered": True, "returned_in_7_days": True},
        {"texts": ["hello", "hi", "Thanks, bye"]},
    ]
    sessions, messages = help_desk([chat | {"score": 0.9, "day": 30} for chat in chats] + RATERS)
    listed = review_list(review_candidates(sessions), messages, Drivers(PHRASES, NOTHING, 4, 4))
    assert listed["_reasons"].to_list() == [
        ["The customer wrote “a manager”, “fed up”", "The agent wrote “our policy”"],
        ["The customer waited 5 minutes for a reply"],
        ["The customer's last message got no reply"],
        [],
    ]
    assert listed.columns == ["session_id", "started_at", "score", "team", "_reasons"]


def test_without_scores_or_ratings_the_list_is_empty(help_desk):
    for chats in ([{}, {"rating": 1}], [{"score": 0.9}]):
        sessions, messages = help_desk(chats)
        candidates = review_candidates(sessions)
        assert review_list(candidates, messages.clear(), Drivers(PHRASES, NOTHING, 1, 1)).is_empty()
