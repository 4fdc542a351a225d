"""Entering plans, answers and readers' labels in the store."""

from pathlib import Path

import polars as pl

from unheard.files import write_text
from unheard.followup.answers import record_answers, record_labels
from unheard.followup.plans import invitation_sheet
from unheard.followup.sheets import read_answers, read_labels
from unheard.spreadsheet import to_csv
from unheard.store.draws import CAME_BACK
from unheard.store.forgetting import is_forgotten
from unheard.store.schemas import DRAW_KEY, DRAWS, LABELS, TOMBSTONES
from unheard.store.tables import Store
from unheard.workspace.layout import Workspace
from unheard.workspace.source_settings import SourceSettings


def store_plan(workspace: Workspace, store: Store, plan: pl.DataFrame) -> Path:
    """Commits a plan, and gives the file of its invitation list."""
    store.write("draws", pl.concat([store.read("draws", DRAWS), plan]).sort(DRAW_KEY))
    store.commit()
    write_missing_sheets(workspace, store)
    return _sheet_file(workspace, plan["plan"][0])


def write_missing_sheets(workspace: Workspace, store: Store) -> None:
    """A plan is stored before its sheet, so a crash between the two is mended here."""
    draws = store.read("draws", DRAWS)
    waiting = draws.filter(~CAME_BACK).filter("invited")
    for (plan,), rows in waiting.partition_by("plan", as_dict=True).items():
        if not (file := _sheet_file(workspace, plan)).exists():
            write_text(file, to_csv(invitation_sheet(rows, draws)))


def store_answers(store: Store, file: Path, source: SourceSettings) -> list[str]:
    """Gives sentences that tell the user what happened."""
    draws = store.read("draws", DRAWS)
    updated, notes = record_answers(draws, read_answers(file, source))
    if not updated.equals(draws):
        store.write("draws", updated)
    return notes


def store_labels(
    store: Store, file: Path, source: SourceSettings, dissatisfied_up_to: int
) -> list[str]:
    stored = store.read("labels", LABELS)
    new = read_labels(file, source, dissatisfied_up_to=dissatisfied_up_to)
    new = new.filter(~is_forgotten(store.read("forgotten", TOMBSTONES), new["session_id"]))
    if not (updated := record_labels(stored, new)).equals(stored):
        store.write("labels", updated)
    return [f"{file}: {new.height:,} readers' labels, kept apart from the ratings."]


def _sheet_file(workspace: Workspace, plan: str) -> Path:
    return workspace.followup / f"{plan}.csv"
