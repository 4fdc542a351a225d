"""A workspace's own rated sessions, ready to have their ratings hidden."""

from dataclasses import dataclass

import polars as pl

from unheard.backtest.traits import with_traits
from unheard.errors import InputError
from unheard.features.transcripts import Transcripts
from unheard.models.refit import LinearRefit
from unheard.schema import Status, circumstances
from unheard.store.sessions import missing_ratings, session_table
from unheard.store.tables import Store
from unheard.store.transcripts import messages_of
from unheard.workspace.settings import Settings

# Each draw refits five models, so more sessions than this would take hours and add little.
_MOST_SESSIONS = 20_000


@dataclass(frozen=True)
class OwnRatings:
    sessions: pl.DataFrame
    refit: LinearRefit
    circumstances: list[str]


def own_ratings(store: Store, settings: Settings, seed: int) -> OwnRatings:
    sessions = session_table(store, settings)
    rated = sessions.filter(status=Status.RATED)
    if missing := missing_ratings(rated, settings.min_ratings):
        raise InputError(f"Too few ratings for a backtest: {missing}. Ingest more first.")
    rated = rated.sample(min(rated.height, _MOST_SESSIONS), seed=seed).sort("session_id")
    transcripts = Transcripts.from_messages(messages_of(store.shard_files(), rated))
    return OwnRatings(
        with_traits(rated, transcripts), LinearRefit(transcripts, rated), circumstances(sessions)
    )
