"""Storing exports, follow-up answers and readers' labels, all in one transaction."""

from collections.abc import Sequence
from pathlib import Path

from unheard.ingestion.intake import Intake, take_in_dropped, take_in_named
from unheard.store.tables import transaction
from unheard.tasks.steps import log, step
from unheard.workspace.layout import Workspace


@step
def store_files(
    workspace: Workspace,
    chats: Sequence[Path],
    ratings: Sequence[Path],
    followups: Sequence[Path],
    labels: Sequence[Path],
    source: str | None,
) -> Intake:
    with transaction(workspace.store) as store:
        return take_in_named(workspace, store, log.info, chats, ratings, followups, labels, source)


@step
def store_dropped_files(workspace: Workspace) -> Intake:
    with transaction(workspace.store) as store:
        return take_in_dropped(workspace, store, log.info)
