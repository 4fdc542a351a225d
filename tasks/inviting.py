"""Drawing a follow-up plan, foreseeing what it buys, and exporting feature cells."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from unheard.files import write_text
from unheard.followup.advice import advice, reply_table
from unheard.followup.eligibility import eligible_sessions
from unheard.followup.planner import stored_planner
from unheard.followup.plans import invitation_sheet, plan
from unheard.followup.records import store_plan, write_missing_sheets
from unheard.followup.second_wave import CALLABLE, plan_calls, silent_invitees
from unheard.followup.sheets import read_do_not_contact
from unheard.followup.targeting.cells import informative_cells
from unheard.models.base import Floats
from unheard.models.committee import Committee, Version
from unheard.models.ngram import Ngram
from unheard.report.assembly import whole_desk
from unheard.spreadsheet import to_csv
from unheard.store.draws import SECOND_WAVE, Goal, awaited
from unheard.store.schemas import DRAWS
from unheard.store.sessions import newest_data
from unheard.store.tables import Store
from unheard.store.transcripts import Partition, partitions
from unheard.tasks.profiling import profiled_sessions
from unheard.tasks.steps import log, map_tasks, step
from unheard.workspace.layout import Workspace
from unheard.workspace.settings import Settings


@dataclass(frozen=True)
class Invitations:
    plan: str | None
    eligible: int
    sheet: pl.DataFrame
    file: Path | None = None


def draw_plan(
    workspace: Workspace,
    store: Store,
    champion: Version | None,
    sessions: pl.DataFrame,
    budget: int,
    goal: Goal = "measure",
    dry_run: bool = False,
) -> Invitations:
    settings = workspace.settings
    if not dry_run:
        write_missing_sheets(workspace, store)
    pool = eligible_sessions(store, settings, sessions, goal).sort("shard", "session_id")
    if pool.is_empty():
        log.info("Nobody is left to invite: every unanswered session is too old, drawn or barred.")
        return Invitations(None, 0, invitation_sheet(DRAWS.to_frame()))

    votes, vectors = _poll(store, settings, champion, pool, goal) if champion else (None, None)
    rows = plan(pool, votes, budget=budget, goal=goal, vectors=vectors, now=newest_data(sessions))
    return _issue(workspace, store, rows, pool.height, dry_run)


def draw_second_wave(
    workspace: Workspace, store: Store, sessions: pl.DataFrame, budget: int, dry_run: bool = False
) -> Invitations:
    if not dry_run:
        write_missing_sheets(workspace, store)
    draws, settings = store.read("draws", DRAWS), workspace.settings.followup
    for name in awaited(draws)["plan"].unique().sort():
        log.info(f"{name}.csv has not come back. Enter it with `unheard ingest --followups`.")
    now, barred = newest_data(sessions), read_do_not_contact(settings.do_not_contact)
    silent = silent_invitees(sessions, draws, settings, now=now, do_not_contact=barred)
    rows = plan_calls(silent, budget=budget, now=now)
    if rows.is_empty():
        log.info(
            "Nobody is left to call. A second wave draws from the silent invitees of sheets that "
            "have come back, unless they are barred, drawn already or invited too long ago."
        )
        return Invitations(None, 0, invitation_sheet(rows))
    return _issue(workspace, store, rows, silent.filter(CALLABLE).height, dry_run)


def forecast(
    settings: Settings, store: Store, sessions: pl.DataFrame, drawn: Invitations, second_wave: bool
) -> dict[str, Any] | None:
    """What a measuring plan that is not stored yet would buy, beside the planner's own outlook."""
    sessions = profiled_sessions(store, settings, sessions)
    if not (planner := stored_planner(store, settings, sessions, whole_desk(settings, sessions))):
        return None
    asked, outlook = drawn.sheet.height, planner.outlook()
    budget = (0, 0, asked) if second_wave else (asked, drawn.eligible, 0)
    plans = planner.by_reply_rate(*budget)
    return {
        "by_reply_rate": [asdict(plan) for plan in plans],
        "table": reply_table(plans),
        "advice": advice(outlook),
        "planner": asdict(outlook),
    }


@step
def export_cells(workspace: Workspace, sessions: pl.DataFrame) -> Path | None:
    cells, file = (
        informative_cells(sessions, workspace.settings.followup),
        workspace.followup / "cells.csv",
    )
    if cells.is_empty():
        log.info("No feature cells: they need ratings, and attributes known when a chat starts.")
        return None
    write_text(file, to_csv(cells))
    log.info(f"The {cells.height:,} most informative feature cells: {file}")
    return file


def _issue(
    workspace: Workspace, store: Store, rows: pl.DataFrame, eligible: int, dry_run: bool
) -> Invitations:
    name, sheet = rows["plan"][0], invitation_sheet(rows, store.read("draws", DRAWS))
    drawn = f"{sheet.height:,} invitations from {eligible:,} eligible sessions"
    if rows["goal"][0] == SECOND_WAVE:
        drawn = f"{sheet.height:,} calls from {eligible:,} silent invitees"
    if dry_run:
        log.info(f"A dry run, so nothing is stored: {drawn}.")
        return Invitations(name, eligible, sheet)

    file = store_plan(workspace, store, rows)
    log.info(f"Drew {drawn}: {file}")
    return Invitations(name, eligible, sheet, file)


def _poll(
    store: Store, settings: Settings, champion: Version, pool: pl.DataFrame, goal: Goal
) -> tuple[Floats, sparse.csr_array | None]:
    """The members' votes on the pool and, for teaching, its word counts."""
    teach = goal == "teach"
    jobs = [
        {"committee": champion.committee, "partition": partition, "with_words": teach}
        for partition in partitions(
            store.shard_files(), pool.select("session_id", "shard", "closed_at")
        )
    ]
    votes, words = zip(*map_tasks(_vote, jobs, settings, "Polling the committee"), strict=True)
    return np.vstack(votes), sparse.vstack(words, format="csr") if teach else None


@step
def _vote(
    committee: Committee, partition: Partition, with_words: bool
) -> tuple[Floats, sparse.csr_array | None]:
    transcripts = committee.read(partition.messages())
    return committee.votes(transcripts), Ngram.encode(transcripts) if with_words else None
