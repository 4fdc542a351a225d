"""The real rated corpora, which are read from the folder that UNHEARD_CORPORA names."""

import os
from pathlib import Path

import polars as pl

from unheard.identity import is_placeholder
from unheard.ingestion.summaries import summarise
from unheard.schema import SPEAKER, TIME
from unheard.store.sessions import with_circumstances

NAMES = ("casino", "ieval", "star", "taobao")


def load(name: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The messages and the table of a corpus's rated sessions, both in order of session id."""
    if "UNHEARD_CORPORA" not in os.environ:
        raise SystemExit("Set UNHEARD_CORPORA to the folder that holds the corpora.")
    folder = Path(os.environ["UNHEARD_CORPORA"]) / name
    return load_files(folder / "messages.csv.gz", folder / "sessions.csv.gz")


def load_files(chats: Path, ratings: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The same for any clean pair of files, such as the simulator's."""
    messages = pl.read_csv(chats, infer_schema=False).select(
        "session_id",
        sent_at=pl.col("timestamp").str.to_datetime("%+", time_zone="UTC").cast(TIME),
        speaker=pl.col("speaker").cast(SPEAKER),
        text=pl.col("text").fill_null(""),
    )
    messages = messages.sort("session_id", maintain_order=True)
    facts = pl.read_csv(ratings, infer_schema=False).with_columns(pl.col("rating").cast(pl.Int8))
    if "customer_id" not in facts.columns:
        facts = facts.with_columns(customer_id=pl.lit(None, pl.String))
    # As the product does, so that it and its peers have the same folds.
    facts = facts.with_columns(pl.when(~is_placeholder(facts["customer_id"])).then("customer_id"))
    sessions = (
        with_circumstances(summarise(messages), "UTC")
        .join(facts, on="session_id", maintain_order="left")
        .filter(pl.col("rating").is_not_null(), pl.col("messages") >= 4)
        .with_columns(dissatisfied=pl.col("rating") <= 2)
    )
    return messages.join(sessions, on="session_id", how="semi", maintain_order="left"), sessions
