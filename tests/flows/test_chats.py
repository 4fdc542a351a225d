"""`unheard show`, `unheard review` and the served pages."""

import json
import os
import re
import socket
import subprocess
import sys
import tarfile
from pathlib import Path
from shutil import copytree
from unittest.mock import patch

import httpx
import polars as pl
import pytest
from typer.testing import CliRunner

from feeding import Desk as Feeder
from feeding import at, chat
from support import Desk, files_holding
from unheard.chats.chat import read_chat
from unheard.cli import app
from unheard.errors import DamagedFileError, InputError
from unheard.flows.nightly import nightly
from unheard.servers.launch import address_of, listen, server
from unheard.store.pseudonyms import Pseudonyms
from unheard.store.schemas import SCORES, SUMMARIES
from unheard.store.snapshot import read_snapshot
from unheard.store.tables import store_lock, transaction
from unheard.workspace.layout import Workspace

ODD_IDS = ["../a/./b", "..", "two words & a #tag?x=1%41+", "日本語 🙂", '"><b>&amp;</b>']
MARKUP = "<script>document.title='run'</script><img src=x> " + "W" * 150
LINK = "https://desk.example/tickets/{id}"


def printed(workspace, *arguments):
    with patch.dict(os.environ):  # a command points its whole process at the workspace
        typed = [*arguments, "--workspace", str(workspace.root)]
        return CliRunner().invoke(app, typed, catch_exceptions=False).stdout


def as_json(workspace, *arguments):
    return json.loads(printed(workspace, *arguments, "--json"))


def file_times(root):
    return {file: file.stat().st_mtime_ns for file in root.rglob("*")}


@pytest.fixture(scope="module")
def desk(tmp_path_factory, first_run):
    """Its worst unrated chats have been filed again under odd ids, in a team with an odd name."""
    folder = tmp_path_factory.mktemp("chats")
    desk = Desk(copytree(first_run.root, folder / "workspace", symlinks=True))
    desk.configure(timezone="Asia/Tokyo", source={"link": LINK})
    worst = as_json(desk.workspace, "review")["chats"][0]["session_id"]
    said = read_chat(desk.workspace, worst).messages
    rows = [
        (session, it.sent_at.isoformat(), it.speaker, it.text if place else MARKUP, "<i>odd</i>")
        for session in ODD_IDS
        for place, it in enumerate(said)
    ]
    Feeder(folder).ingest(rows, header=["session_id", "timestamp", "speaker", "text", "team"])
    desk.unreported = read_chat(desk.workspace, ODD_IDS[0])
    with patch.dict(os.environ, UNHEARD_WORKSPACE=str(desk.root)):
        nightly()
    return desk


@pytest.fixture(scope="module")
def site(desk):
    listener = listen("127.0.0.1", 0)
    url = address_of(listener)
    with server("report", listener, {"UNHEARD_WORKSPACE": str(desk.root)}, desk.workspace.prefect):
        yield url


def test_a_chat_has_the_reports_score_and_marks_in_both_directions(desk):
    rated = desk.sessions.filter(status="rated").sort("p_dissatisfied")
    for row, direction in [(rated.row(0, named=True), "down"), (rated.row(-1, named=True), "up")]:
        shown = as_json(desk.workspace, "show", row["session_id"])
        assert (shown["score"], shown["rating"]) == (row["p_dissatisfied"], row["rating"])
        assert shown["link"] == LINK.format(id=row["session_id"])
        assert shown["attributes"]["team"] == row["team"]
        assert shown["started_at"].endswith("+09:00")
        assert len(shown["messages"]) == row["messages"]
        marked = [it for it in shown["messages"] if it["moved"]]
        assert direction in [it["moved"] for it in marked]
        assert all((it["score_without"] < shown["score"]) == (it["moved"] == "up") for it in marked)


def test_a_chat_that_came_after_the_night_gets_the_score_that_the_next_night_gives(desk):
    published = desk.sessions.filter(session_id=ODD_IDS[0])["p_dissatisfied"].item()
    assert desk.unreported.entry.score == pytest.approx(published, abs=1e-6)
    assert "in no report yet" in desk.unreported.note


def test_show_needs_no_lock_no_slow_library_and_writes_nothing(desk):
    script = "import sys, unheard.cli as c; c.app(standalone_mode=False); print(*sys.modules)"
    with store_lock(desk.workspace.store):
        before = file_times(desk.root)
        command = [sys.executable, "-c", script, *desk.command("show", ODD_IDS[2])[1:]]
        output = subprocess.check_output(command, text=True, timeout=120)
        assert file_times(desk.root) == before
    assert "raised the score" in output
    assert {"prefect", "mlflow", "torch", "sklearn"}.isdisjoint(output.splitlines()[-1].split())


