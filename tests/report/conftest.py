from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from unheard.estimation import analyse, calibration_table
from unheard.features.transcripts import Transcripts
from unheard.followup.planner import Planner
from unheard.ingestion.summaries import summarise
from unheard.report.analyses.candidates import review_candidates
from unheard.report.analyses.drivers import find_drivers
from unheard.report.analyses.paper import paper_analyses
from unheard.report.analyses.review import review_list
from unheard.report.content import Champion, Report
from unheard.schema import IN_SCOPE, SESSIONS, SPEAKER
from unheard.simulation import simulate
from unheard.store.sessions import with_circumstances
from unheard.workspace.followup_settings import FollowupSettings

METRICS = ("accuracy", "precision", "recall", "f1", "auc", "brier", "log_loss")


@pytest.fixture(scope="session")
def help_desk(tmp_path_factory):
    """A simulated session table and its messages. Scores are the `_truth` plus noise."""
    files = simulate(tmp_path_factory.mktemp("help-desk"), sessions=4_000, days=70)
    messages = pl.read_csv(files.messages_path, try_parse_dates=True).select(
        "session_id", pl.col("speaker").cast(SPEAKER), "text", sent_at="timestamp"
    )
    truth = pl.read_csv(files.truth_path)["rating"]
    logits = 3.6 * (truth <= 2).to_numpy() + np.random.default_rng(0).normal(-3.2, 1.9, len(truth))
    started = pl.col("started_at")
    status = (
        pl.when(pl.col("messages") < 4)
        .then(pl.lit("too_short"))
        .when(pl.col("rating").is_not_null())
        .then(pl.lit("rated"))
        .when(started > started.max() - timedelta(days=2))
        .then(pl.lit("pending"))
        .otherwise(pl.lit("unanswered"))
    )
    sessions = (
        with_circumstances(summarise(messages), "UTC")
        .join(pl.read_csv(files.ratings_path), "session_id", maintain_order="left")
        .with_columns(
            status=status.cast(SESSIONS["status"]),
            dissatisfied=pl.col("rating") <= 2,
            score=1 / (1 + np.exp(-logits)),
            _truth=truth,
        )
    )
    return sessions, messages


@pytest.fixture(scope="session")
def make_report(help_desk):
    """Fills a report as a nightly run does, from the help desk or a changed copy of it."""

    def make(sessions=None, messages=None, *, segments=("team", "topic"), **fields):
        sessions = help_desk[0] if sessions is None else sessions
        messages = help_desk[1] if messages is None else messages
        in_scope = sessions.filter(IN_SCOPE)
        sample = messages.join(
            sessions.filter(status="rated"), "session_id", "semi", maintain_order="left"
        )
        drivers = find_drivers(sessions, sample)
        champion = None
        if sessions["score"].count():
            leaderboard = pl.DataFrame(
                {"model": ["Linear", "Ngram"]} | {metric: [0.25, None] for metric in METRICS}
            )
            calibration = calibration_table(in_scope["score"], in_scope["dissatisfied"])
            champion = Champion("Linear", 3, 0.88, leaderboard, calibration=calibration)
        days = sessions["started_at"].drop_nulls()
        analysis = analyse(sessions, ["log_messages"], segments=segments)
        report = Report(
            analysis,
            sessions,
            outlook=Planner(analysis, FollowupSettings()).outlook()
            if len(analysis.non_rater_p)
            else None,
            run_id="run-1",
            period=(days.min().date(), days.max().date()) if len(days) else None,
            data_through=days.max(),
            champion=champion,
            paper=paper_analyses(sessions, Transcripts.from_messages(sample)),
            drivers=drivers,
            review=review_list(review_candidates(sessions), messages, drivers).with_columns(
                _link=None
            ),
        )
        return replace(report, **fields)

    return make


@pytest.fixture(scope="session")
def report(make_report):
    return make_report()


@pytest.fixture(scope="session")
def followed_up(help_desk, make_report):
    """A report after a draw from this share of the non-raters, in which every invitee answered."""

    def make(drawn_share, chance=0.25):
        sessions = help_desk[0]
        in_draw, picked = np.random.default_rng(1).random((2, sessions.height))
        drawn = (pl.col("status") == "unanswered") & pl.Series(in_draw < drawn_share)
        invited = drawn & pl.Series(picked < chance)
        return make_report(
            sessions.with_columns(
                followup_probability=pl.when(drawn).then(chance),
                followup_invited=invited,
                followup_rating=pl.when(invited).then("_truth"),
                followup_dissatisfied=pl.when(invited).then(pl.col("_truth") <= 2),
            )
        )

    return make
