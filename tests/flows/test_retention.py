import shutil
from datetime import UTC, datetime

import pytest

from support import files_holding
from unheard.errors import InputError
from unheard.flows.ingest import ingest
from unheard.flows.nightly import nightly
from unheard.flows.train import train
from unheard.tracking.champion import appoint
from unheard.tracking.registry import Registry


def keeping_from(january):
    return {"retention_days": (datetime.now(UTC) - datetime(2026, 1, january, tzinfo=UTC)).days}


def test_old_sessions_go_and_stay_out_while_they_are_too_old(trained, exports):
    oldest = trained.sessions.sort("started_at")["session_id"][0]
    trained.configure(privacy=keeping_from(20))
    nightly()
    kept = trained.sessions
    assert kept["started_at"].min().day in (19, 20, 21)
    assert files_holding(trained.root, oldest) == []

    ingest(ratings=[exports.ratings_path])  # undated, so only the record tells how old they are
    assert ingest([exports.messages_path])["messages_new"] == 0
    assert "No new data" in nightly()["notes"][0]
    assert trained.sessions.equals(kept)


def test_a_mistyped_setting_is_mended_by_the_next_night(trained, first_run, exports, tmp_path):
    (drop := tmp_path / "drop").mkdir()
    for file in (exports.messages_path, exports.ratings_path):
        shutil.copy(file, drop)
    folder = {"drop_folder": str(drop)}
    trained.configure(ingest=folder)
    nightly()
    newest = trained.sessions.filter(status="rated", rating=5).sort("started_at")["session_id"][-1]
    (correction := tmp_path / "correction.csv").write_text(f"session_id,rating\n{newest},4\n")
    ingest(ratings=[correction])

    trained.configure(ingest=folder, privacy=keeping_from(30))
    assert nightly()["funnel"]["all"] < 0.6 * exports.sessions
    trained.configure(ingest=folder, privacy={"retention_days": 3650})
    nightly()
    assert trained.sessions.drop("rating").equals(first_run.sessions.drop("rating"))
    assert trained.sessions.filter(session_id=newest)["rating"].item() == 4
    assert ingest()["files"] == 0


def test_expiry_ends_neither_a_pin_nor_the_contest(trained):
    registry = Registry(trained.workspace)
    trained.configure(privacy=keeping_from(10))
    nightly()
    trained.search({"grids": [{"model": "ngram", "ngrams": 1}]})
    assert train()["champion"] == 1
    appoint(trained.workspace, registry, 2, remember=True)
    trained.configure(privacy=keeping_from(15))
    nightly()
    trained.search({"grids": [{"model": "role_linear"}]})
    assert train()["champion"] == 2


def test_expiry_runs_even_if_the_ingest_fails(trained, tmp_path):
    oldest = trained.sessions.sort("started_at")["session_id"][0]
    trained.configure(privacy=keeping_from(20))
    (file := tmp_path / "notes.txt").write_text("no export")
    with pytest.raises(InputError):
        ingest([file])
    assert files_holding(trained.root, oldest) == []


def test_only_the_newest_reports_keep_their_sessions(trained):
    trained.configure(report={"keep_sessions": 2})
    newest = [nightly()["run_id"] for _ in range(3)][1:]
    reports = trained.workspace.reports
    assert sorted(file.parent.name for file in reports.glob("2*/sessions.parquet")) == newest
    assert len(list(reports.glob("2*/trend.csv"))) == len(list(reports.glob("2*/report.html"))) == 4
