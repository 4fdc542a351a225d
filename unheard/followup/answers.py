"""Enter what came back: answers into the draws, and readers' labels into their own table."""

import polars as pl

from unheard.store.draws import CAME_BACK, IS_SECOND_WAVE
from unheard.store.schemas import DRAW_KEY, LABEL_KEY

# Null means "does not say".
ANSWERS = pl.Schema(
    {
        "plan": pl.String(),
        "session_id": pl.String(),
        "sent": pl.Boolean(),
        "bounced": pl.Boolean(),
        "rating": pl.Int8(),  # on the 1-5 scale
    }
)

_SAID = ("sent", "bounced", "rating")


def record_answers(draws: pl.DataFrame, answers: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """The draws with the answers entered, and sentences that tell the user what happened.

    A session is invited once a wave at most, so its id and wave find the invitation. A later
    value replaces an earlier one, and a blank never erases.
    """
    said = (
        _with_waves(_with_full_ids(answers, draws), draws)
        .group_by("session_id", "is_call")
        .agg(pl.col(_SAID).drop_nulls().last())
        .filter(pl.any_horizontal(pl.col(_SAID).is_not_null()))
    )
    merged = draws.with_columns(is_call=IS_SECOND_WAVE).join(
        said.with_columns(invited=True), ["session_id", "is_call", "invited"], "left", suffix="_new"
    )
    rating, new = pl.col("rating"), pl.col("rating_new")
    invited = draws.filter("invited")
    updated = merged.with_columns(pl.coalesce(f"{name}_new", name).alias(name) for name in _SAID)
    to_call = updated.filter(IS_SECOND_WAVE).filter(~CAME_BACK, "invited")
    counts = {
        "New follow-up answers: {:,}.": merged.filter(rating.is_null(), new.is_not_null()).height,
        "Follow-up answers that changed: {:,}.": merged.filter(rating != new).height,
        "Answers to teach picks, which train the model and stay out of the estimate: {:,}.": (
            merged.filter(new.is_not_null(), goal="teach").height
        ),
        "Answers from customers on a call list, which count as calls once that list is entered "
        "too: {:,}.": said.drop_nulls("rating").join(to_call, "session_id", "semi").height,
        "Answers on a call list from invitees who were not drawn for a call, which are not "
        "stored: {:,}.": (
            said.filter("is_call", rating.is_not_null())
            .join(invited, on="session_id", how="semi")
            .join(invited.filter(IS_SECOND_WAVE), on="session_id", how="anti")
            .height
        ),
        "Answers for sessions that were never invited, which stay out of the estimate: {:,}.": (
            said.drop_nulls("rating").join(invited, on="session_id", how="anti").height
        ),
    }
    notes = [note.format(count) for note, count in counts.items() if count]
    return updated.select(draws.columns).sort(DRAW_KEY), notes or ["No new follow-up answers."]


def record_labels(stored: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    """All labels so far. A reader's later label of a session replaces the earlier one."""
    both = pl.concat([stored, labels.drop_nulls("dissatisfied")])
    return both.unique(LABEL_KEY, keep="last").sort(LABEL_KEY)


def _with_waves(answers: pl.DataFrame, draws: pl.DataFrame) -> pl.DataFrame:
    """Add `is_call`, by each row's plan.

    Rows that name none are about calls if all their invitees were drawn for one.
    """
    invited = draws.filter("invited")
    waves = invited.select("plan", is_call=IS_SECOND_WAVE).unique()
    answers = answers.join(waves, on="plan", how="left", maintain_order="left")
    unnamed = answers.filter(pl.col("is_call").is_null()).join(invited, "session_id", "semi")
    uncalled = unnamed.join(invited.filter(IS_SECOND_WAVE), "session_id", "anti")
    return answers.with_columns(pl.col("is_call").fill_null(uncalled.is_empty()))


def _with_full_ids(answers: pl.DataFrame, draws: pl.DataFrame) -> pl.DataFrame:
    """Give back the leading zeros that a spreadsheet drops from ids, where that is clear."""
    padded = (
        draws.filter("invited", pl.col("session_id").str.contains(r"^0\d+$"))
        .select(
            "plan",
            full="session_id",
            session_id=pl.col("session_id").str.replace(r"^0+(\d+)$", "${1}"),
        )
        .unique(["plan", "session_id"], keep="none")
        .join(draws, on=["plan", "session_id"], how="anti")
    )
    return answers.join(
        padded, on=["plan", "session_id"], how="left", maintain_order="left"
    ).with_columns(session_id=pl.coalesce("full", "session_id"))
