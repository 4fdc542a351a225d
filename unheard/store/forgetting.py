"""Removing sessions from the tables, and keeping them out."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np
import polars as pl
from numpy.typing import NDArray

from unheard.identity import digests
from unheard.store.schemas import DRAWS, LABELS, SCORES, STORED_FACTS, SUMMARIES, TOMBSTONES
from unheard.store.tables import MESSAGES, Store
from unheard.store.transcripts import as_stored, read_shard

_TABLES_BY_SESSION = {
    "sessions": SUMMARIES,
    "facts": STORED_FACTS,
    "scores": SCORES,
    "draws": DRAWS,
    "labels": LABELS,
}


def tombstones(kind: str, hashes: Sequence[int] | NDArray[np.int64]) -> pl.DataFrame:
    return pl.DataFrame({"kind": [kind] * len(hashes), "digest": hashes}, TOMBSTONES)


def is_forgotten(stones: pl.DataFrame, ids: pl.Series) -> pl.Series:
    """Whether each id has a tombstone. The series is named `session_id` or `customer_id`."""
    buried = stones.filter(kind=ids.name)["digest"]
    if buried.is_empty():
        return pl.repeat(False, len(ids), eager=True)
    return pl.Series(digests(ids.fill_null(""))).is_in(buried.implode()) & ids.is_not_null()


def among_forgotten(store: Store, rows: pl.DataFrame, facts: pl.DataFrame) -> pl.DataFrame:
    """The sessions in `rows` that were forgotten, or whose customer was. Marks the latter too."""
    stones = store.read("forgotten", TOMBSTONES)
    if stones.is_empty():
        return rows.select("session_id").clear()
    sessions = rows.select("session_id").unique().join(facts, on="session_id", how="left")
    by_session = is_forgotten(stones, sessions["session_id"])
    by_customer = is_forgotten(stones, sessions["customer_id"]) & ~by_session
    if by_customer.any():
        theirs = sessions["session_id"].filter(by_customer)
        _bury(store, tombstones("session_id", digests(theirs)))
        store.manifest.purge_pending = True
    return sessions.filter(by_session | by_customer).select("session_id")


def expired(store: Store, before: datetime) -> pl.DataFrame:
    """Tombstones for the sessions that ended before a time."""
    summaries = store.read("sessions", SUMMARIES)
    ended = summaries.filter(pl.col("ended_at") < before)
    undelivered = store.read("facts", STORED_FACTS).join(summaries, "session_id", "anti")
    stale = undelivered.filter(pl.coalesce("opened_at", "stated_at") < before)
    return tombstones("session_id", digests(pl.concat([ended["session_id"], stale["session_id"]])))


def forget(store: Store, new_stones: pl.DataFrame) -> dict[str, int]:
    """Deletes every row that a tombstone, old or new, speaks of. Gives the count by table."""
    stones = _bury(store, new_stones)
    tables = {name: store.read(name, schema) for name, schema in _TABLES_BY_SESSION.items()}
    facts = tables["facts"]
    of_customers = facts["session_id"].filter(is_forgotten(stones, facts["customer_id"]))
    ids = pl.concat([table["session_id"] for table in tables.values()]).unique()
    gone = pl.concat([ids.filter(is_forgotten(stones, ids)), of_customers]).unique()
    _bury(store, tombstones("session_id", digests(of_customers)))

    is_gone = pl.col("session_id").is_in(gone.implode())
    removed = {MESSAGES: 0}
    files = store.shard_files()
    for shard in tables["sessions"].filter(is_gone)["shard"].unique().sort():
        messages = read_shard(files[shard])
        kept = messages.filter(~is_gone)
        removed[MESSAGES] += messages.height - kept.height
        store.write(MESSAGES, as_stored(kept), shard)
    for name, table in tables.items():
        kept = table.filter(~is_gone)
        if "customer_id" in kept.columns:
            kept = kept.filter(~is_forgotten(stones, kept["customer_id"]))
        removed[name] = table.height - kept.height
        if removed[name]:
            store.write(name, kept)
    store.manifest.sessions -= removed["sessions"]
    store.manifest.messages -= removed[MESSAGES]
    store.manifest.purge_pending = True
    return removed


def _bury(store: Store, new_stones: pl.DataFrame) -> pl.DataFrame:
    old = store.read("forgotten", TOMBSTONES)
    stones = pl.concat([old, new_stones]).unique().sort("kind", "digest")
    if stones.height > old.height:
        store.write("forgotten", stones)
    return stones
