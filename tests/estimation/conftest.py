import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from benchmarks.scored_sessions import START


@pytest.fixture(scope="session")
def desk():
    """Synthetic scored chats. Each cause is a number, or an expression of the other columns."""

    def make(
        days=42, a_day=300, *, share=0.25, answers=0.16, canned=0.0, drift=0.0, seed=0, **columns
    ):
        rng, size = np.random.default_rng(seed), days * a_day
        day = np.repeat(np.arange(days), a_day)
        seconds = pl.lit(((day + rng.random(size)) * 86_400).astype(int))
        table = pl.select(
            day=day,
            started_at=pl.lit(START) + pl.duration(seconds=seconds),
            team=rng.choice(list("abcde"), size),
            topic=rng.choice(list("vwxyz"), size),
            luck=rng.random(size),
        ).with_columns(**columns)

        def values(cause):
            return table.with_columns(_cause=cause)["_cause"].to_numpy()

        table = table.with_columns(truth=rng.random(size) < values(share))
        own_words = 2 * table["truth"].to_numpy() - 2 + 1.2 * rng.normal(size=size) + values(drift)
        agents = 0.4 * table["truth"].to_numpy() + 0.5 * rng.normal(size=size) + values(canned)
        return table.with_columns(
            score=expit(own_words + agents),
            own_words_score=expit(own_words),
            dissatisfied=pl.when(pl.lit(rng.random(size) < values(answers))).then("truth"),
        )

    return make
