import html
import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unheard.report import notifications
from unheard.report.estimate_watch import follow_estimate
from unheard.workspace.outbox import Outbox
from unheard.workspace.settings import NotifySettings

MONDAY = datetime(2026, 3, 2, 3, tzinfo=ZoneInfo("Asia/Tokyo"))
ALERT = {"id": "a1", "status": "open", "value": "Maple", "text": "Maple got worse.", "chats": []}


def settings(**changes):
    defaults = {"webhook": "team", "digest": None, "change_points": 5, "stale_days": 2}
    return NotifySettings(**defaults | changes)


def summary(estimate=0.4, rated=5_000, version=1, basis="model", days=30):
    figures = {
        "overall": {"estimate": estimate, "low": 0.3, "high": 0.6},
        "rated": rated,
        "basis": basis,
        "period": {"end": "2026-03-01"},
        "headline": "First line.\nSecond line.",
    }
    whole = figures | {"model": {"version": version}, "dissatisfied_up_to": 2}
    if not days:
        return whole
    recent = figures | {"days": days, "findings": ["Long waits go with unhappy chats."]}
    recent["period"] = {"start": "2026-01-31", "end": "2026-03-01"}
    return whole | {"overall": {"estimate": 0.1}, "headline": "All history.", "recent": recent}


def told(*summaries):
    """The text of each `estimate_changed`, by the number of its night."""
    outbox, texts = Outbox(), {}
    for night, tonight in enumerate(summaries):
        follow_estimate(outbox, tonight)
        for message in notifications.estimate_changed(outbox, tonight, settings()):
            texts[night] = message.payload["text"]
            outbox.mark_sent(message.event, message.id, MONDAY)
    return texts


def test_a_creeping_estimate_is_told_each_time_it_has_come_far_enough():
    texts = told(*(summary(0.4 + 0.011 * night) for night in range(12)))
    assert list(texts) == [5, 10]
    assert texts[10] == (
        "unheard: The estimated share dissatisfied for the last 30 days is 51% "
        "(range 30\N{EN DASH}60%). That is 5.5 points higher than the estimate as of 1 Mar 2026."
    )


def test_a_small_desk_needs_a_larger_move():
    assert list(told(*(summary(share, rated=500) for share in (0.4, 0.48, 0.32, 0.5)))) == [3]


def test_a_night_without_an_estimate_is_passed_over():
    assert list(told(summary(None), summary(0.4), summary(None), summary(0.3))) == [3]


@pytest.mark.parametrize(
    "other", [{"version": 2}, {"basis": "followup"}, {"days": None}, {"days": 60}]
)
def test_a_new_yardstick_is_no_change_and_hides_no_drift(other):
    assert not told(summary(0.4, **other), summary(0.6), summary(0.62))
    texts = told(summary(0.4, **other), summary(0.43, **other), summary(0.6), summary(0.63))
    assert list(texts) == [3]
    assert "6.0 points higher" in texts[3]
    assert "leaving out what a new model" in texts[3]


@pytest.mark.parametrize(
    ("rhythm", "expected"), [("daily", [0, 24, 144, 192]), ("weekly", [0, 192]), (None, [])]
)
def test_a_digest_goes_once_a_day_or_week_of_the_zone_and_a_missed_one_is_made_up(rhythm, expected):
    outbox, sent = Outbox(), []
    for hours in (0, 1, 20, 24, 144, 164, 192, 193):  # the second Monday, at 168, is missed
        now = MONDAY + timedelta(hours=hours)
        for message in notifications.digest(outbox, summary(), settings(digest=rhythm), now):
            outbox.mark_sent(message.event, message.id, now.astimezone(ZoneInfo("UTC")))
            sent.append(hours)
    assert sent == expected


def test_a_digest_has_the_windows_headline_the_open_alerts_and_the_findings():
    tonight = summary() | {"alerts": [ALERT, ALERT | {"status": "ended", "text": "Over."}]}
    (message,) = notifications.digest(Outbox(), tonight, settings(digest="daily"), MONDAY)
    assert message.payload["text"].splitlines() == [
        "unheard: Daily digest, 2 Mar 2026.",
        "First line.",
        "Second line.",
        "Open alerts:",
        "• Maple got worse.",
        "Findings:",
        "• Long waits go with unhappy chats.",
    ]


def payload_of(alert):
    (message,) = notifications.alerts(Outbox(), {"alerts": [alert]}, MONDAY)
    return message.payload


def test_an_alert_names_its_first_chats_and_carries_its_fields():
    links = ["https://desk.example.com/?id=1&tab=2", None, "https://desk.example.com/<!here>", None]
    chats = [{"session_id": f"S{number}", "link": link} for number, link in enumerate(links)]
    payload = payload_of(ALERT | {"chats": chats})
    assert payload["text"].splitlines() == [
        "unheard: Maple got worse.",
        "Chats that show it:",
        "• https://desk.example.com/?id=1&tab=2",
        "• S1",
        "• https://desk.example.com/%3C!here%3E",
    ]
    assert (payload["event"], payload["value"], payload["chats"]) == ("alert", "Maple", chats)


PIECES = ["<!channel>", "@", "everyone", "[a]", "(b)", "https:", "//", "www.", "&lt;", "R&D", "é"]


@given(st.lists(st.sampled_from(PIECES), min_size=1).map("".join))
def test_users_text_stays_text(name):
    text = payload_of(ALERT | {"text": name, "chats": [{"session_id": name, "link": None}]})["text"]
    assert not re.search(r"[<>]|@\w|\]\(|://|www\.", text)
    shown = html.unescape(text).replace("\N{ZERO WIDTH SPACE}", "").splitlines()
    assert (shown[0], shown[-1]) == (f"unheard: {name}", f"• {name}")
