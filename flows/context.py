"""What a flow run takes from its process. Everything below the flows is handed a workspace."""

import os
from pathlib import Path
from typing import Any

from prefect import Flow
from prefect.client.schemas.objects import FlowRun, State

from unheard.maintenance.migrations import migrated
from unheard.tasks.notifying import notify_of_failed_run
from unheard.workspace.layout import Workspace


def current_workspace() -> Workspace:
    """The workspace that the running command, or `unheard serve`, has chosen."""
    return migrated(_chosen().create())


def notify_of_failure(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """A flow's hook. The error stays in Prefect, since it may name files or sessions."""
    notify_of_failed_run(_chosen(), flow.name, flow_run.name, str(flow_run.id))


def _chosen() -> Workspace:
    config = os.environ.get("UNHEARD_CONFIG")
    root = Path(os.environ.get("UNHEARD_WORKSPACE", "workspace"))
    return Workspace.at(root, Path(config) if config else None)
