import csv
import io
from datetime import UTC, datetime, timedelta
from itertools import count

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unheard.errors import InputError
from unheard.identity import digests
from unheard.ingestion import staging
from unheard.ingestion.arrivals import dropped_exports, find_exports
from unheard.ingestion.exports import Reading
from unheard.ingestion.ingest import ingest
from unheard.schema import Status
from unheard.store.forgetting import forget, tombstones
from unheard.store.sessions import session_table
from unheard.store.tables import transaction
from unheard.store.transcripts import messages_of
from unheard.workspace.layout import Workspace

START = datetime(2026, 3, 1, tzinfo=UTC)
CHAT_HEADER = ["session_id", "timestamp", "speaker", "text"]


def at(seconds):
    return (START + timedelta(seconds=seconds)).isoformat()


def chat(session, start=0, length=4):
    return [
        (session, at(start + n), ["customer", "agent"][n % 2], f"line {n}") for n in range(length)
    ]


def untimed(session, *texts):
    return [(session, "", "customer", text) for text in texts]


class Desk:
    """A workspace, fed through real files."""

    def __init__(self, folder, config=""):
        self.folder, self._numbers = folder, count()
        (folder / "settings.yaml").write_text(config)
        self.workspace = Workspace.at(folder / "workspace", folder / "settings.yaml").create()

    def file(self, header, rows):
        text = io.StringIO()
        csv.writer(text).writerows([header, *rows])
        path = self.folder / f"{next(self._numbers)}.csv"
        path.write_text(text.getvalue())
        return path

    def ingest(self, *chats, ratings=(), header=CHAT_HEADER, source=None):
        files = [self.file(header, rows) for rows in chats]
        rated = [self.file(ratings[0], ratings[1:])] if ratings else []
        self.reading = Reading(find_exports(files, rated, source, self.workspace))
        with transaction(self.workspace.store) as store:
            tally = ingest(store, self.reading)
            self.reading.refuse_if_faulty(self.workspace.settings.ingest.max_set_aside)
        return tally

    def rate(self, *rows, columns=("rating",)):
        return self.ingest(ratings=[("session_id", *columns), *rows])

    def forget(self, kind, name):
        with transaction(self.workspace.store) as store:
            return forget(store, tombstones(kind, digests(pl.Series([name]))))

    @property
    def sessions(self):
        with transaction(self.workspace.store) as store:
            return session_table(store, self.workspace.settings)

    @property
    def messages(self):
        sessions = self.sessions.drop_nulls("shard")
        with transaction(self.workspace.store) as store:
            return messages_of(store.shard_files(), sessions)

    @property
    def versions(self):
        with transaction(self.workspace.store) as store:
            return store.data_versions

    def __getitem__(self, column):
        return self.sessions[column].to_list()


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


@pytest.fixture(autouse=True, scope="module")
def _small_shards():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(staging, "SHARD_SESSIONS", 2)
        yield


def test_a_rerun_changes_nothing_and_two_real_oks_stay_two(desk):
    rows = [("a", at(0), "customer", "ok"), ("a", at(0), "customer", "ok"), *chat("b")]
    ratings = [("session_id", "rating"), ("a", 5)]
    desk.ingest(rows, ratings=ratings)
    versions = desk.versions
    tally = desk.ingest(rows, rows, ratings=ratings)
    assert desk.versions == versions
    assert (tally.messages_read, tally.messages_new, tally.messages_merged) == (12, 0, 12)
    assert desk["messages"] == [2, 4]


