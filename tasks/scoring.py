"""Scoring with the champion, a shard to a task."""

from collections.abc import Iterator

import polars as pl

from unheard.models.committee import Committee, Version
from unheard.models.scoring import score_partition, with_scores
from unheard.store.sessions import session_table
from unheard.store.tables import Store
from unheard.store.transcripts import Partition
from unheard.tasks.steps import log, map_tasks, step
from unheard.workspace.settings import Settings


def scored_sessions(
    store: Store, settings: Settings, champion: Version | None, full: bool = False
) -> pl.DataFrame:
    """The session table with the champion's `score`, and whether it was `trained` on each."""
    sessions = session_table(store, settings)
    if champion is None:
        return sessions.with_columns(trained=False)
    committee = champion.committee

    def score(parts: list[Partition]) -> Iterator[pl.DataFrame]:
        jobs = [{"committee": committee, "partition": partition} for partition in parts]
        return map_tasks(_score, jobs, settings, "Scoring sessions")

    sessions, scored = with_scores(store, sessions, committee.provenance.id, score, full=full)
    log.info(f"Scored {scored:,} sessions with version {champion.number}, {committee.title}.")
    return sessions


@step
def _score(committee: Committee, partition: Partition) -> pl.DataFrame:
    return score_partition(committee, partition)
