"""The command line, as a user types it."""

import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

from unheard.cli import app
from unheard.errors import InputError
from unheard.flows.followup import followup
from unheard.flows.ingest import ingest
from unheard.workspace.settings import load_settings


def unheard(*arguments):
    """For the commands that start no server."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_the_demo_narrows_a_wide_range_around_the_truth(empty, next_day):
    done = empty.cli("demo", "--sessions", 3000, "--json")
    result = json.loads(done.stdout)
    before, after = result["before_followup"]["non_raters"], result["non_raters"]
    assert after["high"] - after["low"] < before["high"] - before["low"]
    assert after["low"] < result["truth"]["non_raters"] < after["high"]
    assert [event["event"] for event in result["true_events"]] == ["bot_launch", "incident"]
    assert "synthetic" in done.stderr
    assert "synthetic" in (empty.latest / "report.html").read_text()

    ingest([next_day.messages_path])
    assert "data of your own" in empty.cli("demo", status=2).stderr


def test_the_demo_refuses_a_workspace_with_real_data(trained):
    assert "data of your own" in trained.cli("demo", status=2).stderr
    assert trained.latest.exists()


@pytest.mark.usefixtures("shared_prefect")
def test_bad_input_exits_with_2_a_cause_and_nothing_stored(empty, exports, tmp_path):
    assert "does not exist" in empty.cli("run", tmp_path / "nothing.csv", status=2).stderr
    (ratings := tmp_path / "ratings.csv").write_text("session_id,rating\n1,5\n2,lovely\n")
    failed = empty.cli("run", exports.messages_path, "--ratings", ratings, "--json", status=2)
    assert failed.stdout == ""
    assert "ratings.csv, row 3" in failed.stderr
    assert "Traceback" not in failed.stderr
    assert json.loads(empty.cli("status", "--json").stdout)["messages"] == 0


def test_too_many_faulty_rows_fail_the_run_and_are_listed(empty, tmp_path):
    (chats := tmp_path / "chats.csv").write_text(
        "session_id,speaker,text\n1,agent,a\n,agent,b\n,agent,c\n"
    )
    with pytest.raises(
        InputError, match="2 of 3 rows cannot be used, such as row 3: no session id"
    ):
        ingest([chats])
    [listed] = empty.workspace.set_aside.iterdir()
    assert pl.read_csv(listed)["row"].to_list() == [3, 4]
    assert list(empty.workspace.store.rglob("*.parquet")) == []


def test_inspect_prints_a_row_a_session_and_stores_nothing(tmp_path):
    (chats := tmp_path / "chats.csv").write_text(
        "session_id,timestamp,speaker,text\n"
        "b,2026-01-01T10:00:00+01:00,bot,Hi\nb,2026-01-01T09:01:00Z,system,joined\n=a,,customer,Hi\n"
    )
    (ratings := tmp_path / "ratings.csv").write_text("session_id,rating\nb,2.0\n")
    result = unheard(
        "inspect", tmp_path, "--ratings", ratings, "--workspace", tmp_path / "workspace"
    )
    assert result.stdout.splitlines() == [
        "session_id,rating,dissatisfied,customer_messages,agent_messages,bot_messages,started_at",
        "'=a,,,1,0,0,",
        "b,2,true,0,0,1,2026-01-01T09:00:00Z",
    ]
    assert "system event" in result.stderr
    assert set(tmp_path.iterdir()) == {chats, ratings}


def test_estimate_takes_anyones_scores_without_the_heavy_libraries(first_run, tmp_path):
    sessions = first_run.sessions.filter(pl.col("status").is_in(["rated", "unanswered"]))
    scores = sessions.select("rating", "messages", Score="p_dissatisfied")
    scores.write_csv(file := tmp_path / "scores.csv", separator=";", decimal_comma=True)
    command = [sys.executable, "-X", "importtime", Path(sys.executable).with_name("unheard")]
    done = subprocess.run(
        [*command, "estimate", file, "--circumstance", "messages", "--json"],
        capture_output=True,
        text=True,
        check=True,
    )
    result = json.loads(done.stdout)
    assert result["raters"]["estimate"] == pytest.approx(sessions["dissatisfied"].mean())
    assert result["verdict"] == "non_raters_less_satisfied"
    assert not [name for name in (" torch", " prefect", " mlflow") if name in done.stderr]
    own = unheard("estimate", first_run.latest / "sessions.parquet").stdout
    assert "Verdict: non_raters_less" in own
    assert f" {first_run.summary['rated']:,} rated." in own


def test_match_needs_only_the_rule_table(trained, tmp_path):
    rules = Path(followup(10)["cells"]).rename(tmp_path / "rules.csv")
    visitors = trained.sessions.with_columns(time_of_day=pl.lit("morning"), history=pl.lit("new"))
    visitors.write_csv(file := tmp_path / "visitors.csv")
    cells = pl.read_csv(unheard("match", rules, file).stdout.encode(), infer_schema_length=None)[
        "cell"
    ]
    assert 0 < cells.count() < visitors.height
    assert set(cells.drop_nulls()) <= set(pl.read_csv(rules)["cell"])


def test_init_writes_the_defaults_and_never_overwrites(tmp_path):
    file = Path(unheard("init", "--workspace", tmp_path).stdout.strip())
    assert load_settings(file) == load_settings(None)
    with pytest.raises(InputError, match="exists already"):
        unheard("init", "--workspace", tmp_path)


def test_simulate_and_status(tmp_path, first_run):
    made = json.loads(unheard("simulate", tmp_path, "--sessions", 50, "--json").stdout)
    assert pl.read_csv(made["truth_path"]).height == 50
    assert "1,500 sessions" in unheard("status", "--workspace", first_run.root).stdout
