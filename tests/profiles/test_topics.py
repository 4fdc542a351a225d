import codecs
from itertools import count

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score, homogeneity_score

from feeding import CHAT_HEADER, Desk, at
from support import files_holding
from unheard.maintenance.repair import repair
from unheard.profiles import upkeep
from unheard.simulation import simulate
from unheard.store.forgetting import delete_sessions
from unheard.store.tables import transaction

SUBJECTS = {
    "parcel": ["my parcel has not arrived", "the parcel is late", "who can track my parcel"],
    "refund": ["I want a refund", "my refund is missing", "when is the refund paid"],
    "password": ["I forgot my password", "the password reset fails", "my password is rejected"],
}
OUTAGE = {"outage": ["the checkout crashes", "your checkout is down, and my parcel is not ordered"]}
GREETINGS = ["hello", "good morning", "hey there", "Hi Sarah", "hi sarah,", "my name is Tomas"]
MOODS = ["this is so frustrating", "you are useless", "thanks a lot", "what a dreary runaround"]
NO_NAME = "hello|morning|hey|sarah|tomas|frustrating|useless|thanks|dreary|runaround|\\d|\\["
NUMBERS = count()


def chats(number, subjects=SUBJECTS, day=0, greetings=GREETINGS, moods=MOODS):
    """Each id begins with the chat's subject."""
    rng, rows = np.random.default_rng(day), []
    for second in range(number):
        subject = rng.choice(list(subjects))
        session, when = f"{subject}-{next(NUMBERS)}", at(day * 86_400 + second)
        lines = [rng.choice(it) for it in (greetings, subjects[subject], moods)]
        rows += [(session, when, "customer", line) for line in lines]
        rows += [(session, when, "agent", "One moment.")]
    return rows


def subjects_of(table):
    return table["session_id"].str.split("-").list.first()


def topics_by_subject(table):
    pairs = table.select(subjects_of(table), "found_topic").unique()
    assert pairs["session_id"].is_unique().all(), pairs
    return dict(pairs.rows())


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


@pytest.fixture
def settled(desk):
    desk.ingest(chats(600))
    desk.profiled()
    return desk


def test_subjects_form_and_name_topics_and_greetings_moods_and_names_do_not(settled):
    assert topics_by_subject(settled.profiled()) == {subject: subject for subject in SUBJECTS}
    assert settled.read_for_profiles == 0
    assert files_holding(settled.workspace.store / "topics", "sarah", "toma", "dreari") == []


def test_position_and_spread_do_for_a_language_without_word_lists(desk):
    desk.ingest([(*row[:3], codecs.encode(row[3], "rot13")) for row in chats(900)])
    table = desk.profiled()
    assert homogeneity_score(subjects_of(table), table["found_topic"].fill_null("")) > 0.95
    for name in table["found_topic"].unique():
        assert not pl.Series([codecs.encode(name, "rot13").lower()]).str.contains(NO_NAME).item()


@pytest.mark.parametrize(
    ("subjects", "greetings", "moods"),
    [
        (
            {"Paket": ["mein Paket ist nicht da", "wo bleibt das Paket"]}
            | {"Rechnung": ["die Rechnung ist falsch", "ich brauche eine Rechnung"]},
            ["Guten Tag", "Hallo Frau Krüger"],
            ["das ist eine Frechheit", "vielen Dank"],
        ),
        (
            {"快递": ["我的快递没到", "快递在哪里", "查一下快递"]}
            | {"退款": ["我要退款", "退款多久", "申请退款"]},
            ["你好", "在吗"],
            ["谢谢", "太失望了"],
        ),
    ],
)
def test_german_nouns_and_chinese_words_name_topics(desk, subjects, greetings, moods):
    desk.ingest(chats(400, subjects, greetings=greetings, moods=moods))
    table = desk.profiled()
    assert table["found_topic"].str.contains(subjects_of(table)).fill_null(False).all()
    assert not table["found_topic"].str.contains("Tag|Krüger|Frechheit|你好|在吗|谢|失望").any()


