"""The hidden ratings of a simulation, put to use."""

from datetime import date
from typing import Any

import numpy as np
import polars as pl

from unheard.backtest import Rule
from unheard.schema import Status
from unheard.simulation.exports import Simulated
from unheard.simulation.phrasebook import topics

_REPLYING = Rule("happy", "The happy reply", dissatisfied=-1.0)
_GROUPS = {
    "raters": [Status.RATED],
    "non_raters": [Status.UNANSWERED],
    "overall": [Status.RATED, Status.UNANSWERED, Status.PENDING],
}


def answered(
    invitations: pl.DataFrame,
    truth: pl.DataFrame,
    reply_rate: float,
    rng: np.random.Generator,
) -> pl.DataFrame:
    """A list as it comes back, all sent, if this share replies and the happy reply more."""
    answers = invitations.drop("rating").join(
        truth, left_on="session", right_on="session_id", maintain_order="left"
    )
    chances = _REPLYING.chances(answers.select(dissatisfied=pl.col("rating") <= 2), reply_rate)
    replies = pl.Series(rng.random(answers.height) < chances)
    return answers.with_columns(sent=True, rating=pl.when(replies).then("rating"))


def true_shares(
    sessions: pl.DataFrame, truth: pl.DataFrame, dissatisfied_up_to: int
) -> dict[str, float]:
    """The shares dissatisfied that a report on these sessions tries to estimate."""
    dissatisfied = pl.col("rating") <= dissatisfied_up_to
    shares = {
        name: dissatisfied.filter(pl.col("status").is_in(kinds)).mean()
        for name, kinds in _GROUPS.items()
    }
    both = sessions.select("session_id", "status").join(truth, "session_id")
    return both.select(**shares).row(0, named=True)


def true_events(
    made: Simulated,
    dissatisfied_up_to: int,
    *,
    bot_from: date,
    incident_from: date,
    incident_topic: str,
) -> list[dict[str, Any]]:
    """Each event, with the true share dissatisfied in its chats and in those to hold it against."""
    chats = (
        pl.scan_csv(made.messages_path, try_parse_dates=True)
        .group_by("session_id")
        .agg(day=pl.col("timestamp").min().dt.date(), bot=(pl.col("speaker") == "bot").any())
        .join(pl.scan_csv(made.ratings_path).select("session_id", "topic"), "session_id")
        .join(pl.scan_csv(made.truth_path), "session_id")
        .collect()
    )

    def shares(within: pl.Expr, touched: pl.Expr) -> dict[str, Any]:
        dissatisfied = pl.col("rating") <= dissatisfied_up_to
        figures = chats.filter(within).select(
            chats=touched.sum(),
            dissatisfied=dissatisfied.filter(touched).mean(),
            baseline=dissatisfied.filter(~touched).mean(),
        )
        return figures.row(0, named=True)

    day = pl.col("day")
    return [
        {"event": "bot_launch", "since": bot_from.isoformat()}
        | shares(day >= bot_from, pl.col("bot")),
        {"event": "incident", "since": incident_from.isoformat(), "topic": incident_topic}
        | {"about": topics()[incident_topic]["incident"]["about"]}
        | shares(pl.col("topic") == incident_topic, day >= incident_from),
    ]
