import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from unheard.report.analyses.drivers import find_drivers
from unheard.report.analyses.skipped import Skipped

FILLER = [f"word{number}" for number in range(40)]


def chats(count=600, *, seed=0, unhappy_say="", longer=0, **columns):
    """Every third chat is rated 1, and every other one of those has `unhappy_say` in it."""
    rng = np.random.default_rng(seed)
    for number in range(count):
        unhappy = number % 3 == 0
        before, after, reply = (
            " ".join(rng.choice(FILLER, rng.integers(2, 10 + longer * unhappy))) for _ in range(3)
        )
        said = unhappy_say if number % 6 == 0 else ""
        yield {
            "texts": [f"{before} {said} {after}", reply],
            "rating": 1 if unhappy else 5,
            **{name: value(number) for name, value in columns.items()},
        }


def test_a_phrase_is_found_once_in_full_with_its_counts(help_desk):
    sessions, messages = help_desk(chats(unhappy_say="I didn\u2019t get my Refund"))
    phrases = find_drivers(sessions, messages).phrases
    assert phrases.drop("words").rows() == [
        ("customer", "I didn\u2019t get my Refund", 100, 100, 1.0, 0.2)
    ]
    assert_frame_equal(phrases, find_drivers(sessions.reverse(), messages.reverse()).phrases)


def test_a_script_without_spaces_is_shown_without_them(help_desk):
    phrases = find_drivers(*help_desk(chats(unhappy_say="届きません。"))).phrases
    assert phrases["phrase"].to_list() == ["届きません"]


@pytest.mark.parametrize(
    ("column", "people", "shown"),
    [
        ("customer_id", 19, False),
        ("customer_id", 20, True),
        ("agent_id", 2, False),
        ("agent_id", 3, True),
    ],
)
def test_a_phrase_that_belongs_to_few_people_is_never_shown(help_desk, column, people, shown):
    def person(number):
        return f"other{number}" if number % 6 else f"user{number // 6 % people}"

    drivers = find_drivers(*help_desk(chats(unhappy_say="private matter", **{column: person})))
    assert isinstance(drivers.phrases, pl.DataFrame) == shown


@pytest.mark.parametrize("detail", ["jo@example.com", "202-555-0143", "R1234567", "<email>"])
def test_contact_details_and_long_numbers_are_no_part_of_a_phrase(help_desk, detail):
    drivers = find_drivers(*help_desk(chats(unhappy_say=f"wrote twice {detail}")))
    assert drivers.phrases["phrase"].to_list() == ["wrote twice"]


def test_noise_is_not_reported_even_when_unhappy_chats_run_longer(help_desk):
    def false_alarm(seed):
        desk = chats(400, seed=seed, longer=8)
        return not isinstance(find_drivers(*help_desk(desk)).phrases, Skipped)

    assert sum(map(false_alarm, range(20))) <= 2


def test_waits_are_banded_and_a_thin_band_joins_its_neighbour(help_desk):
    groups = [(10, 40, 4), (45, 5, 1), (60, 35, 9), (200, 40, 20), (900, 10, 10)]
    sessions, messages = help_desk(
        {"gap": gap, "rating": 1 if number < unhappy else 5}
        for gap, count, unhappy in groups
        for number in range(count)
    )
    waits = find_drivers(sessions, messages).waits
    assert waits.select("from_seconds", "to_seconds", "sessions", "rate").rows() == [
        (0, 30, 40, 0.1),
        (30, 120, 40, 0.25),
        (120, None, 50, 0.6),
    ]
    assert waits.select("low", "high").row(0) == pytest.approx((0.0396, 0.2305), abs=1e-4)


def test_too_little_data_is_skipped_with_its_reason(help_desk):
    assert "rating" in find_drivers(*help_desk([{}])).phrases.reason
    few = find_drivers(*help_desk(chats(10, gap=lambda n: None)))
    assert "too few" in few.phrases.reason
    assert "no times" in few.waits.reason

    sessions, messages = help_desk(chats(100))
    for silent in (messages.filter(speaker="agent"), messages.with_columns(text=pl.lit(""))):
        assert "No common phrase" in find_drivers(sessions, silent).phrases.reason
