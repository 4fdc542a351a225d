"""Who may be the champion."""

import numpy as np

from unheard.errors import InputError
from unheard.models.committee import Version
from unheard.models.evaluation import advantage
from unheard.models.training_set import TrainingSet
from unheard.report.content import Report
from unheard.store.schemas import TOMBSTONES
from unheard.store.tables import transaction
from unheard.tracking.registry import Registry
from unheard.workspace.layout import Workspace
from unheard.workspace.settings import Settings

# In standard errors of log loss. A newer model has seen newer chats, so it wins a close call.
_CLEARLY_WORSE = 2.0


def contest(
    workspace: Workspace, registry: Registry, challenger: Version, data: TrainingSet
) -> str:
    """Promotes the challenger or not, and says why."""
    holder = registry.champion()
    if holder is None:
        outcome = "there was none"
    elif holder.number == challenger.number:
        return f"Version {holder.number} is the champion already."
    elif flaw := disqualification(workspace, holder):
        outcome = f"version {holder.number} {flaw}"
    elif registry.pinned:
        return f"Version {holder.number} stays the champion: it is pinned."
    elif _lead(holder, challenger, data) > _CLEARLY_WORSE:
        return f"Version {holder.number} stays the champion: its log loss is clearly lower."
    else:
        outcome = f"version {holder.number} is not clearly better"
    registry.promote(challenger.number)
    return f"Version {challenger.number} is the new champion: {outcome}."


def appoint(workspace: Workspace, registry: Registry, number: int, *, remember: bool) -> None:
    """Makes a version the champion by hand, and pins it."""
    if flaw := disqualification(workspace, registry.load(number)):
        raise InputError(f"Version {number} {flaw}. Run `unheard train` for a new one.")
    registry.promote(number, pin=True, remember=remember)


def training_is_due(settings: Settings, champion: Version | None, report: Report) -> bool:
    if champion is None:
        return report.analysis.bias.ratings_needed is None
    health = report.champion and report.champion.health
    is_stale = bool(health and health.retrain)
    return is_stale or not champion.committee.fits_threshold(settings.dissatisfied_up_to)


def disqualification(workspace: Workspace, version: Version) -> str | None:
    """Why a version must go, pinned or not."""
    if not version.committee.fits_threshold(workspace.settings.dissatisfied_up_to):
        return "was trained for another rating threshold"
    with transaction(workspace.store) as store:
        forgotten = store.read("forgotten", TOMBSTONES).filter(kind="session_id")["digest"]
    if np.isin(version.committee.trained_digests, forgotten.to_numpy()).any():
        return "learnt from sessions that have been forgotten"
    return None


def _lead(holder: Version, challenger: Version, data: TrainingSet) -> float:
    """Both score each session with the member that never saw it."""
    transcripts = data.transcripts()
    held, challenged = (
        version.committee.score(transcripts, version.committee.folds(data.sessions)[0])
        for version in (holder, challenger)
    )
    return advantage(data.labels.dissatisfied, held, challenged)
