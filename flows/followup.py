"""Whom to ask next."""

from typing import Any

from prefect import flow

from unheard.errors import InputError
from unheard.flows.context import current_workspace
from unheard.store.draws import Goal
from unheard.store.sessions import oddities
from unheard.store.tables import transaction
from unheard.tasks.inviting import draw_plan, draw_second_wave, export_cells, forecast
from unheard.tasks.scoring import scored_sessions
from unheard.tasks.steps import log
from unheard.tracking.registry import Registry


@flow
def followup(
    budget: int = 100, goal: Goal = "measure", dry_run: bool = False, second_wave: bool = False
) -> dict[str, Any]:
    """Write a list of non-raters to invite. Nothing is sent.

    Args:
        budget: How many customers to invite.
        goal: measure draws at random, to settle the estimate; teach takes what the model
            would learn most from.
        dry_run: Draw the list, and say what it would buy, but store nothing.
        second_wave: Draw silent invitees for a harder try, such as a call.
    """
    if second_wave and goal != "measure":
        raise InputError("A second wave always measures. Leave out the goal 'teach'.")
    workspace = current_workspace()
    champion = Registry(workspace).champion()
    with transaction(workspace.store) as store:
        sessions = scored_sessions(store, workspace.settings, champion)
        for note in oddities(sessions):
            log.info(note)
        if second_wave:
            drawn = draw_second_wave(workspace, store, sessions, budget, dry_run)
        else:
            drawn = draw_plan(workspace, store, champion, sessions, budget, goal, dry_run)
        cells = None if dry_run or second_wave else export_cells(workspace, sessions)
        foreseen = None
        if dry_run and goal == "measure":
            foreseen = forecast(workspace.settings, store, sessions, drawn, second_wave)
    return {
        "plan": drawn.plan,
        "eligible": drawn.eligible,
        "invited": drawn.sheet.height,
        "file": drawn.file and str(drawn.file),
        "cells": cells and str(cells),
        "invitations": drawn.sheet.to_dicts(),
        "forecast": foreseen,
    }