def test_the_derived_columns_come_from_the_latest_report(trained):
    sessions = trained.sessions.with_columns(found_topic=pl.lit("late parcel"), waited_long=True)
    sessions.write_parquet(trained.latest / "sessions.parquet")
    listed = as_json(trained.workspace, "review", "--where", "found_topic=Late Parcel")["chats"]
    text = printed(trained.workspace, "show", listed[0]["session_id"])
    assert re.search(r"found_topic +late parcel\n(.*\n)*Signs .*long wait", text)


def test_a_damaged_model_costs_only_the_marks(trained):
    [arrays] = trained.workspace.mlflow.glob("**/arrays.npz")
    arrays.write_bytes(arrays.read_bytes()[:100])
    row = trained.sessions.filter(status="rated").row(0, named=True)
    shown = read_chat(trained.workspace, row["session_id"])
    assert (shown.entry.score, len(shown.messages)) == (row["p_dissatisfied"], row["messages"])
    assert "unheard repair" in shown.note


def test_before_any_night_the_champion_scores_a_chat(trained):
    row = trained.sessions.filter(status="rated").row(0, named=True)
    with transaction(trained.workspace.store) as store:
        store.write("scores", SCORES.to_frame())
    shown = read_chat(trained.workspace, row["session_id"])
    assert shown.entry.score == pytest.approx(row["p_dissatisfied"], abs=1e-6)


def test_a_teams_mlflow_that_is_down_costs_only_the_marks(trained):
    with socket.socket() as never_listening:
        never_listening.bind(("127.0.0.1", 0))
        trained.configure(servers={"mlflow_url": address_of(never_listening)})
        row = trained.sessions.filter(status="rated").row(0, named=True)
        shown = as_json(trained.workspace, "show", row["session_id"])
    assert shown["score"] == row["p_dissatisfied"]
    assert "MLflow did not give the model" in shown["note"]


def test_review_lists_the_worst_unrated_chats_of_a_team_and_period(desk):
    day = pl.col("started_at").dt.convert_time_zone("Asia/Tokyo").dt.strftime("%F")
    expected = desk.sessions.filter(
        day.is_between(pl.lit("2026-01-10"), pl.lit("2026-01-20")),
        pl.col("team").is_in(["Aspen", "Birch"]),
        pl.col("rating").is_null(),
        pl.col("p_dissatisfied") > pl.col("dissatisfied").filter(status="rated").mean(),
    ).sort("p_dissatisfied", descending=True)
    options = "--where team=aspen --where team=Birch --from 2026-01-10 --to 2026-01-20 --limit 5"
    listing = as_json(desk.workspace, "review", *options.split())
    assert listing["matching"] == expected.height > 5
    assert [it["session_id"] for it in listing["chats"]] == expected["session_id"][:5].to_list()


def test_without_filters_review_lists_what_the_report_does(desk):
    page = (desk.latest / "report.html").read_text("utf-8")
    plain = [it["session_id"] for it in as_json(desk.workspace, "review")["chats"]]
    plain = [session for session in plain if session not in ODD_IDS]
    assert plain
    assert all(f"<code><bdi>{session}</bdi></code>" in page for session in plain)


def test_an_id_is_taken_as_stored_as_published_or_bare(tmp_path):
    feeder = Feeder(tmp_path, f"sources: {{old: {{link: '{LINK}'}}, new: {{}}}}")
    feeder.ingest(chat("1") + chat("2") + chat("jo@example.com"), source="old")
    feeder.ingest(chat("2"), source="new")
    workspace = feeder.workspace
    assert read_chat(workspace, "1").entry.link == "https://desk.example/tickets/1"
    assert read_chat(workspace, "new:2").entry.source == "new"
    with pytest.raises(InputError, match=r"Several sources .*: new, old"):
        read_chat(workspace, "2")
    for unknown in ("3", "", "\udcff", "[private]"):
        with pytest.raises(InputError, match="No chat has this id"):
            read_chat(workspace, unknown)

    assert "example.com" not in repr(read_chat(workspace, "jo@example.com"))
    assert not (workspace.store / "pseudonym.key").exists()
    with transaction(workspace.store) as store:
        pseudonyms = Pseudonyms(store, workspace.settings)
    pseudonym = pseudonyms.applied(feeder.sessions)["session_id"][-1]
    for typed in (pseudonym, "old:jo@example.com"):
        entry = read_chat(workspace, typed).entry
        assert (entry.session_id, entry.link) == (pseudonym, None)


def test_without_a_model_or_report_a_reopened_chat_is_shown_whole_and_harmless(tmp_path):
    feeder = Feeder(tmp_path)
    late = "Back\x1b[2J\x9b\x07 again\u202e\nAgent\njo@example.com"
    feeder.ingest([*chat("a"), ("a", at(90_000), "customer", late)])
    feeder.rate(("a", 2, at(60)), ("b", 5, at(60)), columns=("rating", "first_closed_at"))
    text = printed(feeder.workspace, "show", "a")
    assert re.search(r"Rating +2 of 5\nNote +There is no model", text)
    assert text.split("line 3\n")[1].splitlines() == [
        *("", "-- The chat was closed here. What follows counts in no score. --"),
        *("", "-- 2 Mar 2026 --"),
        *("", "01:00:00  Customer"),
        *(r"    Back\x1b[2J\x9b\x07 again\u202e", "    Agent", "    [email]"),
    ]
    assert as_json(feeder.workspace, "show", "b")["messages"] == []
    with pytest.raises(InputError, match="no report"):
        printed(feeder.workspace, "review")


