"""What a help desk takes back goes here too. The samples are invented."""

import json
from copy import deepcopy
from pathlib import Path

import pytest

from feeding import CHAT_HEADER, at, chat

SAMPLES = Path(__file__).parents[1] / "sources/samples"


def first_document(name):
    text = next(SAMPLES.glob(f"{name}.sample.json*")).read_text()
    return json.loads(text if name == "livechat" else text.splitlines()[0])


def first_message(name, document):
    """The object of a customer's message, and the key of its text."""
    if name == "intercom":
        return document["source"], "body"
    if name == "chatwoot":
        return document["payload"][0], "content"
    if name == "zendesk_chat":
        return document["chats"][0]["history"][1], "msg"
    events = document["chats"][0]["thread"]["events"]
    return next(event for event in events if event["type"] == "message"), "text"


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("intercom", {"redacted": True, "body": "<p>This message was deleted</p>"}),
        ("chatwoot", {"content_attributes": {"deleted": True}, "content": "Deleted"}),
        ("livechat", {"deleted": True, "text": None}),
        ("zendesk_chat", {"msg": "my \u2587\u2587\u2587\u2587 broke"}),
    ],
)
def test_the_newer_copy_removes_the_words_and_the_older_does_not_bring_them_back(
    desk, name, change
):
    older = first_document(name)
    message, key = first_message(name, older)
    message[key] = "my zebracorn broke"
    newer = deepcopy(older)
    first_message(name, newer)[0].update(change)

    desk.read(desk.saved(older))
    others = [text for text in desk.texts if "zebracorn" not in text]
    assert len(desk.texts) == len(others) + 1
    for copy in (newer, older):
        desk.read(desk.saved(copy))
        assert [text for text in desk.texts if "\u2587" not in text] == others


def test_a_redacted_intercom_part_goes_even_if_it_has_lost_its_body(desk):
    conversation = first_document("intercom")
    desk.read(desk.saved(conversation))
    assert "Hello [name], looking now." in desk.texts
    conversation["conversation_parts"]["conversation_parts"][1] |= {"body": None, "redacted": True}
    assert desk.read(desk.saved(conversation)).messages_deleted == 1
    assert "Hello [name], looking now." not in desk.texts

    desk.read(desk.saved(conversation | {"redacted": True}))
    assert (desk.sessions["messages"].to_list(), desk["status"]) == ([0], ["too_short"])


@pytest.mark.parametrize(
    ("name", "notice"),
    [
        ("zendesk_chat", {"id": "2503.7700123.UeA1kq7Lm2Pxa", "deleted": True}),
        ("intercom", {"id": "215470000000101", "object": "conversation", "deleted": True}),
        (
            "intercom",
            {"conversations": [{"type": "conversation", "id": "215470000000101", "deleted_at": 1}]},
        ),
    ],
)
def test_a_deleted_chat_loses_its_text_and_rating_for_good(desk, name, notice):
    older = desk.saved(first_document(name))
    desk.read(older)
    [deleted, *others] = desk["session_id"]
    assert desk["rating"][0] is not None
    assert desk.read(desk.saved(notice)).sessions_deleted == 1
    desk.read(older)
    assert desk["session_id"] == others
    assert deleted not in desk.messages["session_id"]


@pytest.mark.parametrize("name", ["zendesk_chat", "intercom", "livechat", "chatwoot"])
def test_the_names_that_a_help_desk_gives_are_masked(desk, name):
    document = first_document(name)
    people = {
        "zendesk_chat": "Orla Priya",
        "intercom": "Ilka Bence",
        "livechat": "Edda",
        "chatwoot": "Zoë Ivo",
    }
    message, key = first_message(name, document)
    message[key] = f"thanks, {people[name]}!"
    desk.read(desk.saved(document))
    assert "thanks, [name]!" in desk.texts


@pytest.mark.parametrize("time", [at(0), ""])
def test_blacked_out_words_go_from_a_table_without_message_ids(desk, time):
    def copy(text):
        return [("a", time, "customer", "hi"), ("a", time, "customer", text), *chat("b")]

    older, newer = copy("I live at 5 Zebra Lane, ok?"), copy("I live at [redacted], ok?")
    for rows in (older, newer, older):
        desk.ingest(rows)
    assert desk.messages.filter(session_id="a")["text"].to_list() == ["hi", newer[1][3]]


@pytest.mark.parametrize("ids", [("m1", "m2"), ("", "")])
def test_a_row_that_a_table_marks_deleted_takes_the_stored_message_with_it(desk, ids):
    header = [*CHAT_HEADER, "message_id", "is_deleted"]
    for flag in ("no", "yes", "no"):
        rows = [("a", at(0), "agent", "hi", ids[0], "no"), ("a", at(1), "agent", "x", ids[1], flag)]
        desk.ingest(rows, header=header)
    assert desk.texts == ["hi"]