@settings(max_examples=12)
@given(st.data())
def test_any_split_order_or_repetition_gives_the_same_tables(tmp_path_factory, data):
    said = st.tuples(st.sampled_from(["customer", "agent"]), st.sampled_from(["ok", "no"]))
    moments = data.draw(
        st.dictionaries(
            st.tuples(st.sampled_from("abcde"), st.integers(0, 5)),
            st.lists(said, min_size=1, max_size=3),
            min_size=2,
            max_size=10,
        )
    )
    # Messages with tied times travel together.
    blocks = [[(s, at(t), *one) for one in lines] for (s, t), lines in sorted(moments.items())]
    some = data.draw(
        st.lists(st.sets(st.integers(0, len(blocks) - 1), min_size=1), min_size=1, max_size=3)
    )
    rest = set(range(len(blocks))).difference(*some)
    parts = data.draw(st.permutations([part for part in [*some, rest, some[0]] if part]))
    files = [
        [row for n in data.draw(st.permutations(sorted(part))) for row in blocks[n]]
        for part in parts
    ]

    whole, pieces = (Desk(tmp_path_factory.mktemp("desk")) for _ in range(2))
    whole.ingest([row for block in blocks for row in block])
    pieces.ingest(*files[:2])
    for rows in files[2:]:
        pieces.ingest(rows)
    assert pieces.messages.equals(whole.messages)
    assert pieces.sessions.drop("shard", "revision").equals(
        whole.sessions.drop("shard", "revision")
    )


def test_a_message_with_an_id_takes_its_latest_wording_and_matches_a_copy_without(desk):
    header = [*CHAT_HEADER, "message_id"]
    desk.ingest(
        [("a", at(0), "agent", "helo", "m1"), ("a", at(0), "agent", "ok", "m2")], header=header
    )
    desk.ingest([("a", at(0), "agent", "hello", "m1")], header=header)
    desk.ingest([("a", at(0), "agent", "ok")])
    assert desk.messages.select("message_id", "text").rows() == [("m1", "hello"), ("m2", "ok")]


def test_a_snapshot_that_extends_the_stored_one_replaces_it(desk):
    desk.ingest(untimed("a", "hi", "ok"))
    desk.ingest(untimed("a", "hi", "ok", "ok"), untimed("a", "hi"))
    assert desk.messages["text"].to_list() == ["hi", "ok", "ok"]


def test_a_conflicting_snapshot_is_set_aside(desk):
    desk.ingest(untimed("a", "hi", "ok"))
    tally = desk.ingest(untimed("a", "hi", "no", "bye") + untimed("b", *map(str, range(90))))
    assert desk.messages.filter(session_id="a")["text"].to_list() == ["hi", "ok"]
    assert desk.reading.set_aside.select("session_id", "rows").rows() == [("a", 3)]
    assert (tally.messages_new, tally.messages_merged, tally.messages_set_aside) == (90, 0, 3)


def test_too_many_faulty_rows_fail_the_run_and_store_nothing(desk):
    desk.ingest(untimed("a", "hi", "ok"))
    before = desk.messages
    with pytest.raises(InputError, match=r"3 of 4 rows cannot be used.*max_set_aside"):
        desk.ingest(untimed("a", "hi", "no", "bye") + untimed("b", "new"))
    assert desk.messages.equals(before)
    assert desk["session_id"] == ["a"]


def test_a_rating_may_come_first_change_and_be_withdrawn_but_a_blank_erases_nothing(desk):
    desk.rate(("a", 1, "billing"), columns=("rating", "team"))
    assert desk["status"] == [Status.INCOMPLETE]
    desk.ingest(chat("a"))
    desk.rate(("a", ""))
    assert (desk["rating"], desk["status"], desk["team"]) == ([1], [Status.RATED], ["billing"])
    desk.rate(("a", 5))
    assert (desk["rating"], desk["dissatisfied"]) == ([5], [False])
    desk.rate(("a", "withdrawn"))
    assert desk["rating"] == [None]


def test_the_newest_rating_wins_by_its_own_time(desk):
    columns = ("rating", "rated_at")
    desk.rate(("a", 5, at(200)), columns=columns)
    desk.rate(("a", "", at(900)), ("a", 1, at(100)), columns=columns)
    assert desk["rating"] == [5]
    desk.rate(("a", 2, at(300)), columns=columns)
    assert desk["rating"] == [2]


