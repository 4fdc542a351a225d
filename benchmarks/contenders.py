"""One contender's work on simulated files, in a process of its own. Prints its seconds as JSON."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

# Peer (a) would take most of an hour, so it runs on one session in this many, and is scaled.
SAMPLING = 20
EPOCHS = 20

seconds: dict[str, float] = {}


@contextmanager
def timed(name: str, scale: float = 1) -> Iterator[None]:
    started = time.perf_counter()
    yield
    seconds[name] = scale * (time.perf_counter() - started)


def product(exports: Path, workspace: Path) -> None:
    from unheard.cli.session import preparing

    with preparing(workspace, None) as opened:
        from prefect import flow

        from unheard.store.tables import transaction
        from unheard.tasks.scoring import scored_sessions
        from unheard.tracking.registry import Registry

    @flow
    def benchmark() -> None:
        champion = Registry(opened).champion()
        with timed("score"), transaction(opened.store) as store:
            scored_sessions(store, opened.settings, champion, full=True)

    benchmark()


def tfidf(exports: Path, workspace: Path) -> None:
    from benchmarks.peers import tfidf as peer

    rated = _ratings(exports).drop_nulls("rating")
    model = peer.fit(
        peer.documents(
            _stored(workspace)
            .join(rated.lazy(), "session_id", "semi", maintain_order="left")
            .collect()
        ),
        (rated["rating"] <= 2).to_numpy(),
    )
    with timed("score"):
        peer.score(model, peer.documents(_stored(workspace).select("session_id", "text").collect()))


def paper(exports: Path, workspace: Path) -> None:
    from benchmarks.peers import paper_recipe as peer

    sessions = _ratings(exports).gather_every(SAMPLING)
    rated = sessions["rating"].is_not_null().to_numpy()
    with timed("read"):
        messages = pl.read_csv(exports / "messages.csv", try_parse_dates=True)
    messages = messages.rename({"timestamp": "sent_at"}).join(
        sessions, "session_id", "semi", maintain_order="left"
    )
    with timed("tokenise", SAMPLING):
        chats = peer.tokenise(messages)
    with timed("embed", SAMPLING):
        vectors = peer.embed(chats)
    with timed("pad", SAMPLING):
        ids = peer.pad(chats, vectors)
    model, labels = peer.Lstm(vectors), (sessions["rating"].drop_nulls() <= 2).to_numpy()
    with timed("fit", SAMPLING):
        peer.fit(model, ids[rated], labels, EPOCHS, stop_early=False)
    with timed("predict", SAMPLING):
        peer.score(model, ids)


def _ratings(exports: Path) -> pl.DataFrame:
    return pl.read_csv(exports / "ratings.csv", columns=["session_id", "rating"]).sort("session_id")


def _stored(workspace: Path) -> pl.LazyFrame:
    """The same Parquet files that the product scores from."""
    shards = workspace.glob("store/messages/shard=*/*.parquet")
    return pl.scan_parquet(sorted(shards, key=lambda file: int(file.parent.name.split("=")[1])))


if __name__ == "__main__":
    contender = {"product": product, "tfidf": tfidf, "paper": paper}[sys.argv[1]]
    contender(Path(sys.argv[2]), Path(sys.argv[3]))
    print(json.dumps(seconds))
