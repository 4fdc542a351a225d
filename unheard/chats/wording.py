"""The phrases in which two sets of published chats differ, read from the store on request."""

from functools import partial

import polars as pl

from unheard.report.analyses import carriers
from unheard.store.pseudonyms import Pseudonyms
from unheard.store.sessions import session_table
from unheard.store.snapshot import read_snapshot
from unheard.store.tables import Store
from unheard.store.transcripts import messages_of
from unheard.workspace.layout import Workspace


def changed_wording(workspace: Workspace, later: pl.Series, earlier: pl.Series) -> list[str]:
    """Each side is given by its published ids."""

    def read(store: Store) -> list[str]:
        sessions = session_table(store, workspace.settings)
        published = Pseudonyms(store, workspace.settings).shown(sessions["session_id"])
        after, before = (sessions.filter(published.is_in(it.implode())) for it in (later, earlier))
        return carriers.of_wording(after, before, partial(messages_of, store.shard_files()))

    return read_snapshot(workspace.store, read)
