from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit

from unheard.followup.answers import ANSWERS
from unheard.followup.eligibility import eligible
from unheard.followup.plans import plan
from unheard.schema import SESSIONS
from unheard.store.schemas import DRAWS
from unheard.workspace.followup_settings import FollowupSettings


class Desk:
    """Builds session tables, plans and answers."""

    now = datetime(2026, 3, 31, tzinfo=UTC)

    @staticmethod
    def sessions(size, **columns):
        """Unanswered sessions s000, s001, ..., but for what `columns` says."""
        given = pl.DataFrame({"session_id": [f"s{row:03}" for row in range(size)]})
        defaults = {"score": np.linspace(0.05, 0.9, size), "status": pl.lit("unanswered")}
        given = given.with_columns(
            **{
                name: pl.Series(values) if isinstance(values, list) else values
                for name, values in (defaults | columns).items()
            }
        )
        given = given.cast({name: SESSIONS[name] for name in given.columns if name in SESSIONS})
        return pl.concat([SESSIONS.to_frame(), given], how="diagonal")

    @staticmethod
    def votes(pool):
        """A committee whose disagreement depends on the score alone."""
        return expit(logit(pool["score"].to_numpy())[:, None] + np.linspace(-0.5, 0.5, 5))

    def night(self, sessions, draws=None, *, budget, goal="measure", now=None, seed=0, **settings):
        """All draws, after one more plan."""
        draws = DRAWS.to_frame() if draws is None else draws
        pool = eligible(sessions, draws, FollowupSettings(**settings), now=now, goal=goal)
        rows = plan(pool, self.votes(pool), budget=budget, goal=goal, now=now, seed=seed)
        return pl.concat([draws, rows])

    @staticmethod
    def answers(session_ids, **columns):
        given = pl.DataFrame({"session_id": session_ids}).with_columns(
            **{
                name: pl.Series(values) if isinstance(values, list) else pl.lit(values)
                for name, values in columns.items()
            }
        )
        return pl.concat([ANSWERS.to_frame(), given], how="diagonal_relaxed").cast(ANSWERS)


@pytest.fixture(scope="session")
def desk():
    return Desk()
