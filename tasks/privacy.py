"""Forgetting sessions: first in the tables, then in every other file of the workspace."""

import shutil
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
from filelock import Timeout

from unheard.files import write_text
from unheard.report.page import without_review
from unheard.sources.tables import read_table
from unheard.spreadsheet import to_csv, unguarded
from unheard.store import forgetting
from unheard.store.schemas import STORED_FACTS, SUMMARIES, TOMBSTONES
from unheard.store.tables import Store, transaction
from unheard.tasks.steps import log, step
from unheard.workspace import publications
from unheard.workspace.layout import Workspace


@step
def forget_everywhere(workspace: Workspace, stones: pl.DataFrame) -> dict[str, int]:
    """The receipt: rows removed from each table, and files rewritten. Waits for a training."""
    with workspace.training_lock(), transaction(workspace.store) as store:
        return _forget(workspace, store, stones)


@step
def enforce_privacy(workspace: Workspace) -> None:
    """Applies the retention setting, and finishes any forgetting that was cut short."""
    days = workspace.settings.privacy.retention_days
    with transaction(workspace.store) as store:
        stones = TOMBSTONES.to_frame()
        if days:
            stones = forgetting.expired(store, datetime.now(UTC) - timedelta(days=days))
        if stones.is_empty() and not store.manifest.purge_pending:
            return
        # Not waiting for this lock is what makes it safe to take it second.
        with suppress(Timeout), workspace.training_lock().acquire(blocking=False):
            receipt = _forget(workspace, store, stones)
            log.info(f"Forgot {receipt['sessions']:,} sessions.")
            return
    log.info("A training is reading sessions that are due to be forgotten; the next run will.")


def _forget(workspace: Workspace, store: Store, stones: pl.DataFrame) -> dict[str, int]:
    receipt = forgetting.forget(store, stones)
    store.commit()
    receipt["files_rewritten"] = _purge_files(workspace, store)
    store.manifest.purge_pending = False
    return receipt


def _purge_files(workspace: Workspace, store: Store) -> int:
    shutil.rmtree(workspace.reports / ".draft", ignore_errors=True)
    for folder in (workspace.reports, workspace.followup, workspace.set_aside):
        for draft in folder.glob("**/.*.draft"):
            draft.unlink()
    for cache in workspace.features.iterdir():
        cache.unlink()

    stones = store.read("forgotten", TOMBSTONES)
    tables = [store.read("sessions", SUMMARIES), store.read("facts", STORED_FACTS)]
    remaining = pl.concat(table["session_id"] for table in tables).unique()
    reports = {
        file.parent.resolve() for file in workspace.reports.glob(f"*/{publications.SESSIONS}")
    }
    sheets = [*workspace.followup.glob("*.csv"), *workspace.set_aside.glob("*.csv")]
    return sum(_purge_report(folder, remaining) for folder in reports) + sum(
        _purge_sheet(file, stones) for file in sheets
    )


def _purge_report(folder: Path, remaining: pl.Series) -> int:
    """The published figures stay on record. The rows and the review list that name people go."""
    table, page = folder / publications.SESSIONS, folder / publications.PAGE
    sessions = pl.read_parquet(table, glob=False)
    stays = sessions["session_id"].is_in(remaining.implode())
    if stays.all():
        return 0
    # The page goes first: after a crash, the table still shows that there is work to do.
    gone = sessions["session_id"].filter(~stays)
    write_text(page, without_review(page.read_text(encoding="utf-8"), gone))
    publications.write_parquet(table, sessions.filter(stays))
    return 2


def _purge_sheet(file: Path, stones: pl.DataFrame) -> int:
    """Users fill these in, so the rows that stay keep whatever was typed."""
    rows = read_table(file).drop("_row").select(unguarded(pl.all()))
    kinds = {"session": "session_id", "session_id": "session_id", "customer": "customer_id"}
    named = [
        forgetting.is_forgotten(stones, rows[c].alias(kind))
        for c, kind in kinds.items()
        if c in rows
    ]
    kept = rows.filter(*(~forgotten for forgotten in named)) if named else rows
    if kept.height < rows.height:
        write_text(file, to_csv(kept))
    return int(kept.height < rows.height)
