import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from prefect.blocks.webhook import Webhook
from receiver import SECRET, receiving

from support import files_holding
from unheard.errors import InputError
from unheard.flows.nightly import nightly
from unheard.flows.run import run
from unheard.tasks import webhook
from unheard.tasks.notifying import notify_of_failed_run, notify_of_night
from unheard.workspace.outbox import Outbox
from unheard.workspace.publications import Publication, new_run_id, publish


@pytest.fixture
def inbox(prefect_url, monkeypatch):
    monkeypatch.setattr(webhook, "WAITS", (0, 0, 0))
    with receiving() as receiver:
        Webhook(url=receiver.url).save("team", overwrite=True)
        yield receiver


@pytest.fixture
def desk(empty):
    empty.configure(notify={"webhook": "team"})
    empty.workspace.create()
    return empty


def alert(key, status="open"):
    chats = [{"session_id": f"chat-of-{key}", "link": None}]
    return {"id": key, "status": status, "text": f"Trouble {key}.", "chats": chats}


def night(desk, *alerts, estimate=0.4):
    """Publishes a report with these findings, and notifies of it."""
    recent = {
        "overall": {"estimate": estimate, "low": estimate - 0.1, "high": estimate + 0.1},
        "rated": 5_000,
        "basis": "model",
        "period": {"end": "2026-03-01"},
        "days": 30,
        "headline": "All is told.",
        "findings": [],
    }
    summary = {"run_id": new_run_id(), "recent": recent, "alerts": alerts, "data_through": None}
    summary |= {"model": {"version": 1}, "dissatisfied_up_to": 2, "period": {}}
    previous, table = Publication.latest(desk.workspace.reports), pl.DataFrame({"a": [1]})
    publish(desk.workspace.reports, summary, "", table, {"trend": table})
    notify_of_night(desk.workspace, previous)


def test_stale_data_a_moved_estimate_a_digest_and_a_failure_are_each_told_once(
    trained, inbox, next_day, tmp_path
):
    notify = {"webhook": "team", "change_points": 0.0001, "digest": "weekly"}
    trained.configure(notify=notify)
    run([next_day.messages_path], [next_day.ratings_path])
    nightly()
    assert inbox.events == ["stale_data", "estimate_changed", "digest"]

    trained.configure(notify=notify, ingest={"drop_folder": str(tmp_path / "missing")})
    with pytest.raises(InputError):
        nightly()
    assert inbox.events[3:] == ["failed"]
    assert not files_holding(trained.root, SECRET)


def test_each_alert_goes_once_and_a_later_webhook_gets_the_open_ones(desk, inbox):
    desk.configure()
    night(desk, alert("a"), alert("b"))
    desk.configure(notify={"webhook": "team"})
    night(desk, alert("a", "ended"), alert("b"))
    night(desk)
    night(desk, alert("b"), alert("c"))
    assert [(it["event"], it["id"]) for it in inbox.taken] == [("alert", "b"), ("alert", "c")]


def test_what_is_not_delivered_goes_with_the_next_run(desk, inbox):
    night(desk)
    inbox.reply = lambda payload: (429, {})
    night(desk, alert("a"), alert("b"), estimate=0.5)
    notify_of_failed_run(desk.workspace, "ingest", "sad-otter", "run-1")
    assert not inbox.taken
    assert not any(word in desk.workspace.outbox.read_text() for word in ("chat-of", "Trouble"))

    inbox.script()
    for _ in range(2):
        night(desk, alert("a", "ended"), alert("b"), estimate=0.5)
    assert inbox.events == ["alert", "alert", "failed", "estimate_changed"]
    assert ["while it was open" in it["text"] for it in inbox.taken[:2]] == [True, False]
    assert "The ingest run sad-otter failed on" in inbox.taken[2]["text"]


def test_old_failures_and_ended_alerts_expire_but_open_alerts_do_not(desk, inbox):
    desk.configure(notify={"webhook": "mistyped"})
    night(desk, alert("a"), alert("b"))
    for key in ("old", "new"):
        notify_of_failed_run(desk.workspace, "ingest", key, key)
    outbox, long_ago = Outbox.read(desk.workspace.outbox), datetime.now(UTC) - timedelta(days=8)
    outbox.failures["old"].at = outbox.alerts_owed["a"] = outbox.alerts_owed["b"] = long_ago
    outbox.write(desk.workspace.outbox)

    desk.configure(notify={"webhook": "team"})
    night(desk, alert("a", "ended"), alert("b"))
    assert [it["id"] for it in inbox.taken] == ["b", "new"]


@pytest.mark.parametrize("status", [400, 500])
def test_a_message_that_is_refused_holds_up_no_other(desk, inbox, status):
    inbox.reply = lambda payload: (status if payload["id"] == "a" else 200, {})
    night(desk, alert("a"), alert("b"))
    assert [it["id"] for it in inbox.taken] == ["b"]


@pytest.mark.parametrize("damage", [b"", b'{"alerts_sent": ["a', b"\xff\x00", b'{"failures": 3}'])
def test_a_damaged_record_starts_afresh(desk, inbox, damage):
    desk.workspace.outbox.write_bytes(damage)
    night(desk, alert("a"))
    night(desk, alert("a"))
    assert inbox.events == ["alert"]


def test_a_failure_is_told_even_if_nothing_can_be_written(desk, inbox):
    desk.workspace.outbox.mkdir()
    desk.workspace.outbox.with_suffix(".lock").mkdir()
    notify_of_failed_run(desk.workspace, "ingest", "sad-otter", "run-1")
    assert inbox.events == ["failed"]


def test_runs_at_once_do_not_send_twice(desk, inbox):
    desk.configure()
    night(desk, alert("a"), alert("b"))
    desk.configure(notify={"webhook": "team", "digest": "daily"})
    inbox.reply = lambda payload: time.sleep(0.2) or (200, {})
    with ThreadPoolExecutor(3) as pool:
        for _ in range(3):
            pool.submit(copy_context().run, notify_of_night, desk.workspace, None)
    assert inbox.events == ["alert", "alert", "digest"]
