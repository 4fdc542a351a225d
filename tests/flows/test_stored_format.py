"""A synthetic workspace in format 1, with a model of each family. Every release must open it."""

import json
import tarfile
from pathlib import Path

import polars as pl
import pytest

from unheard.flows.ingest import ingest
from unheard.flows.nightly import nightly
from unheard.simulation import simulate
from unheard.tracking.champion import appoint
from unheard.tracking.registry import Registry


@pytest.fixture
def old(tmp_path, open_desk):
    with tarfile.open(Path(__file__).with_name("workspace-format-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return open_desk(tmp_path / "workspace")


def test_every_stored_model_gives_the_scores_that_it_gave_then(old):
    reports = sorted(old.workspace.reports.glob("2*"))
    assert len(reports) == 5
    for report in reports:
        version = json.loads((report / "summary.json").read_text())["model"]["version"]
        appoint(old.workspace, Registry(old.workspace), version, remember=True)
        nightly(full=True)
        then = pl.read_parquet(report / "sessions.parquet")["p_dissatisfied"].fill_null(-1)
        assert old.sessions["p_dissatisfied"].fill_null(-1).to_list() == pytest.approx(
            then.to_list(), abs=1e-5
        )


def test_its_data_is_whole_and_takes_more(old, tmp_path):
    then, summary = old.sessions, old.summary
    assert nightly()["followup"]["answered"] == summary["followup"]["answered"] == 5
    assert old.sessions.select(then.columns).equals(then)

    forgotten_and_new = (
        simulate(tmp_path / "more", sessions=1, first_id=3),
        simulate(tmp_path / "new", sessions=1, first_id=900),
    )
    assert ingest([made.messages_path for made in forgotten_and_new])["sessions_new"] == 1
