import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from support import files_holding
from unheard.errors import InputError
from unheard.flows.followup import followup
from unheard.flows.forget import forget
from unheard.flows.ingest import ingest
from unheard.flows.nightly import nightly
from unheard.simulation.truth import answered


def test_calls_narrow_what_few_replies_left_as_the_dry_run_said(trained, exports, tmp_path):
    truth, rng = pl.read_csv(exports.truth_path), np.random.default_rng(0)
    drop = tmp_path / "drop"
    drop.mkdir()
    trained.configure(ingest={"drop_folder": str(drop)})

    def comes_back(file, rate):
        answered(pl.read_csv(file), truth, rate, rng).write_csv(drop / Path(file).name)
        return nightly()

    invitations = followup(400)["file"]
    assert followup(200, second_wave=True)["file"] is None
    first = comes_back(invitations, 0.2)
    assert first["planner"]["cheapest"]["calls"] > 0

    dry = trained.cli("followup", "--second-wave", "--budget", 200, "--dry-run")
    calls = followup(200, second_wave=True)["file"]
    assert dry.stdout == Path(calls).read_text()
    assert "90% of calls answered" in dry.stderr
    assert dry.stderr.splitlines()[-1] in (trained.latest / "report.html").read_text()

    second = comes_back(calls, 0.9)
    before, after = (it["non_raters"] for it in (first, second))
    assert second["followup"]["second_wave"]["called"] == 200
    assert second["rated"] == first["rated"]
    assert after["high"] - after["low"] < 0.65 * (before["high"] - before["low"])
    assert "A second wave tried 200 of" in (trained.latest / "report.html").read_text()
    json.dumps(second, allow_nan=False)


def test_one_who_is_forgotten_leaves_both_waves(trained, tmp_path):
    pl.read_csv(followup(40)["file"]).with_columns(sent=True).write_csv(tmp_path / "sent.csv")
    ingest(followups=[tmp_path / "sent.csv"])
    drawn = followup(10, second_wave=True)
    gone = drawn["invitations"][0]["session"]

    forget(sessions=[gone])

    assert pl.read_csv(drawn["file"]).height == 9
    assert files_holding(trained.workspace.followup, gone) == []
    assert followup(99, second_wave=True)["invited"] == 30


def test_a_second_wave_cannot_teach(trained):
    with pytest.raises(InputError, match="always measures"):
        followup(10, "teach", second_wave=True)
