from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from feeding import Desk, at
from unheard.profiles.signs import read_signs, returned
from unheard.profiles.terms import Terms
from unheard.schema import PROFILE, SPEAKER, TIME

DAY = 86_400
SPEAKERS = {"c": "customer", "a": "agent", "b": "bot"}


def signs_of(*chats):
    """Each line is a speaker's initial, a space and the text."""
    rows = [(str(n), SPEAKERS[line[0]], line[2:]) for n, chat in enumerate(chats) for line in chat]
    schema = {"session_id": pl.String, "speaker": SPEAKER, "text": pl.String}
    messages = pl.DataFrame(rows, schema, orient="row")
    return read_signs(messages, Terms.of(messages))


def sign(name, *lines):
    return signs_of(lines)[name].item()


@pytest.mark.parametrize(
    ("speakers", "replied_by", "handed_over"),
    [
        ("ca", "person", False),
        ("cb", "bot", False),
        ("cbca", "both", True),
        ("bca", "person", False),  # a greeting is no reply
        ("bc", "nobody", False),
        ("ba", "nobody", False),
    ],
)
def test_who_replied(speakers, replied_by, handed_over):
    signs = signs_of([f"{speaker} text" for speaker in speakers])
    assert signs.select("replied_by", "handed_over").row(0) == (replied_by, handed_over)


@pytest.mark.parametrize(
    ("text", "announces"),
    [
        ("I\u2019ll transfer you to our billing team. Is that fine?", True),
        ("Let me put you through to a colleague.", True),
        ("Transferring you now", True),
        ("Your chat has been transferred to Returns.", True),
        ("Ich verbinde Sie mit einer Kollegin.", True),
        ("If that fails, I will transfer you to a specialist.", False),
        ("Shall I transfer you to billing?", False),
        ("I will transfer you the money today.", False),
        ("It looks as though you have transferred 500 credits.", False),
        ("I will connect you to the wifi again.", False),
    ],
)
def test_an_agent_announces_a_transfer(text, announces):
    assert sign("handed_over", "c help", f"a {text}") is announces


@pytest.mark.parametrize(
    ("first", "second", "repeats"),
    [
        ("Where is my order?", "WHERE IS MY ORDER", True),
        ("my parcel has not arrived", "As I said, my parcel still has not arrived!", True),
        ("Mein Paket ist nicht angekommen", "mein Paket ist noch nicht angekommen", True),
        ("paczka nie dotarła do mnie", "moja paczka nie dotarła do mnie", True),
        ("我的快递还没有到", "我的快递还没有到啊", True),
        ("ok", "ok", False),
        ("好的谢谢", "好的谢谢", False),
        ("thank you very much", "thank you very much", False),
        ("yes that is right", "yes that is right", False),
        ("I want to book a ride", "I want to book a hotel", False),
        ("[email]", "[email]", False),
    ],
)
def test_repeating_oneself(first, second, repeats):
    assert sign("repeated_self", f"c {first}", "a Sorry?", "c hm", f"c {second}") is repeats


@pytest.mark.parametrize(
    ("last", "unanswered"),
    [
        ("and my refund", True),
        ("hello", True),
        ("thanks, but where is it?", True),
        ("ok but it is still broken", True),
        ("Thank you!", False),
        ("have a nice day", False),
        ("ok", False),
        ("👍", False),
        ("Vielen Dank", False),
        ("好的谢谢", False),
    ],
)
def test_a_farewell_expects_no_reply(last, unanswered):
    assert sign("left_unanswered", "c my bill", "a Done.", f"c {last}") is unanswered
    assert not sign("left_unanswered", f"c {last}", "b Done.")


LINES = st.builds(
    "{} {}".format,
    st.sampled_from("cab"),
    st.sampled_from(["where is my parcel", "thanks", "", "快递没到", "?"]) | st.text(max_size=8),
)


@given(st.lists(st.lists(LINES, min_size=1, max_size=5), min_size=1, max_size=4))
def test_a_chats_signs_do_not_depend_on_its_neighbours(chats):
    alone = pl.concat(signs_of(chat) for chat in chats)
    assert signs_of(*chats).drop("session_id").equals(alone.drop("session_id"))


def test_a_return_is_known_only_once_seven_days_have_passed():
    chats = [  # customer, first day, last day, the sign
        ("ann", 0, 1, True),
        ("ann", 8, 8, False),
        ("ann", 15.5, 15.5, None),
        ("ann", 16, 16, None),
        ("bo", 0, 2, False),  # the next began while this one was open
        ("bo", 1, 1, False),
        (None, 0, 0, None),
        (None, 1, 1, None),
        ("cy", None, None, None),
    ]
    zero = datetime(2026, 1, 1, tzinfo=UTC)
    rows = [
        (who, *(None if day is None else zero + timedelta(day) for day in days))
        for who, *days, _ in chats
    ]
    schema = {"customer_id": pl.String, "started_at": TIME, "ended_at": TIME}
    assert returned(pl.DataFrame(rows, schema, orient="row")).to_list() == [it[-1] for it in chats]


def test_signs_stop_at_the_first_close_and_follow_late_messages(tmp_path):
    desk, asked = Desk(tmp_path), "where is my parcel"
    desk.ingest(
        [
            ("closed", at(0), "customer", asked),
            ("closed", at(119), "agent", "On its way."),
            ("closed", at(DAY), "customer", asked),
            ("late", at(0), "customer", asked),
            ("late", at(120), "bot", "On its way."),
        ],
        [("untimed", "", "customer", asked)],
    )
    desk.rate(
        ("closed", "", at(200)), ("rating only", 5, ""), columns=("rating", "first_closed_at")
    )
    columns = "replied_by", "waited_long", "repeated_self", "left_unanswered"
    assert desk.profiled().select(columns).rows() == [
        ("person", False, False, False),
        ("bot", True, False, False),
        (None, None, None, None),
        ("nobody", None, False, True),
    ]
    desk.ingest([("late", at(150), "customer", asked)])
    table = desk.profiled()
    assert desk.read_for_profiles == 1
    assert table.select(columns).row(1) == ("bot", True, True, True)
    assert table.select(*PROFILE).schema == PROFILE
    assert table.drop(*PROFILE).equals(desk.sessions)
