"""Deriving each chat's topic and signs, a shard to a task."""

from collections.abc import Iterator

import polars as pl

from unheard.profiles.upkeep import profile_partition, with_profiles
from unheard.store.tables import Store
from unheard.store.transcripts import Partition
from unheard.tasks.steps import log, map_tasks, step
from unheard.workspace.settings import Settings


def profiled_sessions(store: Store, settings: Settings, sessions: pl.DataFrame) -> pl.DataFrame:
    """The whole session table, in the same order, with the columns of `schema.PROFILE`."""

    def profile(topics: pl.DataFrame, parts: list[Partition]) -> Iterator[pl.DataFrame]:
        jobs = [{"topics": topics, "partition": partition} for partition in parts]
        return map_tasks(_profile, jobs, settings, "Reading topics and signs")

    sessions, read = with_profiles(store, sessions, profile)
    topics = sessions["found_topic"].drop_nulls().n_unique()
    log.info(f"Read {read:,} sessions for their signs and topics. Topics found so far: {topics}.")
    return sessions


@step
def _profile(topics: pl.DataFrame, partition: Partition) -> pl.DataFrame:
    return profile_partition(topics, partition)
