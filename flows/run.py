"""From exports to a report in one go."""

from pathlib import Path
from typing import Any

from unheard.flows.context import current_workspace
from unheard.flows.ingest import ingest
from unheard.flows.nightly import nightly
from unheard.flows.train import train
from unheard.tracking.champion import has_fit_champion


def run(chats: list[Path], ratings: list[Path], source: str | None = None) -> dict[str, Any]:
    """Ingest, train if there is no fit champion, then the nightly flow. Gives the summary."""
    workspace = current_workspace()
    ingest(tuple(chats), tuple(ratings), source=source or "")
    if not has_fit_champion(workspace):
        train()
    return nightly()
