"""The whole loop on a simulated help desk, where the truth is known."""

from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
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
_RULE = "happy_warm"  # the happy answer the survey more, and so do those who write warmly
# A bot for the last three weeks, and an incident for the last five days.
_EVENTS: dict[str, Any] = {
    "bot_from": date(2026, 3, 12),
    "incident_from": date(2026, 3, 28),
    "incident_topic": "delivery",
}
_INVITED_SHARE, _REPLY_RATE = 0.05, 0.2
_CALLED_SHARE, _CALL_REPLY_RATE = 0.025, 0.6


def demo(sessions: int, seed: int) -> dict[str, Any]:
    """The last summary, those `before_followup` and `before_second_wave`, and the known truth."""
    workspace = current_workspace()
    with transaction(workspace.store) as store:
        store.manifest.synthetic = True
    with TemporaryDirectory() as folder:
        log.info(f"Simulating {sessions:,} chats. All of this data is synthetic.")
        exports = simulate(
            Path(folder),
            sessions=sessions,
            start=_START,
            days=_DAYS,
            seed=seed,
            rule=_RULE,
            **_EVENTS,
        )
        events = true_events(exports, workspace.settings.dissatisfied_up_to, **_EVENTS)
        truth = pl.read_csv(exports.truth_path, schema_overrides={"session_id": pl.String})
        before = first = after = run([exports.messages_path], [exports.ratings_path])
        rng = np.random.default_rng(seed)

        def ask(share: float, reply_rate: float, second_wave: bool = False) -> dict[str, Any]:
            drawn = followup(round(share * sessions), second_wave=second_wave)
            invitations = pl.read_csv(drawn["file"], infer_schema=False)
            sheet = Path(folder, f"{drawn['plan']}.csv")
            answered(invitations, truth, reply_rate, rng).write_csv(sheet)
            ingest(followups=(sheet,))
            return nightly()

        if before["model"]["version"]:
            log.info(f"Now follow-up: {_REPLY_RATE:.0%} of invitees reply, the happy more often.")
            first = ask(_INVITED_SHARE, _REPLY_RATE)
            log.info(f"Now calls to some of the silent, of whom {_CALL_REPLY_RATE:.0%} reply.")
            after = ask(_CALLED_SHARE, _CALL_REPLY_RATE, second_wave=True)
    published = Publication(workspace.reports / after["run_id"]).table("sessions")
    shares = true_shares(published, truth, workspace.settings.dissatisfied_up_to)
    earlier = {"before_followup": before, "before_second_wave": first}
    return after | earlier | {"truth": shares, "true_events": events}
