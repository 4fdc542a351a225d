"""Scoring the sessions that are new, changed, or last scored by another model."""

from collections.abc import Callable, Iterable

import polars as pl

from unheard.models.committee import Committee
from unheard.schema import IN_SCOPE
from unheard.store.schemas import SCORES
from unheard.store.tables import Store
from unheard.store.transcripts import Partition, partitions

# Gives what `score_partition` does for each, here or on a cluster.
ScorePartitions = Callable[[list[Partition]], Iterable[pl.DataFrame]]


def with_scores(
    store: Store, sessions: pl.DataFrame, model_id: str, score: ScorePartitions, *, full: bool
) -> tuple[pl.DataFrame, int]:
    """The session table with `score` and whether the model was `trained` on each, and how many
    sessions had to be scored. Their scores are committed."""
    stored = store.read("scores", SCORES)
    if full or "own_words_score" not in stored:  # format 1 has none
        stored = SCORES.to_frame()
    current = stored.filter(model_id=model_id).drop("model_id")
    sessions = sessions.drop("score").join(
        current, ["session_id", "revision"], "left", maintain_order="left"
    )

    due = sessions.with_row_index("_row").filter(IN_SCOPE, pl.col("score").is_null())
    due = due.select("_row", "session_id", "customer_id", "shard", "closed_at")
    if due.height:
        new = pl.concat(score(partitions(store.shard_files(), due))).sort("_row")
        sessions = sessions.with_columns(
            sessions[column].clone().scatter(new["_row"], new[column])
            for column in ("score", "own_words_score", "trained")
        )
        scores = sessions.drop_nulls("score").with_columns(model_id=pl.lit(model_id))
        store.write("scores", scores.select(*SCORES))
        store.commit()
    trained = pl.col("trained").fill_null(False)
    return sessions.with_columns(
        pl.when(IN_SCOPE).then(pl.col("score", "own_words_score")), trained
    ), due.height


def score_partition(committee: Committee, partition: Partition) -> pl.DataFrame:
    folds, trained = committee.folds(partition.sessions)
    score, own_words = committee.both_scores(committee.read(partition.messages()), folds)
    return partition.sessions.select(
        "_row", score=score, own_words_score=pl.Series(own_words, nan_to_null=True), trained=trained
    )
