"""Whom to ask next."""

from typing import Any

from prefect import flow

from unheard.flows.context import current_workspace
from unheard.store.draws import Goal
from unheard.store.sessions import oddities
from unheard.store.tables import transaction
from unheard.tasks.inviting import draw_plan, export_cells
from unheard.tasks.scoring import scored_sessions
from unheard.tasks.steps import log
from unheard.tracking.registry import Registry


@flow
def followup(budget: int = 100, goal: Goal = "measure", dry_run: bool = False) -> dict[str, Any]:
    """Write a list of non-raters to invite. Nothing is sent.

    Args:
        budget: How many customers to invite.
        goal: measure draws at random, to settle the estimate; teach takes what the model
            would learn most from.
        dry_run: Draw the list, but store nothing.
    """
    workspace = current_workspace()
    champion = Registry(workspace).champion()
    with transaction(workspace.store) as store:
        sessions = scored_sessions(store, workspace.settings, champion)
        for note in oddities(sessions):
            log.info(note)
        drawn = draw_plan(workspace, store, champion, sessions, budget, goal, dry_run)
        cells = None if dry_run else export_cells(workspace, sessions)
    return {
        "plan": drawn.plan,
        "eligible": drawn.eligible,
        "invited": drawn.sheet.height,
        "file": drawn.file and str(drawn.file),
        "cells": cells and str(cells),
        "invitations": drawn.sheet.to_dicts(),
    }
