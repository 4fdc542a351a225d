"""Found topics against scikit-learn, and from night to night: `python -m benchmarks.topics`."""

import argparse
import codecs
import os
import time
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from benchmarks.corpora import NAMES
from benchmarks.measuring import print_table
from unheard.ingestion.arrivals import find_exports
from unheard.ingestion.exports import Reading
from unheard.ingestion.ingest import ingest
from unheard.profiles.upkeep import profile_partition, with_profiles
from unheard.simulation import simulate
from unheard.store.sessions import session_table
from unheard.store.tables import transaction
from unheard.workspace.layout import Workspace

START = date(2026, 1, 1)
PEER_SEEDS = 3


class Desk:
    """A workspace that takes in files, and derives topics and signs as a night does."""

    def __init__(self, folder: Path) -> None:
        self.workspace = Workspace.at(folder / "workspace").create()
        self.folder, self.chats, self.days, self.seconds = folder, 0, 0, 0.0

    def night(self, messages: Path, facts: Path) -> pl.DataFrame:
        with transaction(self.workspace.store) as store:
            ingest(store, Reading(find_exports([messages], [facts], None, self.workspace)), None)
            store.commit()
            sessions = session_table(store, self.workspace.settings)
            started = time.process_time()
            table, _ = with_profiles(
                store, sessions, lambda topics, parts: (profile_partition(topics, p) for p in parts)
            )
            self.seconds = time.process_time() - started
        return table

    def simulated(self, chats: int, days: int, incident: str | None = None) -> pl.DataFrame:
        start = START + timedelta(days=self.days)
        self.made = simulate(
            self.folder / str(self.days),
            sessions=chats,
            days=days,
            start=start,
            seed=self.days,
            first_id=self.chats,
            incident_from=start if incident else None,
            incident_topic=incident or "delivery",
        )
        self.chats, self.days = self.chats + chats, self.days + days
        return self.night(self.made.messages_path, self.made.ratings_path)


def agreement(labels: pl.Series, found: np.ndarray) -> np.ndarray:
    return np.array(
        [normalized_mutual_info_score(labels, found), adjusted_rand_score(labels, found)]
    )


def best_peers(messages: pl.DataFrame, chats: pl.DataFrame) -> Iterator[np.ndarray]:
    """NMF, then k-means: each figure for the best of three texts, as a mean over seeds.

    They are told the true number of topics, and see only the chats that have one label.
    """
    said = chats.join(
        messages.filter(speaker="customer"), "session_id", "left", maintain_order="left_right"
    )
    text, k = pl.col("text").fill_null(""), chats["label"].n_unique()
    texts = said.group_by("session_id", maintain_order=True).agg(
        first=text.first(), opening=text.head(2).str.join(" "), whole=text.str.join(" ")
    )
    vectoriser = TfidfVectorizer(stop_words="english", min_df=5, sublinear_tf=True)
    matrices = [vectoriser.fit_transform(column) for column in texts.drop("session_id")]
    for peer in (
        lambda matrix, seed: (
            NMF(k, max_iter=500, random_state=seed).fit_transform(matrix).argmax(1)
        ),
        lambda matrix, seed: KMeans(k, n_init=10, random_state=seed).fit_predict(matrix),
    ):
        figures = [
            [agreement(chats["label"], peer(matrix, seed)) for seed in range(PEER_SEEDS)]
            for matrix in matrices
        ]
        yield np.mean(figures, axis=1).max(axis=0)


def quality(scratch: Path) -> None:
    """A chat without a topic counts as being in one more."""
    cases = {}
    for chats in (500, 1_500, 20_000):
        made = simulate(scratch / f"made{chats}", sessions=chats, seed=chats)
        cases[f"Simulator, {chats:,} chats"] = made.messages_path, made.ratings_path, "topic"
    if corpora := os.environ.get("UNHEARD_CORPORA"):
        star = Path(corpora, "star/messages.csv.gz"), Path(corpora, "star/sessions.csv.gz")
        cases["`star`"] = *star, "domain"
        ciphered = pl.read_csv(star[0], infer_schema=False).with_columns(
            pl.col("text").map_elements(lambda text: codecs.encode(text, "rot13"), pl.String)
        )
        ciphered.write_csv(scratch / "ciphered.csv")
        cases["`star` in ROT13"] = scratch / "ciphered.csv", star[1], "domain"

    rows = []
    for number, (name, (messages, facts, label)) in enumerate(cases.items()):
        table = Desk(scratch / str(number)).night(messages, facts).filter(pl.col("messages") > 0)
        chats = table.select("session_id", "found_topic", label=label)
        chats = chats.filter(~pl.col("label").str.contains("+", literal=True))
        ours = agreement(chats["label"], chats["found_topic"].fill_null("").to_numpy())
        peers = best_peers(pl.read_csv(messages, infer_schema=False), chats)
        topics = f"{table['found_topic'].drop_nulls().n_unique()} of {chats['label'].n_unique()}"
        without = f"{chats['found_topic'].is_null().mean():.0%}"
        rows.append(
            [name, topics, without, *("{:.2f}, {:.2f}".format(*it) for it in (ours, *peers))]
        )
    print_table(["NMI, ARI", "Topics", "No topic", "unheard", "NMF", "k-means"], rows)