def test_a_new_subject_becomes_a_topic_overnight_and_takes_its_earlier_chats(settled):
    settled.ingest(chats(5, OUTAGE, day=1), chats(100, day=2))
    before = settled.profiled()
    assert settled.read_for_profiles == 105
    assert set(before["found_topic"].drop_nulls()) == set(SUBJECTS)

    settled.ingest(chats(30, OUTAGE, day=3), chats(100, day=3))
    topics = topics_by_subject(settled.profiled())
    assert "checkout" in topics.pop("outage")
    assert topics == {subject: subject for subject in SUBJECTS}


def test_one_customer_makes_no_topic(settled):
    rows = [(*row, "tester") for row in chats(60, OUTAGE, day=1)]
    settled.ingest(rows, header=[*CHAT_HEADER, "customer_id"])
    assert set(settled.profiled()["found_topic"].drop_nulls()) == set(SUBJECTS)
    assert files_holding(settled.workspace.store / "topics", "checkout") == []


def test_a_desk_outgrows_its_first_topics_and_keeps_the_names_that_still_hold(desk):
    def grown(first, more):
        made = simulate(desk.folder / str(first), sessions=more, first_id=first, seed=first)
        desk.read(made.messages_path, ratings=[made.ratings_path])
        return desk.profiled()

    assert grown(0, 150)["found_topic"].is_null().all()
    before, table = grown(150, 150), grown(300, 3_000)
    assert adjusted_rand_score(table["topic"], table["found_topic"].fill_null("")) > 0.75
    assert set(before["found_topic"].drop_nulls()) & set(table["found_topic"])


def test_topics_are_found_afresh_when_most_chats_turn_out_to_read_otherwise(desk):
    def ingest(rows):
        desk.ingest([(*row, n) for n, row in enumerate(rows)], header=[*CHAT_HEADER, "message_id"])

    wrong, right = chats(300, {"a": ["send the form"], "b": ["open the settings"]}), chats(300)
    ingest(wrong)
    assert set(desk.profiled()["found_topic"]) == {"send the form", "open the settings"}
    ingest([(*old[:3], new[3]) for old, new in zip(wrong, right, strict=True)])
    assert set(desk.profiled()["found_topic"]) == set(SUBJECTS)


@pytest.mark.parametrize("said", ["", "hello", "?!", "my parcel is late", "[email]"])
@pytest.mark.parametrize("speaker", ["customer", "agent"])
def test_chats_that_do_not_differ_have_no_topics(desk, speaker, said):
    desk.ingest(
        [(n, "", who, text) for n in range(210) for who, text in [(speaker, said), ("bot", "Hi")]]
    )
    assert desk.profiled()["found_topic"].is_null().all()


def test_erasure_takes_the_rows_and_the_words_of_a_topic_with_few_customers_left(settled):
    ids = settled.sessions["session_id"]
    gone = ids.filter(ids.str.starts_with("refund"))[5:]
    with transaction(settled.workspace.store) as store:
        assert delete_sessions(store, gone)["profiles"] == len(gone)
    for table in ("topics", "profiles"):
        assert files_holding(settled.workspace.store / table, "refund") == []
    expected = {"parcel": "parcel", "password": "password", "refund": None}
    assert topics_by_subject(settled.profiled()) == expected


@pytest.mark.parametrize("table", ["topics", "profiles"])
def test_a_damaged_table_is_derived_again(settled, table):
    before, versions = settled.profiled().drop("revision"), settled.versions
    assert not {"topics", "profiles"} & set(versions)
    next((settled.workspace.store / table).glob("part-*")).write_bytes(b"torn")
    assert "Gave up" in next(repair(settled.workspace))
    assert settled.profiled().drop("revision").equals(before)


def test_a_crash_leaves_topics_and_profiles_that_belong_together(settled, monkeypatch):
    settled.ingest(chats(30, OUTAGE, day=1))
    with monkeypatch.context() as patch:
        patch.delattr(upkeep, "read_signs")  # by now the new topic has been written
        with pytest.raises(NameError):
            settled.profiled()
    assert "checkout" in topics_by_subject(settled.profiled())["outage"]
