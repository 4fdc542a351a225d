import json
import re
from pathlib import Path

import httpx
import polars as pl
import pytest
import xlsxwriter

from support import files_holding
from unheard.flows.followup import followup
from unheard.flows.forget import forget
from unheard.flows.ingest import ingest
from unheard.flows.nightly import nightly
from unheard.flows.run import run
from unheard.flows.train import train
from unheard.tracking.champion import appoint
from unheard.tracking.registry import Registry

SECRET = "zebracorn"


def test_forgetting_leaves_no_text_or_id_in_any_file(trained, exports, tmp_path):
    invited = followup(50)["invitations"][0]
    page = (trained.latest / "report.html").read_text()
    unrated = trained.sessions.filter(status="unanswered")["session_id"]
    listed = next(session for session in unrated if session in page)
    rated = trained.sessions.filter(status="rated").row(0, named=True)
    extra = tmp_path / "extra.csv"
    extra.write_text(
        "session_id,timestamp,speaker,text\n"
        f"{rated['session_id']},{rated['started_at'].isoformat()},customer,my {SECRET} broke\n"
        f"{rated['session_id']},{rated['started_at'].isoformat()},system,joined\n"
    )
    ingest([extra])
    assert train()["champion"] == 2
    nightly()
    appoint(trained.workspace, Registry(trained.workspace), 2, remember=True)
    assert {path.parts[0] for path in files_holding(trained.root, SECRET)} == {"store"}
    gone = [SECRET, rated["session_id"], listed, invited["session"], invited["customer"]]
    assert {path.parts[0] for path in files_holding(trained.root, *gone)} == {
        "store",
        "features",
        "reports",
        "followup",
        "set_aside",
    }

    # Through the command, so that the workspace's own Prefect database is searched as well.
    sessions = ["--session", rated["session_id"], "--session", listed]
    receipt = json.loads(
        trained.cli("forget", *sessions, "--customer", invited["customer"], "--json").stdout
    )
    assert receipt["sessions"] >= 3
    assert receipt["draws"] >= 2
    assert files_holding(trained.root, *gone) == []

    summary = run([exports.messages_path, extra], [exports.ratings_path])
    assert summary["funnel"]["all"] == exports.sessions - receipt["sessions"]
    assert files_holding(trained.root, *gone) == []

    trained.search({"grids": [{"model": "ngram", "ngrams": 1}]})
    assert train()["champion"] == 3


def test_an_id_typed_into_prefect_does_not_stay_in_the_runs_parameters(trained, prefect_url):
    session = trained.sessions["session_id"][0]
    state = forget([session], return_state=True)
    assert state.result()["sessions"] == 1
    parameters = httpx.get(f"{prefect_url}/flow_runs/{state.state_details.flow_run_id}").json()[
        "parameters"
    ]
    assert re.fullmatch("hashed:[0-9a-f]+", parameters["sessions"][0])


def test_a_file_named_after_its_chat_leaves_no_trace_of_the_id(empty, tmp_path):
    """Through the command, so that the workspace's own Prefect has the runs."""
    (drop := tmp_path / "drop").mkdir()
    empty.configure(ingest={"drop_folder": str(drop)})
    gone, kept = "2503.77.zebracorn", "2503.77.unicorn"
    for session in (gone, kept):
        rows = f"session_id,speaker,text\n{session},customer,hi\n{session},system,joined\n"
        (drop / f"chat_{session}.csv").write_text(rows)
    (drop / f"{gone}.json").write_text('{"cut": "sho')
    empty.cli("ingest", drop / f"chat_{gone}.csv")
    empty.cli("nightly", status=2)
    holders = {path.parts[0] for path in files_holding(empty.root, gone)}
    assert holders == {"store", "prefect", "reports", "set_aside"}

    empty.cli("forget", "--session", gone)
    assert files_holding(empty.root, gone) == []
    assert "prefect" in {path.parts[0] for path in files_holding(empty.root, kept)}
    empty.cli("ingest", drop / f"chat_{gone}.csv")
    assert "[forgotten].json" in empty.cli("nightly", status=2).stderr
    assert files_holding(empty.root, gone) == []


