"""The stored record of every plan, and what it tells the estimate."""

from hashlib import sha256
from typing import Literal

import polars as pl

Goal = Literal["measure", "teach"]
SECOND_WAVE = "second_wave"  # in the place of a goal

IS_SECOND_WAVE = pl.col("goal") == SECOND_WAVE
# Whether anything has been entered on the sheet of a row's plan.
CAME_BACK = pl.any_horizontal(pl.col("sent", "bounced", "rating").is_not_null()).any().over("plan")


def with_followups(
    sessions: pl.DataFrame, draws: pl.DataFrame, *, dissatisfied_up_to: int
) -> pl.DataFrame:
    """The sessions, in their order, with what follow-up has learnt about them.

    For the estimate: `followup_probability`, `followup_invited`, `followup_dissatisfied`,
    `followup_score`, `followup_call_probability` and `followup_called`, from the measuring draws
    and second waves whose sheet has come back. For training: `followup_rating`, the answer to any
    invitation or call, and `followup_label`, whether it was dissatisfied. All are null for a
    session that has a survey rating, however late it came.
    """
    dissatisfied = pl.col("followup_rating") <= dissatisfied_up_to
    measuring = _answers(draws.filter(pl.col("goal") != "teach"))
    measured = (
        _first_wave(draws)
        .join(_second_wave(draws), on="session_id", how="left")
        .join(
            measuring.select("session_id", followup_dissatisfied=dissatisfied), "session_id", "left"
        )
    )
    answered = _answers(draws).with_columns(followup_label=dissatisfied)
    added = [*measured.columns[1:], *answered.columns[1:]]
    return (
        sessions.drop(added, strict=False)
        .join(measured, on="session_id", how="left", maintain_order="left", validate="m:1")
        .join(answered, on="session_id", how="left", maintain_order="left", validate="m:1")
        .with_columns(pl.when(pl.col("dissatisfied").is_null()).then(pl.col(added)).name.keep())
    )


def awaited(draws: pl.DataFrame) -> pl.DataFrame:
    """The invitations and calls that would measure, on sheets that have not come back."""
    return draws.filter("invited", pl.col("goal") != "teach").filter(~CAME_BACK)


def in_sheet_order(invited: pl.DataFrame) -> pl.DataFrame:
    """Random within a plan, so whoever sends only the first part still sends a fair sample."""
    places = [
        sha256(f"{plan} {session}".encode()).hexdigest()
        for plan, session in invited.select("plan", "session_id").iter_rows()
    ]
    return invited.sort("plan", pl.Series(places, dtype=pl.String))


def _answers(draws: pl.DataFrame) -> pl.DataFrame:
    """Of one who answered in both waves, the answer to the invitation."""
    answered = draws.drop_nulls("rating").sort(IS_SECOND_WAVE)
    return answered.unique("session_id", keep="first").select(
        "session_id", followup_rating="rating"
    )


def _first_wave(draws: pl.DataFrame) -> pl.DataFrame:
    reached = _reached()
    return (
        draws.filter(pl.col("goal") == "measure")
        .filter(CAME_BACK & reached.any().over("plan"))
        .select(
            "session_id",
            # Invitations that reached nobody only make the draw a smaller one.
            followup_probability=pl.col("probability") * _share_of_invited(reached),
            followup_invited=reached,
            followup_score="score",
        )
    )


def _second_wave(draws: pl.DataFrame) -> pl.DataFrame:
    """Each silent invitee's chance of a call, over all second waves, and whether one was tried."""
    rows = draws.filter(IS_SECOND_WAVE).filter(CAME_BACK)
    # A call that fails leaves its customer as unknown as before, so here a bounce is silence.
    tried = _reached() | pl.col("bounced").fill_null(False)
    # One who answered the invitation late needs no call, and counts if the sheet got that far.
    replied = draws.filter(~IS_SECOND_WAVE).drop_nulls("rating")["session_id"]
    late = pl.col("session_id").is_in(replied.implode())
    passed = tried.cum_sum(reverse=True).over("plan") > 0
    finished = (tried | late).all().over("plan")
    calls = in_sheet_order(rows.filter("invited")).select(
        "plan", "session_id", called=tried | (late & (passed | finished))
    )
    called = pl.col("called").fill_null(False)
    return (
        rows.join(calls, on=["plan", "session_id"], how="left")
        .with_columns(called, pl.col("probability") * _share_of_invited(called))
        .filter(pl.col("called").any().over("plan"))
        .group_by("session_id")
        .agg(
            followup_call_probability=pl.col("probability").sum().clip(upper_bound=1),
            followup_called=pl.col("called").any(),
        )
    )


def _share_of_invited(rows: pl.Expr) -> pl.Expr:
    return rows.sum().over("plan") / pl.col("invited").sum().over("plan")


def _reached() -> pl.Expr:
    """Whether an invitation got to its customer, in a plan whose sheet has come back."""
    answered = pl.col("rating").is_not_null()
    # A blank means unsent only on a sheet that ticks off what was sent. Otherwise it must count
    # as silence: to take silent customers for unasked ones would narrow the range falsely.
    bounced = pl.col("bounced").fill_null(False)
    ticks_off = (pl.col("sent") & ~answered & ~bounced).any().over("plan")
    return pl.col("invited") & (answered | (pl.col("sent").fill_null(~ticks_off) & ~bounced))
