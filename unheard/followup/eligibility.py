"""Who may be asked."""

from collections.abc import Collection
from datetime import datetime, timedelta

import polars as pl

from unheard.estimation.stats.active_inference import recalibrated
from unheard.followup.sheets import read_do_not_contact
from unheard.schema import GIVEN_CUSTOMER_ID, Status
from unheard.store.draws import Goal
from unheard.store.schemas import DRAWS
from unheard.store.sessions import newest_data
from unheard.store.tables import Store
from unheard.workspace.followup_settings import FollowupSettings
from unheard.workspace.settings import Settings


def eligible_sessions(
    store: Store, settings: Settings, sessions: pl.DataFrame, goal: Goal = "measure"
) -> pl.DataFrame:
    return eligible(
        sessions,
        store.read("draws", DRAWS),
        settings.followup,
        now=newest_data(sessions),
        do_not_contact=read_do_not_contact(settings.followup.do_not_contact),
        goal=goal,
    )


def eligible(
    sessions: pl.DataFrame,
    draws: pl.DataFrame,
    settings: FollowupSettings,
    *,
    now: datetime | None,
    do_not_contact: Collection[str] = (),
    goal: Goal = "measure",
) -> pl.DataFrame:
    """The unanswered sessions that may enter the next plan, sorted by id, `score` calibrated.

    `now` is the time of the newest data. Where a time is unknown, no chat is too old and no
    cool-down ends. `do_not_contact` holds customer or session ids.
    """
    # One measuring draw a session keeps its chance known. Teaching may still pick those it passed.
    taken = draws if goal == "measure" else draws.filter("invited")
    candidates = _calibrated(sessions).filter(pl.col("status") == Status.UNANSWERED.value)
    if now is not None and settings.max_age_days is not None:
        oldest = now - timedelta(days=settings.max_age_days)
        recent = pl.coalesce("ended_at", "started_at") >= oldest
        candidates = candidates.filter(recent.fill_null(True))
    return (
        contactable(candidates, do_not_contact)
        .join(taken, on="session_id", how="anti")
        .join(_cooling(sessions, draws, settings, now), on="customer_id", how="anti")
        .sort("session_id")
    )


def contactable(sessions: pl.DataFrame, do_not_contact: Collection[str]) -> pl.DataFrame:
    if not do_not_contact:
        return sessions
    barred = pl.select(_loosely(pl.lit(pl.Series(list(do_not_contact))))).to_series().implode()
    # Stored ids start with the name of their source, which the help desk's own list lacks.
    ids = [GIVEN_CUSTOMER_ID, pl.col("session_id")]
    ids += [it.str.strip_prefix(pl.col("source") + ":") for it in ids]
    return sessions.filter(~_loosely(it).is_in(barred).fill_null(False) for it in ids)


def _calibrated(sessions: pl.DataFrame) -> pl.DataFrame:
    """Scores checked against the ratings, so that a bad model leaves the draw an even one."""
    if not sessions["session_id"].is_sorted():
        sessions = sessions.sort("session_id")
    scored = sessions.drop_nulls("score")
    outcomes = scored["dissatisfied"]
    if outcomes.count() == 0:
        return sessions
    p = recalibrated(
        scored["score"].to_numpy(),
        outcomes.is_not_null().to_numpy(),
        outcomes.fill_null(False).to_numpy(),
    )
    score = sessions["score"]
    return sessions.with_columns(score.clone().scatter(score.is_not_null().arg_true(), p))


def _cooling(
    sessions: pl.DataFrame, draws: pl.DataFrame, settings: FollowupSettings, now: datetime | None
) -> pl.DataFrame:
    """The customers invited too lately to be invited again."""
    asked = draws.filter("invited", pl.col("sent").fill_null(True) | pl.col("rating").is_not_null())
    if now is not None:
        # Inclusive, so that even with no cool-down a rerun on the same data spares them.
        lately = pl.col("drawn_at") >= now - timedelta(days=settings.cool_down_days)
        asked = asked.filter(lately.fill_null(True))
    # A customer id can arrive, or change, after the draw.
    today = sessions.select("session_id", "customer_id").join(asked, on="session_id", how="semi")
    return pl.concat([asked.select("customer_id"), today.select("customer_id")])


def _loosely(ids: pl.Expr) -> pl.Expr:
    """An id without what typing or a spreadsheet changes. Sparing one too many is safe."""
    plain = ids.str.to_lowercase().str.replace_all(r"[\W_]", "")
    return plain.str.replace(r"^0+(\d+)$", "${1}")
