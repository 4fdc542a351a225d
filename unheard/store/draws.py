"""The stored record of every plan, and what it tells the estimate."""

from typing import Literal

import polars as pl

Goal = Literal["measure", "teach"]

# Whether anything has been entered on the sheet of a row's plan.
CAME_BACK = pl.any_horizontal(pl.col("sent", "bounced", "rating").is_not_null()).any().over("plan")


def with_followups(
    sessions: pl.DataFrame, draws: pl.DataFrame, *, dissatisfied_up_to: int
) -> pl.DataFrame:
    """The sessions, in their order, with what follow-up has learnt about them.

    For the estimate: `followup_probability`, `followup_invited`, `followup_dissatisfied` and
    `followup_score`, from the measuring draws whose sheet has come back. For training:
    `followup_rating`, the answer to an invitation of either goal, and `followup_label`, whether it
    was dissatisfied. All are null for a session that has a survey rating, however late it came.
    """
    reached, dissatisfied = _reached(), pl.col("rating") <= dissatisfied_up_to
    delivered = reached.sum().over("plan") / pl.col("invited").sum().over("plan")
    measured = (
        draws.filter(pl.col("goal") == "measure")
        .filter(CAME_BACK & reached.any().over("plan"))
        .select(
            "session_id",
            # Invitations that reached nobody only make the draw a smaller one.
            followup_probability=pl.col("probability") * delivered,
            followup_invited=reached,
            followup_dissatisfied=dissatisfied,
            followup_score="score",
        )
    )
    answered = draws.drop_nulls("rating").select(
        "session_id", followup_rating="rating", followup_label=dissatisfied
    )
    added = [*measured.columns[1:], *answered.columns[1:]]
    return (
        sessions.drop(added, strict=False)
        .join(measured, on="session_id", how="left", maintain_order="left", validate="m:1")
        .join(answered, on="session_id", how="left", maintain_order="left", validate="m:1")
        .with_columns(pl.when(pl.col("dissatisfied").is_null()).then(pl.col(added)).name.keep())
    )


def _reached() -> pl.Expr:
    """Whether an invitation got to its customer, in a plan whose sheet has come back."""
    answered = pl.col("rating").is_not_null()
    # A blank means unsent only on a sheet that ticks off what was sent. Otherwise it must count
    # as silence: to take silent customers for unasked ones would narrow the range falsely.
    bounced = pl.col("bounced").fill_null(False)
    ticks_off = (pl.col("sent") & ~answered & ~bounced).any().over("plan")
    return pl.col("invited") & (answered | (pl.col("sent").fill_null(~ticks_off) & ~bounced))
