import json
import re
from datetime import UTC, datetime, timedelta

import httpx
import numpy as np
import polars as pl
import pytest

from unheard.flows.followup import followup
from unheard.flows.forget import forget
from unheard.flows.ingest import ingest
from unheard.flows.nightly import nightly
from unheard.flows.run import run
from unheard.flows.train import train
from unheard.tracking.champion import appoint
from unheard.tracking.registry import Registry

SECRET = "zebracorn"


def files_holding(root, *needles):
    """Every file of a workspace is searched, as bytes and as what it decodes to."""
    found = []
    for file in (path for path in root.rglob("*") if path.is_file()):
        content = file.read_bytes()
        if content.startswith(b"PAR1"):
            content += pl.read_parquet(content).write_ndjson().encode()
        elif file.suffix == ".npz":
            content += str(
                [array.tolist() for array in np.load(file).values() if array.dtype.kind in "US"]
            ).encode()
        if any(needle.encode() in content for needle in needles):
            found.append(file.relative_to(root))
    return found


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


def test_retention_forgets_old_sessions_each_night(trained):
    days = (datetime.now(UTC) - datetime(2026, 1, 20, tzinfo=UTC)).days
    oldest = trained.sessions.sort("started_at")["session_id"][0]
    trained.configure(privacy={"retention_days": days})
    nightly()
    start = datetime.now(UTC) - timedelta(days)
    assert (trained.sessions["started_at"].min() - start).total_seconds() == pytest.approx(
        0, abs=86_400
    )
    assert files_holding(trained.root, oldest) == []