def test_every_session_has_one_place_in_the_funnel(desk):
    late = 3 * 86_400
    desk.ingest(chat("a", length=3) + chat("b") + chat("c") + chat("d") + chat("e", late))
    desk.rate(("a", 5, ""), ("b", 5, ""), ("c", "", "no"), columns=("rating", "offered"))
    assert desk["status"] == ["too_short", "rated", "never_asked", "unanswered", "pending"]


def test_a_date_in_the_far_future_does_not_close_everyones_rating_window(desk, monkeypatch):
    monkeypatch.setattr(staging, "SHARD_SESSIONS", 500)
    desk.ingest([row for n in range(120) for row in chat(f"s{n}")] + chat("typo", 2 * 10**9))
    assert set(desk["status"]) == {"pending"}


def test_a_reopened_chat_is_cut_at_its_first_close_however_late_that_is_known(desk):
    desk.ingest(chat("a", length=8))
    revision = desk["revision"]
    desk.rate(("a", "", at(4)), columns=("rating", "first_closed_at"))
    assert (desk["messages"], desk.messages.height) == ([5], 5)
    assert desk["revision"] != revision


def test_named_sources_keep_their_ids_apart(tmp_path):
    desk = Desk(tmp_path, "sources: {old: {}, new: {}}")
    desk.ingest(chat("1"), source="old")
    desk.ingest(chat("1", 50), ratings=[("session_id", "rating"), ("1", 5)], source="new")
    rows = desk.sessions.select("session_id", "source", "rating").rows()
    assert rows == [("new:1", "new", 5), ("old:1", "old", None)]


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("mail a.b+c@example.co.uk!", "mail [email]!"),
        ("call +1 (555) 010-9999 or 555.010.9999", "call [phone] or [phone]"),
        ("電話は090-1234-5678です", "電話は[phone]です"),
        ("card 4111 1111 1111 1111, 4111-1111-1111-1111", "card [card], [card]"),
        ("2 items for 19.99 at 10:30", "2 items for 19.99 at 10:30"),
    ],
)
def test_contact_details_are_masked_before_they_are_stored(desk, text, stored):
    desk.ingest([("a", at(0), "customer", text)])
    assert desk.messages["text"].to_list() == [stored]


def test_only_a_drop_folders_new_files_are_read(desk, tmp_path):
    (drop := tmp_path / "drop").mkdir()
    ledger = {}

    def new():
        return [e.path.name for e in dropped_exports(drop, desk.workspace.settings, ledger)]

    assert new() == []
    desk.file(CHAT_HEADER, chat("a")).rename(drop / "monday.csv")
    assert new() == ["monday.csv"]
    (drop / "monday.csv").touch()
    assert new() == []
    desk.file(CHAT_HEADER, chat("b")).rename(drop / "monday.csv")
    assert new() == ["monday.csv"]


def test_a_forgotten_customer_stays_out_of_later_imports(desk):
    ratings = [("session_id", "rating", "customer_id"), ("a", 1, "x"), ("b", 5, "y")]
    desk.ingest(chat("a") + chat("b"), ratings=ratings)
    assert desk.forget("customer_id", "x")["messages"] == 4
    desk.ingest(chat("a"))
    desk.ingest(chat("a") + chat("c"), ratings=[*ratings, ("c", 1, "x")])
    assert desk["session_id"] == ["b"]
    assert desk.messages["session_id"].unique().to_list() == ["b"]


def test_a_writer_that_stops_before_the_manifest_leaves_no_trace(desk):
    desk.ingest(chat("a"))
    before = desk.messages

    def half_a_transaction():
        with transaction(desk.workspace.store) as store:
            store.write("messages", before.head(1).with_columns(position=pl.lit(0, pl.Int32)), 0)
            store.write("labels", pl.DataFrame({"session_id": ["a"]}))
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        half_a_transaction()
    assert desk.messages.equals(before)
    assert "labels" not in desk.versions
