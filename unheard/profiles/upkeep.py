"""Keeping the stored topics and profiles in step with the sessions."""

from collections.abc import Callable, Iterable
from datetime import timedelta

import numpy as np
import polars as pl

from unheard.profiles.discovery import refitted, with_new_subjects
from unheard.profiles.sample import Sample
from unheard.profiles.signs import WAITED_LONG, read_signs, returned
from unheard.profiles.terms import Terms
from unheard.profiles.topics import assign
from unheard.schema import CUSTOMER, PROFILE
from unheard.store.schemas import PROFILES, TOPICS
from unheard.store.tables import Store
from unheard.store.transcripts import Partition, messages_of, partitions

LEAST_CHATS = 200
FIT_CHATS = 8_000
# Topics are fitted again each time the desk has grown so much, until a fit has had a full sample.
_REFIT_GROWTH, _RETRY_GROWTH = 3, 1.2
_RECENT_CHATS, _RECENT_DAYS = 1_400, timedelta(days=2)

# Gives what `profile_partition` does for each, with these topics.
ProfilePartitions = Callable[[pl.DataFrame, list[Partition]], Iterable[pl.DataFrame]]


def with_profiles(
    store: Store, sessions: pl.DataFrame, profile: ProfilePartitions
) -> tuple[pl.DataFrame, int]:
    """The session table with the columns of `schema.PROFILE`, and how many sessions had to be
    read. Their profiles are committed together with the topics that they rest on."""
    stored = store.read("profiles", PROFILES).rename({"revision": "_read_at"})
    table = sessions.drop(*PROFILE, strict=False).join(
        stored, "session_id", "left", maintain_order="left"
    )
    chats = (
        table.select(
            *("session_id", "customer_id", "shard", "revision", "closed_at", "started_at"),
            *("messages", "found_topic", "_read_at"),
            _row=pl.int_range(pl.len()),
            is_due=pl.col("revision").ne_missing(pl.col("_read_at")),
        )
    ).filter(pl.col("messages") > 0)
    due = chats.filter("is_due")
    if due.height:
        old = store.read("topics", TOPICS)
        if not (topics := _revised(store, old, chats)).equals(old):
            store.write("topics", topics)
            due = chats
        new = pl.concat(profile(topics, partitions(store.shard_files(), due))).sort("_row")
        table = table.with_columns(
            table[column].clone().scatter(new["_row"], new[column])
            for column in new.drop("_row").columns
        )
        store.write("profiles", table.select(*PROFILES).filter(table["messages"] > 0))
        store.commit()
    table = table.with_columns(waited_long=WAITED_LONG, returned_in_7_days=returned(sessions))
    columns = pl.when(pl.col("messages") > 0).then(pl.col(*PROFILE))
    return table.select(pl.exclude(*PROFILE, "_read_at"), columns), due.height


def profile_partition(topics: pl.DataFrame, partition: Partition) -> pl.DataFrame:
    messages = partition.messages()
    terms = Terms.of(messages)
    profiles = read_signs(messages, terms).with_columns(assign(topics, terms))
    return (
        partition.sessions.select("session_id", "_row")
        .join(profiles, "session_id")
        .drop("session_id")
    )


def sample_of(messages: pl.DataFrame, chats: pl.DataFrame) -> Sample:
    """`chats` has a `session_id` and `customer_id` for each session of the messages, in order."""
    customer = chats.select(CUSTOMER.rank("dense").cast(pl.Int64) - 1).to_series().to_numpy()
    return Sample(Terms.of(messages), customer)


def _revised(store: Store, topics: pl.DataFrame, chats: pl.DataFrame) -> pl.DataFrame:
    if chats.height < LEAST_CHATS:
        return topics
    manifest, news = store.manifest, int(chats["is_due"].sum())
    if _no_longer_hold(store, topics, chats):
        topics, manifest.sessions_at_topic_fit = topics.clear(), 0
    fitted = manifest.sessions_at_topic_fit
    growth = _RETRY_GROWTH if topics.is_empty() else _REFIT_GROWTH
    if chats.height >= growth * fitted and (fitted < FIT_CHATS or topics.is_empty()):
        topics = refitted(topics, _read(store, _thinned(chats, FIT_CHATS)))
        manifest.sessions_at_topic_fit, news = chats.height, 0
    recent = _recent(chats, news).sort("session_id")
    return with_new_subjects(topics, _read(store, recent), recent["age"].to_numpy())


def _no_longer_hold(store: Store, topics: pl.DataFrame, chats: pl.DataFrame) -> bool:
    """Whether most chats now read otherwise, as when the speakers' roles have been put right."""
    rewritten = chats.filter("is_due", pl.col("_read_at").is_not_null())
    if rewritten.height * 2 <= chats["_read_at"].count():
        return False
    some = _thinned(rewritten, _RECENT_CHATS).sort("session_id")
    unmoved = assign(topics, _read(store, some).terms).eq_missing(some["found_topic"])
    return topics.is_empty() or unmoved.sum() * 2 < some.height


def _recent(chats: pl.DataFrame, news: int) -> pl.DataFrame:
    """The latest chats, and half as many from before them, each with its rank by `age`."""
    start = pl.col("started_at")
    lately = chats.select((start > start.max() - _RECENT_DAYS).sum()).item()
    reach = max(_RECENT_CHATS, lately, news)
    # Without times the order of import must do. Within one, ids may be in order of anything.
    shuffled = chats.with_columns(lot=np.random.default_rng(0).random(chats.height))
    order = "started_at", "revision", "lot"
    latest = shuffled.top_k(reach + _RECENT_CHATS // 2, by=order).sort(
        order, descending=True, nulls_last=True
    )
    kept = pl.concat([_thinned(latest.head(reach), _RECENT_CHATS), latest.slice(reach)])
    return kept.with_columns(age=pl.int_range(pl.len()))


def _thinned(chats: pl.DataFrame, most: int) -> pl.DataFrame:
    """At most so many, drawn at random, in the same order."""
    return chats[np.sort(np.random.default_rng(0).permutation(chats.height)[:most])]


def _read(store: Store, chats: pl.DataFrame) -> Sample:
    chats = chats.sort("session_id")
    return sample_of(messages_of(store.shard_files(), chats), chats)
