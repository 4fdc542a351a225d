"""Rewriting shards of messages, and keeping the sessions' summaries in step with them."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from unheard.ingestion.merge_messages import merge_messages
from unheard.ingestion.names import without_names
from unheard.ingestion.redactions import without_deleted
from unheard.ingestion.summaries import summarise
from unheard.store.schemas import SUMMARIES
from unheard.store.tables import MESSAGES, Store
from unheard.store.transcripts import as_stored, read_shard, until_first_close


@dataclass(frozen=True)
class Upsert:
    new: int  # messages
    deleted: int  # stored messages that the help desk has since deleted
    refused: int  # incoming ones that it has
    conflicts: pl.DataFrame


class Shards:
    """Call `finish` after the last change."""

    def __init__(self, store: Store, facts: pl.DataFrame, recut: pl.Series | None = None) -> None:
        """The `recut` sessions need a new summary even if their messages stay as they are."""
        self._recut = (facts["session_id"].clear() if recut is None else recut).implode()
        self._store, self._files = store, store.shard_files()
        self._closes = facts.select("session_id", "closed_at").drop_nulls()
        self._summaries = [SUMMARIES.to_frame()]

    def upsert(
        self,
        shard: int,
        incoming: pl.DataFrame,
        restated: pl.Series,
        names: pl.DataFrame,
        redactions: pl.DataFrame,
    ) -> Upsert:
        """Merges a shard's incoming messages in. Of the `restated` sessions, more is known now."""
        stored = read_shard(self._files.get(shard, []))
        ids = pl.concat([incoming["session_id"].unique(), restated])
        touched = pl.col("session_id").is_in(ids.implode())
        before = stored.filter(touched)
        kept, taken = (without_deleted(rows, redactions) for rows in (before, incoming))
        copies = pl.concat([kept.with_columns(file=pl.lit(0, pl.Int32)), taken])
        merged = merge_messages(without_names(copies, names))

        changed = _changed_sessions(before, merged.messages)
        if len(changed):
            stored = stored.filter(~touched).merge_sorted(merged.messages, "session_id")
            self._store.write(MESSAGES, as_stored(stored), shard)
            self._store.manifest.messages += merged.messages.height - before.height
            if before.join(merged.messages, ["session_id", "text"], "anti").height:
                self._store.manifest.features_stale = True  # words have gone
        self._summarise(
            shard, stored, pl.concat([changed, restated.filter(restated.is_in(self._recut))])
        )
        return Upsert(
            new=merged.messages.height - kept.height,
            deleted=before.height - kept.height,
            refused=incoming.height - taken.height,
            conflicts=merged.conflicts,
        )

    def edit(self, change: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
        """Applies a change to the text of every stored message."""
        for shard, files in self._files.items():
            before = read_shard(files)
            after = change(before)
            if (differs := after["text"] != before["text"]).any():
                self._store.write(MESSAGES, as_stored(after), shard)
                self._summarise(shard, after, after["session_id"].filter(differs))

    def summarise_all(self) -> None:
        self._store.manifest.messages = 0
        for shard, files in self._files.items():
            messages = read_shard(files)
            self._store.manifest.messages += messages.height
            self._summarise(shard, messages, messages["session_id"])

    def finish(self, old: pl.DataFrame) -> pl.DataFrame:
        """Stores the old summaries with the new ones in their place, and gives the new ones."""
        new = pl.concat(self._summaries)
        if new.height:
            both = pl.concat([old.join(new, "session_id", "anti"), new]).sort("session_id")
            self._store.write("sessions", both)
            self._store.manifest.revision += 1
            self._store.manifest.sessions = both.height
        return new

    def _summarise(self, shard: int, messages: pl.DataFrame, ids: pl.Series) -> None:
        sessions = ids.unique().to_frame().join(self._closes, on="session_id", how="left")
        self._summaries.append(
            sessions.join(summarise(until_first_close(messages, sessions)), "session_id", "left")
            .with_columns(shard=shard, revision=self._store.manifest.revision + 1)
            .select(*SUMMARIES)
            .cast(SUMMARIES)
        )


def _changed_sessions(before: pl.DataFrame, after: pl.DataFrame) -> pl.Series:
    if before.is_empty():
        return after["session_id"].unique()
    position = pl.int_range(pl.len()).over("session_id")
    both = pl.concat([rows.with_columns(position=position) for rows in (before, after)])
    return both["session_id"].filter(both.is_unique()).unique()