def moved(before: pl.DataFrame, after: pl.DataFrame) -> str:
    """The share of the chats that had a topic, and now have another or none."""
    both = before.drop_nulls("found_topic").join(after, "session_id")
    return f"{both['found_topic'].ne_missing(both['found_topic_right']).mean():.1%}"


def incidents(scratch: Path) -> None:
    """480 chats a day: four weeks, five quiet nights, then three of an incident."""
    rows = []
    for topic in ("delivery", "billing", "returns", "battery", "connection", "account"):
        desk = Desk(scratch / topic)
        desk.days = len(rows)  # and so another seed
        first = desk.simulated(28 * 480, 28)
        quiet = [desk.simulated(480, 1) for _ in range(5)][-1]
        found: dict[str, int] = {}
        for night in (1, 2, 3):
            last = desk.simulated(480, 1, incident=topic)
            new = set(last["found_topic"]) - set(quiet["found_topic"])
            found = dict.fromkeys(new, night) | found
        named = "; ".join(f"{name} (night {night})" for name, night in found.items())
        rows.append([topic, moved(first, quiet), named or "none", moved(quiet, last)])
    print_table(["Incident in", "Moved by quiet nights", "New topics", "Moved by those"], rows)


def quiet_nights(scratch: Path) -> None:
    """Real chats, dealt at random: half on the first night, and the rest over twenty."""
    if not (corpora := os.environ.get("UNHEARD_CORPORA")):
        return
    rows = []
    for name in NAMES:
        desk, tables = Desk(scratch / name), []
        messages, facts = (
            pl.read_csv(Path(corpora, name, f"{file}.csv.gz"), infer_schema=False)
            for file in ("messages", "sessions")
        )
        nights = np.random.default_rng(0).integers(-19, 21, facts.height).clip(0)
        for night in range(21):
            files = scratch / f"{name}{night}.csv", scratch / f"{name}{night}-facts.csv"
            tonight = facts.filter(nights == night)
            chats = messages.join(tonight, "session_id", "semi", maintain_order="left")
            chats.drop("timestamp").write_csv(files[0])
            tonight.write_csv(files[1])
            tables.append(desk.night(*files))
        first, last = (it["found_topic"].drop_nulls().n_unique() for it in (tables[0], tables[-1]))
        without = f"{tables[-1]['found_topic'].is_null().mean():.0%}"
        rows.append([f"`{name}`", first, last - first, moved(tables[0], tables[-1]), without])
    print_table(["Corpus", "Topics", "Added in 20 nights", "Moved", "No topic"], rows)


def growth(scratch: Path) -> None:
    desk, rows, before = Desk(scratch), [], None
    for total in (300, 600, 1_000, 2_000, 3_000, 6_000, 10_000, 30_000):
        table = desk.simulated(total - desk.chats, 30)
        figures = agreement(table["topic"], table["found_topic"].fill_null("").to_numpy())
        names = table["found_topic"].drop_nulls().unique().sort()
        changed = "" if before is None else moved(before, table)
        rows.append([f"{total:,}", "{:.2f}, {:.2f}".format(*figures), changed, "; ".join(names)])
        before = table
    print_table(["Chats", "NMI, ARI", "Moved", "Topics"], rows)


def speed(scratch: Path) -> None:
    desk, rows = Desk(scratch), []
    for chats, days in [(174_000, 365), (480, 1), (480, 1), (480, 1)]:
        desk.simulated(chats, days)
        rows.append([f"{chats:,}", f"{desk.seconds:.2f}"])
    print_table(["New chats", "CPU seconds"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (quality, incidents, quiet_nights, growth, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=[[], *parts], help="default: all")
    for name in parser.parse_args().parts or parts:
        with TemporaryDirectory() as folder:
            parts[name](Path(folder))
