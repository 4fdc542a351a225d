"""The whole loop on a simulated help desk, where the truth is known."""

from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from unheard.flows.context import current_workspace
from unheard.flows.followup import followup
from unheard.flows.ingest import ingest
from unheard.flows.nightly import nightly
from unheard.flows.run import run
from unheard.simulation import simulate
from unheard.simulation.truth import answered, true_events, true_shares
from unheard.store.tables import transaction
from unheard.tasks.steps import log
from unheard.workspace.publications import Publication

_START, _DAYS = date(2026, 1, 1), 91
# A bot for the last three weeks, and an incident for the last five days.
_EVENTS: dict[str, Any] = {
    "bot_from": date(2026, 3, 12),
    "incident_from": date(2026, 3, 28),
    "incident_topic": "delivery",
}
_INVITED_SHARE = 0.04


def demo(sessions: int, seed: int) -> dict[str, Any]:
    """The summary after follow-up, the one `before_followup`, the `truth` and `true_events`."""
    workspace = current_workspace()
    with transaction(workspace.store) as store:
        store.manifest.synthetic = True
    with TemporaryDirectory() as folder:
        log.info(f"Simulating {sessions:,} chats. All of this data is synthetic.")
        exports = simulate(
            Path(folder), sessions=sessions, start=_START, days=_DAYS, seed=seed, **_EVENTS
        )
        events = true_events(exports, workspace.settings.dissatisfied_up_to, **_EVENTS)
        truth = pl.read_csv(exports.truth_path, schema_overrides={"session_id": pl.String})
        before = after = run([exports.messages_path], [exports.ratings_path])

        if before["model"]["version"]:
            log.info("Now one round of follow-up, in which every simulated invitee answers.")
            invitations = pl.read_csv(
                followup(round(_INVITED_SHARE * sessions))["file"], infer_schema=False
            )
            answered(invitations, truth).write_csv(sheet := Path(folder, "answers.csv"))
            ingest(followups=(sheet,))
            after = nightly()
    published = Publication(workspace.reports / after["run_id"]).table("sessions")
    shares = true_shares(published, truth, workspace.settings.dissatisfied_up_to)
    return after | {"before_followup": before, "truth": shares, "true_events": events}
