"""Upserting exports into the tables. Doing it twice changes nothing."""

from dataclasses import dataclass

import polars as pl

from unheard.ingestion.exports import Reading
from unheard.ingestion.merge_facts import merge_facts
from unheard.ingestion.merge_messages import merge_messages
from unheard.ingestion.staging import Staging
from unheard.ingestion.summaries import summarise
from unheard.store.forgetting import among_forgotten
from unheard.store.schemas import STORED_FACTS, SUMMARIES
from unheard.store.tables import MESSAGES, Store
from unheard.store.transcripts import as_stored, read_shard, until_first_close


@dataclass
class Tally:
    """Each message that was read is new, merged with a copy, or set aside."""

    messages_read: int = 0
    messages_new: int = 0
    messages_merged: int = 0
    messages_set_aside: int = 0
    sessions_new: int = 0
    sessions_changed: int = 0
    ratings_changed: int = 0


def ingest(store: Store, reading: Reading) -> Tally:
    tally = Tally()
    summaries = store.read("sessions", SUMMARIES)
    staging = Staging(store.scratch, summaries)
    for batch in reading.messages():
        tally.messages_read += batch.height
        staging.add(batch)

    old_facts = store.read("facts", STORED_FACTS)
    facts = merge_facts(old_facts, reading.facts)
    staged = staging.sessions
    banned = among_forgotten(store, pl.concat([staged, reading.facts], how="diagonal"), facts)
    if banned.height:
        reading.notes.append(f"Sessions left out because they were forgotten: {banned.height:,}.")
    # A stored session that turns out to be a forgotten customer's leaves with the next purge.
    facts = facts.join(
        banned.join(summaries, "session_id", "anti"), "session_id", "anti", maintain_order="left"
    )
    tally.ratings_changed = _differing(old_facts, facts, "rating").height

    # A late customer id moves a session to another fold, and a late close cuts it.
    recut = summaries.join(
        _differing(old_facts, facts, "customer_id", "closed_at"), "session_id", "semi"
    )
    shards = _Shards(store, facts.select("session_id", "closed_at").drop_nulls(), reading, tally)
    updates = [SUMMARIES.to_frame()]
    for shard in sorted({*staged["shard"].unique(), *recut["shard"].unique()}):
        rows = staging.take(shard)
        allowed = rows.filter(~pl.col("session_id").is_in(banned["session_id"].implode()))
        tally.messages_set_aside += rows.height - allowed.height
        updates.append(shards.upsert(shard, allowed, recut.filter(shard=shard)))

    updated = pl.concat(updates)
    untouched = summaries.join(updated, on="session_id", how="anti")
    tally.sessions_changed = summaries.height - untouched.height
    tally.sessions_new = updated.height - tally.sessions_changed
    tally.messages_merged = tally.messages_read - tally.messages_new - tally.messages_set_aside
    if updated.height:
        store.write("sessions", pl.concat([untouched, updated]).sort("session_id"))
        store.manifest.revision += 1
        store.manifest.sessions += tally.sessions_new
        store.manifest.messages += tally.messages_new
    if not facts.equals(old_facts):
        store.write("facts", facts)
    return tally


class _Shards:
    def __init__(self, store: Store, closes: pl.DataFrame, reading: Reading, tally: Tally) -> None:
        self._store, self._closes, self._reading, self._tally = store, closes, reading, tally
        self._files = store.shard_files()

    def upsert(self, shard: int, incoming: pl.DataFrame, recut: pl.DataFrame) -> pl.DataFrame:
        """Stores a shard's incoming messages, and summarises the sessions that changed."""
        stored = read_shard(self._files.get(shard, []))
        touched = pl.col("session_id").is_in(incoming["session_id"].unique().implode())
        before = stored.filter(touched)
        merged = merge_messages(
            pl.concat([before.with_columns(file=pl.lit(0, pl.Int32)), incoming])
        )
        self._reading.leave_out_conflicts(merged.conflicts)
        self._tally.messages_set_aside += int(merged.conflicts["rows"].sum())
        self._tally.messages_new += merged.messages.height - before.height

        changed = _changed_sessions(before, merged.messages)
        if changed.height:
            stored = stored.filter(~touched).merge_sorted(merged.messages, "session_id")
            self._store.write(MESSAGES, as_stored(stored), shard)
        sessions = pl.concat([changed, recut.select("session_id")]).unique()
        sessions = sessions.join(self._closes, on="session_id", how="left")
        return (
            sessions.join(summarise(until_first_close(stored, sessions)), "session_id", "left")
            .with_columns(shard=shard, revision=self._store.manifest.revision + 1)
            .select(*SUMMARIES)
            .cast(SUMMARIES)
        )


def _changed_sessions(before: pl.DataFrame, after: pl.DataFrame) -> pl.DataFrame:
    if before.is_empty():
        return after.select(pl.col("session_id").unique())
    position = pl.int_range(pl.len()).over("session_id")
    old, new = before.with_columns(position=position), after.with_columns(position=position)
    return new.join(old, on=new.columns, how="anti", nulls_equal=True).select(
        pl.col("session_id").unique()
    )


def _differing(old: pl.DataFrame, new: pl.DataFrame, *columns: str) -> pl.DataFrame:
    both = new.select("session_id", *columns).join(
        old.select("session_id", *columns), "session_id", "left"
    )
    return both.filter(
        pl.any_horizontal(pl.col(c).ne_missing(pl.col(f"{c}_right")) for c in columns)
    )