def test_a_read_begins_again_if_a_commit_deletes_its_files_and_names_real_damage(tmp_path):
    feeder, attempts = Feeder(tmp_path), []
    feeder.ingest(chat("a"))

    def count_sessions(store):
        attempts.append(store)
        if len(attempts) == 1:
            feeder.ingest(chat("b"))
        return store.read("sessions", SUMMARIES).height

    assert (read_snapshot(feeder.workspace.store, count_sessions), len(attempts)) == (2, 2)
    next(feeder.workspace.store.glob("sessions/*.parquet")).unlink()
    with pytest.raises(DamagedFileError):
        read_snapshot(feeder.workspace.store, count_sessions)


def test_a_workspace_in_format_1_is_shown_masked_and_stays_as_it_is(tmp_path):
    with tarfile.open(Path(__file__).with_name("workspace-format-1-personal.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    workspace = Workspace.at(tmp_path / "workspace")
    details, before = ["4111,", "5500 0000", "447700900123", "Ilka"], file_times(tmp_path)
    messages = pl.read_parquet([*workspace.store.glob("messages/*/*.parquet")])
    stored = pl.read_parquet(workspace.reports / "latest/sessions.parquet")
    telling = messages.filter(pl.col("text").str.contains_any(details[:3]))["session_id"]
    assert len(telling)
    shown = [printed(workspace, "show", it) for it in {*telling[:8], *stored["session_id"][:8]}]
    shown.append(printed(workspace, "review", "--json", "--from", "2000-01-01", "--limit", "999"))
    assert [it for it in [*details, "@mail.example"] if it in "".join(shown)] == []
    assert file_times(tmp_path) == before


@pytest.fixture
def page(browser):
    """It must ask for pages alone, and break no rule of theirs."""
    page, events = browser.new_page(viewport={"width": 360, "height": 740}), []
    page.on("request", lambda it: it.resource_type == "document" or events.append(it))
    page.on("console", events.append)
    yield page
    page.close()
    assert not events


def test_every_odd_id_in_the_report_leads_to_its_chat_where_text_stays_text(site, page):
    for session in ODD_IDS:
        page.goto(site)
        page.locator("details").evaluate_all("folds => folds.forEach(fold => fold.open = true)")
        page.locator("#review").get_by_role("link", name=session, exact=True).click()
        assert page.locator("h1 bdi").text_content() == session
    assert page.locator(".messages p").first.text_content() == MARKUP
    assert page.locator("script, img, i").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.get_by_role("link", name="help desk").get_attribute("href") == (
        "https://desk.example/tickets/%22%3E%3Cb%3E%26amp%3B%3C%2Fb%3E"
    )


def test_the_form_filters_the_list_and_keeps_its_choices(site, page):
    page.goto(site)
    page.get_by_role("link", name="Find chats to read").click()
    page.get_by_label("Team").select_option(label="<i>odd</i>")
    page.get_by_label("From").fill("2026-01-01")
    with page.expect_navigation():
        page.get_by_role("button", name="Filter").click()
    assert sorted(page.locator(".listed code").all_text_contents()) == sorted(ODD_IDS)
    assert page.get_by_label("Team").input_value() == "team=<i>odd</i>"
    assert page.get_by_label("From").input_value() == "2026-01-01"
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("where=colour=<b>", "have no <code>colour</code>"),
        ("where=team=<b>", "No chat has team=&lt;b&gt;"),
        ("from=yesterday", "YYYY-MM-DD"),
        ("from=2026-02-02&to=2026-02-01", "after its end"),
        ("limit=1001", "from 1 to 1,000"),
    ],
)
def test_a_faulty_filter_is_explained_beside_the_form(site, query, cause):
    answer = httpx.get(f"{site}/review?{query}", timeout=60)
    assert (answer.status_code, cause in answer.text, "<select" in answer.text) == (400, True, True)


def test_a_fault_is_logged_without_the_librarys_words(desk, site):
    table, sessions = desk.latest / "sessions.parquet", desk.sessions
    sessions.with_columns(started_at=pl.lit("zebracorn")).write_parquet(table)
    answer = httpx.get(f"{site}/review", timeout=60)
    sessions.write_parquet(table)
    assert answer.status_code == 500
    assert "in review_candidates" in (desk.workspace.prefect / "server.log").read_text()
    assert (desk.workspace.prefect / "server.log").read_text().endswith("\nTypeError\n")
    assert files_holding(desk.workspace.prefect, "zebracorn", "datetime.timedelta") == []
