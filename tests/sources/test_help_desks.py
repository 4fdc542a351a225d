"""The contract that every help desk's reader keeps. The samples are invented."""

import gzip
import json
from pathlib import Path
from typing import get_args

import polars as pl
import pytest

from unheard.errors import InputError
from unheard.ingestion.exports import Export, Reading
from unheard.ingestion.merge_facts import merge_facts
from unheard.ingestion.preview import preview
from unheard.store.schemas import STORED_FACTS
from unheard.workspace.source_settings import HelpDeskName, SourceSettings

SAMPLES = Path(__file__).parent / "samples"
COUNTS = ["customer_messages", "agent_messages", "bot_messages"]
NEVER_READ = {
    "zendesk_chat": ["fixed it fast", "discount twice", "good", "bad"],
    "intercom": ["furious", "Churn risk", "Slow start", "Did not help", "<p>"],
    "livechat": ["courier lost it", "rated the chat", "No answer at all", "edda@"],
    "chatwoot": ["awful week", "How did we do", "real dates", "was deleted", "resolved"],
}
INCOMPLETE = {
    "zendesk_chat": ["2503.7700123.UeD9xx2Gh4Kud"],
    "intercom": ["215470000000104"],
    "livechat": ["SQ0TH00004"],
    "chatwoot": [],
}


def reading(*paths, **settings):
    return Reading([Export(path, SourceSettings(**settings)) for path in paths])


def facts_of(*paths):
    read = reading(*paths)
    read.all_messages()
    return merge_facts(STORED_FACTS.to_frame(), read.facts)


def files(desk):
    return sorted(SAMPLES.glob(f"{desk}*.sample.*"))


def documents(desk):
    text = files(desk)[0].read_text()
    return [json.loads(line) for line in ([text] if desk == "livechat" else text.splitlines())]


def saved(folder, *objects):
    (path := folder / "export.json").write_text("\n".join(map(json.dumps, objects)))
    return path


@pytest.fixture(params=get_args(HelpDeskName))
def desk(request):
    return request.param


@pytest.fixture
def expected(desk):
    return pl.read_csv(SAMPLES / f"{desk}.expected.csv", infer_schema=False).sort("session_id")


@pytest.mark.parametrize("named", [False, True])
def test_a_sample_gives_its_expected_file(desk, expected, named):
    found = preview(reading(*files(desk), format=desk if named else "auto"), 2)
    found = found.with_columns(started_at_utc=pl.col("started_at").dt.strftime("%FT%TZ"))
    columns = ["session_id", "rating", *COUNTS, "started_at_utc"]
    assert found.select(columns).cast(pl.String).rows() == expected.select(columns).rows()


def test_the_state_of_each_survey_and_transcript(desk, expected):
    facts = facts_of(*files(desk))
    state = (
        pl.when(pl.col("rating").is_not_null())
        .then(pl.lit("rated"))
        .when("withdrawn")
        .then(pl.lit("withdrawn"))
        .when("offered")
        .then(pl.lit("offered_unanswered"))
        .otherwise(pl.lit("none"))
    )
    assert facts.select(state).to_series().to_list() == expected["rating_state"].to_list()
    assert facts.filter("incomplete")["session_id"].to_list() == INCOMPLETE[desk]


def test_no_note_rating_event_prompt_or_comment_is_kept(desk):
    kept = reading(*files(desk)).all_messages()["text"].str.join("\n").item()
    attributes = facts_of(*files(desk)).drop("rating_given").write_csv()
    assert [words for words in NEVER_READ[desk] if words in kept + attributes] == []


def test_packaging_order_and_repeats_change_nothing(desk, tmp_path):
    repacked = json.dumps(documents(desk)[::-1] * 2, indent=2, ensure_ascii=False)
    (path := tmp_path / "export.gz").write_bytes(gzip.compress(repacked.encode("utf-16")))
    assert preview(reading(path), 2).equals(preview(reading(files(desk)[0]), 2))


def test_a_cut_off_file_is_refused(desk, tmp_path):
    (path := tmp_path / "cut.json").write_bytes(files(desk)[0].read_bytes()[:-200])
    with pytest.raises(InputError, match="cut short"):
        preview(reading(path), 2)


@pytest.mark.parametrize(
    ("listing", "remedy"),
    [
        ({"chats": [{"id": "1"}], "end_time": 1}, r"fields=chats\(\*\)"),
        (
            {"conversations": [{"type": "conversation", "id": "1", "state": "open"}]},
            "GET /conversations",
        ),
        ({"chats_summary": [{"users": [], "last_thread_summary": {"id": "1"}}]}, "list_archives"),
        ({"data": {"payload": [{"id": 1, "inbox_id": 1, "meta": {}}]}}, "/messages"),
    ],
)
def test_a_list_without_messages_is_refused_with_what_to_export(tmp_path, listing, remedy):
    with pytest.raises(InputError, match=remedy):
        preview(reading(saved(tmp_path, listing)), 2)


def test_intercom_html_becomes_text():
    first = reading(*files("intercom")).all_messages()["text"][0]
    assert first == "I was billed twice & I can't see why.\nInvoice 88"


@pytest.mark.parametrize(
    ("desk", "session", "closed"),
    [("intercom", "215470000000102", 1741602730), ("chatwoot", "43", 1741615280)],
)
def test_a_reopened_chat_gives_its_first_close(desk, session, closed):
    assert (
        facts_of(*files(desk)).filter(session_id=session)["closed_at"].item().timestamp() == closed
    )


def test_a_full_chatwoot_page_is_incomplete_until_the_one_before_it_is_seen(tmp_path):
    message = documents("chatwoot")[0]["payload"][0]
    newest, earlier = (
        {"meta": {}, "payload": [message | {"id": n} for n in ids]} for ids in (range(10, 30), [1])
    )
    assert facts_of(saved(tmp_path, newest))["incomplete"].item()
    assert not facts_of(saved(tmp_path, newest, earlier))["incomplete"].item()
    assert not facts_of(saved(tmp_path, newest, {"meta": {}, "payload": []}))["incomplete"].item()
