"""What was known of each customer when the chat began."""

import re

import polars as pl

from unheard import schema
from unheard.errors import InputError
from unheard.workspace.followup_settings import FollowupSettings

# A help desk's other attributes (tags, agent, who disconnected) are mostly filled in afterwards.
_USUALLY_KNOWN = {
    *("channel", "brand", "source", "country", "region", "language", "locale", "device"),
    *("browser", "platform", "os", "referrer", "landingpage", "pageviews", "visits", "plan"),
    *("tier", "segment", "age", "tenure", "tenuredays", "accountmonths", "orders"),
}
_DERIVED = ("history", "time_of_day")
_REGULAR = 3  # earlier chats


def at_start(sessions: pl.DataFrame, settings: FollowupSettings) -> pl.DataFrame:
    """A row a session, sorted by id: its attributes at the start, and `_label` where known."""
    own = schema.attributes(sessions)
    if settings.start_attributes is None:
        names = [name for name in own if re.sub(r"[\W_]", "", name.lower()) in _USUALLY_KNOWN]
    else:
        names = [name for name in dict.fromkeys(settings.start_attributes) if name not in _DERIVED]
        if unknown := [name for name in names if name not in own]:
            raise InputError(
                f"`followup.start_attributes` names '{unknown[0]}', which is not an attribute "
                f"known when a chat starts. Choose from: {', '.join([*own, *_DERIVED])}."
            )
    answers = [name for name in ("dissatisfied", "followup_label") if name in sessions]
    table = sessions.select(
        *("session_id", "customer_id", "started_at", "ended_at", "dissatisfied", "time_of_day"),
        *names,
        _label=pl.coalesce(answers),
    )
    if not table["session_id"].is_sorted():
        table = table.sort("session_id")
    return table.select(*names, "time_of_day", "_label").with_columns(_history(table))


def _history(sessions: pl.DataFrame) -> pl.Series:
    """`new`, `returning`, or how the latest rated chat went, from chats that had already ended.

    Null without a customer id or a time. One attribute, since separate ones (a count of chats, a
    last rating) would make cells that no visitor can fall in.
    """
    chats = (
        sessions.select("customer_id", "started_at", "ended_at", "dissatisfied")
        .with_row_index("row")
        .drop_nulls(["customer_id", "started_at"])
        .with_columns(pl.col("customer_id").rank("dense"))
    )
    past = (
        chats.with_columns(ended_at=pl.max_horizontal("started_at", "ended_at"))
        .sort("ended_at", "row")
        .select(
            "customer_id",
            "ended_at",
            earlier=pl.int_range(1, pl.len() + 1).over("customer_id"),
            unhappy=pl.col("dissatisfied").forward_fill().over("customer_id"),
        )
    )
    state = (
        pl.when(pl.col("earlier").is_null())
        .then(pl.lit("new"))
        .when(pl.col("unhappy"))
        .then(pl.lit("last dissatisfied"))
        .when(~pl.col("unhappy"))
        .then(pl.lit("last satisfied"))
        .when(pl.col("earlier") >= _REGULAR)
        .then(pl.lit("regular"))
        .otherwise(pl.lit("returning"))
    )
    known = (
        chats.sort("started_at")
        .join_asof(
            past,
            left_on="started_at",
            right_on="ended_at",
            by="customer_id",
            allow_exact_matches=False,
            check_sortedness=False,
        )
        .select("row", history=state)
    )
    rows = sessions.select(row=pl.int_range(pl.len(), dtype=pl.UInt32))
    return rows.join(known, on="row", how="left", maintain_order="left")["history"]
