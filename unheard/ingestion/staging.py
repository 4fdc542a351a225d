"""Sorting incoming messages by shard on disk, so that an export of any size fits in memory."""

from pathlib import Path

import polars as pl

from unheard.ingestion.exports import NUMBERED_MESSAGES
from unheard.schema import TIME

SHARD_SESSIONS = 5_000


class Staging:
    """A session stays in the shard that it first went to. New ones fill the last shard."""

    def __init__(self, folder: Path, summaries: pl.DataFrame) -> None:
        self._folder = folder
        self._files: dict[int, list[Path]] = {}
        self._places = summaries.select("session_id", "shard")
        last = self._places.select(pl.col("shard").max()).item() or 0
        self._next_slot = last * SHARD_SESSIONS + self._places.filter(shard=last).height
        self._touched: list[pl.DataFrame] = [
            self._places.clear().with_columns(last_message=pl.lit(None, TIME))
        ]
        folder.mkdir(exist_ok=True)

    def add(self, messages: pl.DataFrame) -> None:
        ids = messages.select(pl.col("session_id").unique(maintain_order=True))
        known = self._places.filter(pl.col("session_id").is_in(ids["session_id"].implode()))
        slots = self._next_slot + pl.int_range(pl.len())
        new = ids.join(known, on="session_id", how="anti", maintain_order="left").with_columns(
            shard=(slots // SHARD_SESSIONS).cast(pl.Int32)
        )
        self._next_slot += new.height
        self._places = pl.concat([self._places, new])
        placed = messages.join(pl.concat([known, new]), on="session_id", maintain_order="left")
        self._touched.append(
            placed.group_by("session_id", "shard").agg(last_message=pl.col("sent_at").max())
        )
        for (shard,), rows in placed.partition_by("shard", as_dict=True, include_key=False).items():
            files = self._files.setdefault(shard, [])
            files.append(self._folder / f"{shard}-{len(files)}.arrow")
            rows.write_ipc(files[-1])

    @property
    def sessions(self) -> pl.DataFrame:
        """The id, shard and `last_message`'s time of each session with staged messages."""
        return pl.concat(self._touched).group_by("session_id", "shard").max()

    def take(self, shard: int) -> pl.DataFrame:
        """A shard's staged messages, in the order in which they came."""
        parts = [pl.read_ipc(file.read_bytes()) for file in self._files.pop(shard, [])]
        return pl.concat([NUMBERED_MESSAGES.to_frame(), *parts])