def test_faulty_and_missing_files_do_not_stop_an_erasure(trained):
    sheet, folder = Path(followup(20)["file"]), trained.workspace.followup
    header, first, second, third, *rest = sheet.read_text().splitlines()
    gone = [row.split(",")[1] for row in (first, second)]
    kept = [header, f"{third},asked twice, like {gone[0]}", *rest]
    sheet.write_text("\r\n".join([header, f"{first},call, later", f",{second}", *kept[1:], ""]))
    (folder / "empty.csv").touch()
    (folder / "old").mkdir()
    (folder / "old/.copy.csv~").write_text(sheet.read_text().replace(",", ";"), encoding="utf-16")
    (trained.latest / "report.html").unlink()

    assert forget(gone)["not_cleaned"] == []
    assert files_holding(trained.root, *gone) == []
    assert sheet.read_text().splitlines() == [row.replace(gone[0], "[forgotten]") for row in kept]
    assert len((folder / "old/.copy.csv~").read_text().splitlines()) == len(kept)
    nightly()


@pytest.mark.usefixtures("shared_prefect")
def test_a_file_that_cannot_be_cleaned_is_named_and_the_nights_go_on(trained):
    gone, other = (row["session"] for row in followup(2)["invitations"])
    for name, session in [("holds.xlsx", gone), ("harmless.xlsx", other)]:
        with xlsxwriter.Workbook(trained.workspace.followup / name) as book:
            book.add_worksheet().write_column(0, 0, ["session", session])
    workbook = trained.workspace.followup / "holds.xlsx"

    for sessions in (1, 0):
        receipt = json.loads(trained.cli("forget", "--session", gone, "--json", status=2).stdout)
        assert (receipt["sessions"], receipt["not_cleaned"]) == (sessions, [str(workbook)])
        assert files_holding(trained.root, gone) == []
        nightly()
    workbook.unlink()
    assert forget([gone])["not_cleaned"] == []


def test_a_number_takes_only_its_own_row_out_of_a_sheet(empty, tmp_path):
    rows = "".join(f"{session},customer,hi\n" for session in ("5", "6", "007", "10234"))
    (chats := tmp_path / "chats.csv").write_text(f"session_id,speaker,text\n{rows}")
    ingest([chats])
    sheet, barred = (empty.workspace.followup / name for name in ("mine.csv", "barred.csv"))
    sheet.write_text("session,customer,rating\n5,1,1\n6,10234,5\n7,2,2\n10234,3,1\n")
    barred.write_text("id\n5\n")
    empty.configure(followup={"do_not_contact": str(barred)})
    forget(["5", "007", "10234"])
    assert sheet.read_text() == "session,customer,rating\n6,10234,5\n"
    assert barred.read_text() == "id\n5\n"


def test_an_address_as_customer_id_is_never_published_and_still_matches(empty, exports, tmp_path):
    ratings = pl.read_csv(exports.ratings_path).with_columns(
        pl.col("customer_id").str.to_lowercase() + "@mail.example",
        topic=pl.col("topic") + " 4111,1111,1111,1111",
    )
    ratings.write_csv(file := tmp_path / "ratings.csv")
    run([exports.messages_path], [file])
    barred, gone, by_pseudonym = (
        row["customer"] for row in followup(3, dry_run=True)["invitations"]
    )
    (barred_file := tmp_path / "barred.txt").write_text(barred.upper())
    empty.configure(followup={"do_not_contact": str(barred_file), "max_age_days": None})
    invited = {row["customer"] for row in followup(5000)["invitations"]}
    assert (barred in invited, gone in invited) == (False, True)
    assert {path.parts[0] for path in files_holding(empty.root, "@mail.example")} == {
        "store",
        "followup",
    }
    assert files_holding(empty.root, "4111,1111") == []
    assert empty.sessions["customer_id"].n_unique() == ratings["customer_id"].n_unique()

    session = ratings.filter(customer_id=by_pseudonym)["session_id"][0]
    forget(customers=[gone, empty.sessions.filter(session_id=session)["customer_id"].item()])
    ingest([exports.messages_path], [file])
    assert files_holding(empty.root, gone, by_pseudonym) == []


def test_a_redaction_takes_the_chats_tokens_out_of_the_feature_cache(trained, exports, tmp_path):
    rated = trained.sessions.filter(status="rated")["session_id"][0]
    message = pl.read_csv(exports.messages_path).filter(session_id=rated).head(1)
    message.with_columns(text=pl.lit("[redacted]")).write_csv(file := tmp_path / "redacted.csv")
    assert list(trained.workspace.features.iterdir())
    assert ingest([file])["messages_new"] == 0
    assert list(trained.workspace.features.iterdir()) == []
