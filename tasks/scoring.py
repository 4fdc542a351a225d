"""Scoring the sessions that are new, changed, or last scored by another model."""

import polars as pl

from unheard.models.committee import Committee, Version
from unheard.schema import IN_SCOPE
from unheard.store.schemas import SCORES
from unheard.store.sessions import session_table
from unheard.store.tables import Store
from unheard.store.transcripts import Partition, partitions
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
    stored = SCORES.to_frame() if full else store.read("scores", SCORES)
    current = stored.filter(model_id=committee.provenance.id).drop("model_id")
    sessions = sessions.drop("score").join(
        current, ["session_id", "revision"], "left", maintain_order="left"
    )

    due = sessions.with_row_index("_row").filter(IN_SCOPE, pl.col("score").is_null())
    due = due.select("_row", "session_id", "customer_id", "shard", "closed_at")
    if due.height:
        jobs = [
            {"committee": committee, "partition": p} for p in partitions(store.shard_files(), due)
        ]
        new = pl.concat(map_tasks(_score, jobs, settings, "Scoring sessions")).sort("_row")
        sessions = sessions.with_columns(
            sessions[column].clone().scatter(new["_row"], new[column])
            for column in ("score", "trained")
        )
        scores = sessions.drop_nulls("score").with_columns(model_id=pl.lit(committee.provenance.id))
        store.write("scores", scores.select(*SCORES))
        store.commit()
    log.info(f"Scored {due.height:,} sessions with version {champion.number}, {committee.title}.")
    return sessions.with_columns(
        pl.when(IN_SCOPE).then("score"), pl.col("trained").fill_null(False)
    )


@step
def _score(committee: Committee, partition: Partition) -> pl.DataFrame:
    folds, trained = committee.folds(partition.sessions)
    score = committee.score(committee.read(partition.messages()), folds)
    return partition.sessions.select("_row", score=score, trained=trained)
