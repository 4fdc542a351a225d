"""Upserting exports into the tables. Doing it twice changes nothing."""

from dataclasses import dataclass
from datetime import datetime

import polars as pl

from unheard.identity import digests
from unheard.ingestion.exports import Reading
from unheard.ingestion.merge_facts import merge_facts
from unheard.ingestion.shards import Shards
from unheard.ingestion.staging import Staging
from unheard.store import forgetting, retention
from unheard.store.schemas import NAMES, REDACTIONS, STORED_FACTS, SUMMARIES
from unheard.store.tables import Store


@dataclass
class Tally:
    """Each message that was read is new, merged with a copy, or set aside."""

    messages_read: int = 0
    messages_new: int = 0
    messages_merged: int = 0
    messages_set_aside: int = 0
    messages_deleted: int = 0  # stored ones that the help desk has since deleted
    sessions_new: int = 0
    sessions_changed: int = 0
    sessions_deleted: int = 0
    ratings_changed: int = 0


def ingest(store: Store, reading: Reading, cutoff: datetime | None = None) -> Tally:
    """Sessions that ended before the `cutoff` are left out."""
    tally = Tally()
    summaries, old_facts = store.read("sessions", SUMMARIES), store.read("facts", STORED_FACTS)
    staging = Staging(store.scratch, summaries)
    for batch in reading.messages():
        tally.messages_read += batch.height
        staging.add(batch)

    staged, facts = staging.sessions, merge_facts(old_facts, reading.facts)
    known = pl.concat([summaries["session_id"], old_facts["session_id"]])
    barred = _barred(store, reading, staged, facts, known, cutoff)
    is_barred = pl.col("session_id").is_in(barred.implode())
    facts = facts.filter(~is_barred | pl.col("session_id").is_in(old_facts["session_id"].implode()))
    tally.ratings_changed = len(_differing(old_facts, facts.filter(~is_barred), "rating"))
    if not facts.equals(old_facts):
        store.write("facts", facts)
    names, new_names = _add(store, "names", NAMES, reading.names.filter(~is_barred))
    redactions, new_redactions = _add(store, "redactions", REDACTIONS, reading.redactions)

    # A late customer id moves a session to another fold, and a late close cuts it.
    recut = _differing(old_facts, facts, "customer_id", "closed_at")
    restated = summaries.filter(
        pl.col("session_id").is_in(pl.concat([recut, new_names["session_id"]]).implode())
        | forgetting.is_among(summaries["session_id"], new_redactions["session"])
    )
    shards = Shards(store, facts, recut)
    for shard in sorted({*staged["shard"].unique(), *restated["shard"].unique()}):
        rows = staging.take(shard)
        allowed = rows.filter(~is_barred)
        done = shards.upsert(
            shard, allowed, restated.filter(shard=shard)["session_id"], names, redactions
        )
        reading.leave_out_conflicts(done.conflicts)
        tally.messages_new += done.new
        tally.messages_deleted += done.deleted
        tally.messages_set_aside += rows.height - allowed.height + done.refused
        tally.messages_set_aside += int(done.conflicts["rows"].sum())
    updated = shards.finish(summaries)
    tally.sessions_changed = updated.join(summaries, "session_id", "semi").height
    tally.sessions_new = updated.height - tally.sessions_changed
    tally.messages_merged = tally.messages_read - tally.messages_new - tally.messages_set_aside

    # A stored session that the help desk has deleted, or that turns out a forgotten customer's.
    if len(gone := barred.filter(barred.is_in(known.implode()))):
        tally.messages_deleted += forgetting.delete_sessions(store, gone)["messages"]
        tally.sessions_deleted = len(gone)
    return tally


def _barred(
    store: Store,
    reading: Reading,
    staged: pl.DataFrame,
    facts: pl.DataFrame,
    known: pl.Series,
    cutoff: datetime | None,
) -> pl.Series:
    """The sessions that the exports speak of, and that may not be stored."""
    deleted = reading.deleted_sessions
    forgetting.add_tombstones(store, forgetting.as_tombstones("deleted", digests(deleted)))
    ids = pl.concat([staged["session_id"], reading.facts["session_id"], deleted]).unique()
    forgotten = forgetting.among_forgotten(store, ids, facts)
    too_old = ids.clear()
    if cutoff:
        newcomers = ids.filter(~ids.is_in(pl.concat([known, forgotten]).implode())).to_frame()
        newcomers = newcomers.join(staged, "session_id", "left").join(
            facts.select(*STORED_FACTS), "session_id", "left"
        )
        too_old = retention.too_old(store, newcomers, cutoff)
    for why, sessions in [
        ("they were forgotten, or deleted in the help desk", forgotten),
        ("they are older than privacy.retention_days", too_old),
    ]:
        if len(sessions):
            reading.notes.append(f"Sessions left out because {why}: {len(sessions):,}.")
    return pl.concat([forgotten, too_old])


def _add(
    store: Store, table: str, schema: pl.Schema, rows: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Adds to a table that is a set of rows. Gives all its rows, and those that are new."""
    old = store.read(table, schema)
    new = rows.unique().join(old, schema.names(), "anti").sort(schema.names())
    if new.height:
        store.write(table, old := pl.concat([old, new]))
    return old, new


def _differing(old: pl.DataFrame, new: pl.DataFrame, *columns: str) -> pl.Series:
    both = new.select("session_id", *columns).join(
        old.select("session_id", *columns), "session_id", "left"
    )
    differs = pl.any_horizontal(pl.col(c).ne_missing(pl.col(f"{c}_right")) for c in columns)
    return both.filter(differs)["session_id"]
