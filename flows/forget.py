"""Erasure on request."""

import polars as pl
from prefect import flow, get_client, runtime

from unheard.errors import InputError
from unheard.flows.context import current_workspace
from unheard.identity import concealed, revealed_digest
from unheard.store.forgetting import tombstones
from unheard.tasks.privacy import forget_everywhere


@flow
def forget(sessions: tuple[str, ...] = (), customers: tuple[str, ...] = ()) -> dict[str, int]:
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
    stones = pl.concat(
        tombstones(kind, [*map(revealed_digest, given[name])])
        for kind, name in [("session_id", "sessions"), ("customer_id", "customers")]
    )
    return forget_everywhere(current_workspace(), stones)
