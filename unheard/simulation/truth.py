"""The hidden ratings of a simulation, put to use."""

import polars as pl

from unheard.schema import Status

_GROUPS = {
    "raters": [Status.RATED],
    "non_raters": [Status.UNANSWERED],
    "overall": [Status.RATED, Status.UNANSWERED, Status.PENDING],
}


def answered(invitations: pl.DataFrame, truth: pl.DataFrame) -> pl.DataFrame:
    """An invitation list as it comes back if every invitee answers."""
    answers = invitations.drop("rating").join(truth, left_on="session", right_on="session_id")
    return answers.with_columns(sent=True)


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
