"""Erasure on request."""

from typing import Any

import polars as pl
from prefect import flow, get_client, runtime

from unheard.errors import InputError
from unheard.flows.context import current_workspace
from unheard.identity import concealed, revealed_digest
from unheard.store.forgetting import Kind, as_tombstones
from unheard.tasks.privacy import forget_everywhere


@flow
def forget(sessions: tuple[str, ...] = (), customers: tuple[str, ...] = ()) -> dict[str, Any]:
    """Remove sessions from every file in the workspace, and keep them out of later imports.

    Args:
        sessions: Ids of the sessions to forget.
        customers: Ids of the customers whose sessions are all to be forgotten.
    """
    given = {
        "sessions": [*map(concealed, sessions)],
        "customers": [*map(concealed, customers)],
    }
    if not any(given.values()):
        raise InputError("Name at least one session or customer to forget.")
    # Prefect keeps a run's parameters, so ids that were typed into its UI give way to their hashes.
    with get_client(sync_client=True) as client:
        client.update_flow_run(runtime.flow_run.id, parameters=given)
    kinds: dict[Kind, list[str]] = {
        "session_id": given["sessions"],
        "customer_id": given["customers"],
    }
    tombstones = [as_tombstones(kind, [*map(revealed_digest, ids)]) for kind, ids in kinds.items()]
    return forget_everywhere(current_workspace(), pl.concat(tombstones))
