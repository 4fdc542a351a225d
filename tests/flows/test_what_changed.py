"""From a desk's exports to its alerts, its comparisons and its chats."""

import json
import shutil
from datetime import date

import polars as pl
import pytest

from support import Desk, files_holding
from unheard.flows.forget import forget
from unheard.flows.nightly import nightly
from unheard.flows.run import run
from unheard.simulation import simulate

INCIDENT = date(2026, 2, 5)
CANNED = "Unfortunately I cannot do anything more, that is our policy, sorry about that"


@pytest.fixture(scope="module")
def troubled(tmp_path_factory, prefect_url):
    """A synthetic desk on the morning after the fifth day of an incident. Tests only read it."""
    folder = tmp_path_factory.mktemp("troubled")
    made = simulate(
        folder, sessions=12_000, days=40, incident_from=INCIDENT, incident_topic="account"
    )
    desk = Desk(folder / "workspace")
    desk.search({"grids": [{"model": "role_linear"}]})
    desk.configure(source={"link": "https://desk.example.com/{id}"})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UNHEARD_WORKSPACE", str(desk.root))
        run([made.messages_path], [made.ratings_path])
    return desk


@pytest.fixture
def copy(troubled, tmp_path, open_desk):
    return open_desk(shutil.copytree(troubled.root, tmp_path / "copy", symlinks=True))


def compare(desk, *arguments):
    return json.loads(desk.cli("compare", *arguments, "--json").stdout)


def test_the_alert_leads_the_report_and_leads_to_its_chats(troubled):
    [alert] = troubled.summary["alerts"]
    assert ("topic", "account") in [
        (it["attribute"], it["value"]) for it in (alert, *alert["also"])
    ]
    assert (alert["since"], alert["through"]) == (INCIDENT.isoformat(), "2026-02-09")
    assert alert["phrases"]
    chats = troubled.sessions.join(pl.DataFrame(alert["chats"]), "session_id")
    assert chats.height == 5
    assert set(chats["topic"]) == {"account"}
    assert chats["started_at"].min().date() >= INCIDENT
    page = (troubled.latest / "report.html").read_text()
    assert page.index(f'href="{chats["link"][0]}"') < page.index("<h1>")


def test_the_window_has_tables_of_its_own_and_the_others_cover_all_history(troubled):
    summary = troubled.summary
    assert (summary["recent"]["days"], summary["funnel"]["all"]) == (30, 12_000)
    for table, figures in [("segments", summary), ("recent_segments", summary["recent"])]:
        teams = pl.read_csv(troubled.latest / f"{table}.csv").filter(attribute="team")
        assert teams["rated"].sum() == figures["rated"]
    review = pl.read_csv(troubled.latest / "review.csv")
    assert review["p_dissatisfied"].is_sorted(descending=True)
    assert {"link", "reasons", "team", "found_topic"} <= set(review.columns)
    assert pl.read_csv(troubled.latest / "reasons.csv")["versus_rest"][0] == "higher"


def test_compare_takes_a_day_groups_and_filters(troubled):
    there = compare(troubled, "--at", INCIDENT, "--where", "Topic=Account", "--from", "2026-01-20")
    assert (there["direction"], there["before"]["start"]) == ("up", "2026-01-20")
    assert 0 < there["low"] < there["change"] < there["high"]
    each = compare(troubled, "--at", INCIDENT, "--by", "topic")["groups"]
    assert [it["value"] for it in each if it["direction"] == "up"] == ["account"]
    teams = {it["value"]: it["direction"] for it in compare(troubled, "--by", "team")["groups"]}
    assert (teams["Maple"], teams["Aspen"]) == ("up", "down")
    assert "not what caused it" in troubled.cli("compare", "--by", "waited_long").stdout


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "--at DATE or --by ATTRIBUTE"),
        (["--at", "2027-01-01"], "run from 2026-01-01 to 2026-02-09"),
        (["--by", "taem"], "plan, team, topic, found_topic"),
        (["--by", "team", "--where", "team=Maple"], "only one value"),
        (["--by", "team", "--where", "topic=acount"], "Its values include: account"),
    ],
)
def test_a_question_that_cannot_be_answered_says_why(troubled, arguments, said):
    assert said in troubled.cli("compare", *arguments, status=2).stderr


def test_a_rerun_keeps_the_alert_and_forgetting_reaches_its_chats(troubled, copy):
    assert nightly()["alerts"] == troubled.summary["alerts"]
    shown = copy.summary["alerts"][0]["chats"][0]["session_id"]
    listed = pl.read_csv(copy.latest / "review.csv")["session_id"][-1]
    forget((shown, listed))
    assert files_holding(copy.root, shown, listed) == []
    assert len(copy.summary["alerts"][0]["chats"]) == 4


def test_a_new_canned_line_is_named_and_is_no_change(copy, tmp_path):
    quiet = copy.sessions.filter(
        pl.col("started_at").dt.date().is_between(date(2026, 1, 19), date(2026, 2, 1))
    )
    quiet.select(
        "session_id", timestamp="started_at", speaker=pl.lit("agent"), text=pl.lit(CANNED)
    ).write_csv(added := tmp_path / "added.csv")
    run([added], [])
    change = compare(copy, "--at", "2026-01-19", "--to", "2026-02-01")
    assert (change["direction"], change["only_wording"]) == ("cannot_tell", True)
    assert change["phrases"][0].lower() in CANNED.lower()
    assert [it for it in copy.summary["alerts"] if it["attribute"] is None] == []
