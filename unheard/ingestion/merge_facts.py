"""Resolving several statements about a session into what holds now."""

import polars as pl

from unheard.schema import attributes
from unheard.store.clock import tomorrow
from unheard.store.schemas import STORED_FACTS

_RATING = ["rating", "rating_given", "withdrawn", "_rated_at"]
_SPEAKS_OF_RATING = pl.col("rating").is_not_null() | pl.col("withdrawn").fill_null(False)


def merge_facts(stored: pl.DataFrame, statements: pl.DataFrame) -> pl.DataFrame:
    """A row a session, sorted by id. A blank erases nothing; a withdrawal does.

    The newest statement wins by its own time, and where it has none, by the order of arrival.
    """
    statements = statements.with_columns(_rated_at=pl.when(_SPEAKS_OF_RATING).then("stated_at"))
    rows = pl.concat([stored, statements], how="diagonal")
    rows = rows.select(*STORED_FACTS, *sorted(attributes(rows)))
    repeated = rows["session_id"].is_duplicated()
    resolved = pl.concat([rows.filter(~repeated), _resolve(rows.filter(repeated))])
    withdrawn = pl.col("withdrawn").fill_null(False)
    return resolved.with_columns(
        pl.when(~withdrawn).then(pl.col("rating", "rating_given")), withdrawn=withdrawn
    ).sort("session_id")


def _resolve(rows: pl.DataFrame) -> pl.DataFrame:
    ratings = _oldest_first(rows.filter(_SPEAKS_OF_RATING), "_rated_at")
    latest = pl.col("customer_id", "source", *attributes(rows))
    return (
        _oldest_first(rows, "stated_at")
        .group_by("session_id")
        .agg(
            latest.drop_nulls().last(),
            pl.col("stated_at").last(),
            pl.col("offered").max(),
            pl.col("opened_at", "closed_at", "incomplete").min(),  # one whole copy is enough
        )
        .join(ratings.group_by("session_id").agg(pl.col(_RATING).last()), "session_id", "left")
        .select(rows.columns)
    )


def _oldest_first(rows: pl.DataFrame, time: str) -> pl.DataFrame:
    """An undated statement counts as just newer than all that arrived before it. One dated in the
    future counts as older than any other, or nothing could ever correct it."""
    is_possible = (pl.col(time) <= tomorrow()).fill_null(True)
    newest_before = pl.when(is_possible).then(time).cum_max().forward_fill().over("session_id")
    dated = rows.with_columns(pl.coalesce(time, newest_before))
    return dated.sort(is_possible, time, maintain_order=True)
