"""The session table: everything known about each session, joined from the stored tables."""

from datetime import datetime, timedelta

import polars as pl

from unheard.identity import is_placeholder, placeholder_note
from unheard.schema import IN_SCOPE, SESSIONS, TIME, Status, attributes
from unheard.store.clock import first_stray_time
from unheard.store.draws import with_followups
from unheard.store.schemas import DRAWS, STORED_FACTS, SUMMARIES
from unheard.store.tables import Store
from unheard.workspace.settings import Settings

_TIMES_OF_DAY = ["night", "morning", "afternoon", "evening"]


def session_table(store: Store, settings: Settings) -> pl.DataFrame:
    """`schema.SESSIONS` without scores, with the follow-up columns and the attributes."""
    facts = store.read("facts", STORED_FACTS)
    table = store.read("sessions", SUMMARIES).join(
        facts.drop("closed_at"), on="session_id", how="full", coalesce=True, maintain_order="left"
    )
    if not table["session_id"].is_sorted():
        table = table.sort("session_id")
    table = _with_believable_times(table.with_columns(pl.coalesce("started_at", "opened_at")))
    placeholder, customer = is_placeholder(table["customer_id"]), pl.col("customer_id")
    table = with_circumstances(table, settings.timezone).with_columns(
        pl.col("messages", "words").fill_null(0),
        customer_id=pl.when(~placeholder).then(customer),
        _placeholder_id=pl.when(placeholder).then(customer),
        status=_status(newest_data(table), settings),
        dissatisfied=pl.col("rating") <= settings.dissatisfied_up_to,
        score=pl.lit(None, pl.Float64),
    )
    internal = ("shard", "revision", "closed_at", "_placeholder_id", "_misdated")
    table = table.select(*SESSIONS, *internal, *attributes(facts))
    draws = store.read("draws", DRAWS)
    return with_followups(table, draws, dissatisfied_up_to=settings.dissatisfied_up_to)


def newest_data(sessions: pl.DataFrame) -> datetime | None:
    """The last message's time."""
    newest: datetime | None = sessions.select(pl.col("ended_at").max()).item()
    return newest


def oddities(sessions: pl.DataFrame) -> list[str]:
    """A sentence for each kind of value that the session table does not take at its word."""
    notes = []
    if placeholders := sessions["_placeholder_id"].count():
        notes.append(placeholder_note(placeholders))
    if misdated := sessions["_misdated"].sum():
        notes.append(f"Chats with a date in the future, which counts as unknown: {misdated:,}.")
    return notes


def window_opens(newest: datetime | None, settings: Settings) -> datetime | None:
    """Sessions that ended after this may still get their rating."""
    return newest - timedelta(hours=settings.rating_window_hours) if newest else None


def labelled(sessions: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """The sessions to learn from: the newest with a survey rating or a follow-up answer."""
    rating = pl.coalesce("rating", "followup_rating")
    known = sessions.filter(IN_SCOPE, rating.is_not_null()).with_columns(
        rating=rating, dissatisfied=rating <= settings.dissatisfied_up_to
    )
    # Shuffled first, since the ids of sessions without times may be in order of rating.
    shuffled = known.sample(fraction=1, shuffle=True, seed=0)
    newest = shuffled.sort("ended_at", maintain_order=True).tail(settings.train.max_sessions)
    return newest.sort("shard", "session_id")


def missing_ratings(sessions: pl.DataFrame, needed: int) -> str:
    dissatisfied = int(sessions["dissatisfied"].sum())
    have = {"dissatisfied": dissatisfied, "satisfied": sessions.height - dissatisfied}
    return " and ".join(
        f"{n} {kind} of the {needed} needed" for kind, n in have.items() if n < needed
    )


def with_circumstances(summaries: pl.DataFrame, timezone: str) -> pl.DataFrame:
    """Adds the columns of `schema.CIRCUMSTANCES`."""
    duration = (pl.col("ended_at") - pl.col("started_at")).dt.total_seconds(fractional=True)
    hour = pl.col("started_at").dt.convert_time_zone(timezone).dt.hour()
    return summaries.with_columns(
        log_messages=pl.when(pl.col("messages") > 0).then(pl.col("messages").log()),
        log_duration=duration.log1p(),
        log_wait=pl.when(duration.is_not_null()).then(pl.col("longest_wait").fill_null(0).log1p()),
        time_of_day=pl.lit(pl.Series(_TIMES_OF_DAY)).gather(hour // 6),
    ).drop("longest_wait")


def _with_believable_times(table: pl.DataFrame) -> pl.DataFrame:
    stray = pl.lit(first_stray_time(pl.concat([table["started_at"], table["ended_at"]])), TIME)
    started, ended = ((pl.col(end) >= stray).fill_null(False) for end in ("started_at", "ended_at"))
    return table.with_columns(
        pl.when(~started).then("started_at"),
        pl.when(~ended).then("ended_at"),
        _misdated=started | ended,
    )


def _status(newest: datetime | None, settings: Settings) -> pl.Expr:
    window = pl.lit(window_opens(newest, settings), TIME)
    return (
        pl.when(pl.col("incomplete") | pl.col("shard").is_null())
        .then(pl.lit(Status.INCOMPLETE))
        .when(pl.col("messages").fill_null(0) < settings.min_messages)
        .then(pl.lit(Status.TOO_SHORT))
        .when(pl.col("rating").is_not_null())
        .then(pl.lit(Status.RATED))
        .when(~pl.col("offered"))
        .then(pl.lit(Status.NEVER_ASKED))
        .when((pl.col("ended_at") > window) | pl.col("_misdated"))
        .then(pl.lit(Status.PENDING))
        .otherwise(pl.lit(Status.UNANSWERED))
        .cast(SESSIONS["status"])
    )
