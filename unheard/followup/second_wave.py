"""A harder try, such as a call, at a random few of the silent invitees (Hansen and Hurwitz 1946).

Those called then stand for all who were silent on the day of the draw.
"""

from collections.abc import Collection
from datetime import datetime, timedelta
from hashlib import sha256

import numpy as np
import polars as pl

from unheard.errors import InputError
from unheard.followup.eligibility import contactable
from unheard.followup.plans import as_draws, customer_codes
from unheard.followup.priorities import priorities
from unheard.followup.sampling import draw, further_chances
from unheard.schema import GIVEN_CUSTOMER_ID, Status
from unheard.store.draws import IS_SECOND_WAVE, SECOND_WAVE
from unheard.store.schemas import DRAWS
from unheard.workspace.followup_settings import FollowupSettings

# Those who may still be put on a call list, of the rows of `silent_invitees`.
CALLABLE = ~pl.col("drawn") & pl.col("followup_rating").is_null()


def silent_invitees(
    sessions: pl.DataFrame,
    draws: pl.DataFrame,
    settings: FollowupSettings,
    *,
    now: datetime | None,
    do_not_contact: Collection[str] = (),
) -> pl.DataFrame:
    """Those whom a second wave would speak for, sorted by id. The cool-down does not hold.

    `sessions` has the follow-up columns. `earlier` is the chance of having been drawn by an
    earlier second wave, and `drawn` whether that happened. Whoever was silent at an earlier one
    stays, though they have answered since: a call may forestall a late answer, so to drop late
    answers from one side only would skew the draw.
    """
    invitations = draws.filter("invited", goal="measure")
    if now is not None and settings.max_age_days is not None:
        recent = pl.col("drawn_at") >= now - timedelta(days=settings.max_age_days)
        invitations = invitations.filter(recent.fill_null(True))
    earlier = (
        draws.filter(IS_SECOND_WAVE)
        .group_by("session_id")
        .agg(earlier=pl.col("probability").sum().clip(upper_bound=1), drawn=pl.col("invited").any())
    )
    invitees = sessions.filter("followup_invited", status=Status.UNANSWERED.value)
    return (
        contactable(invitees, do_not_contact)
        .select(
            "session_id",
            "customer_id",
            "followup_probability",
            "followup_rating",
            given=GIVEN_CUSTOMER_ID,
        )
        .join(invitations.select("session_id", "score", "information"), on="session_id")
        .join(earlier, on="session_id", how="left")
        .filter(pl.col("followup_rating").is_null() | pl.col("drawn").is_not_null())
        .with_columns(pl.col("earlier").fill_null(0), pl.col("drawn").fill_null(False))
        .sort("session_id")
    )


def plan_calls(
    silent: pl.DataFrame, *, budget: int, now: datetime | None = None, seed: int = 0
) -> pl.DataFrame:
    """The rows that a second wave of `budget` calls adds to the draws.

    A row's `probability` is that of being drawn in this second wave and in no earlier one, so a
    session's add up. The same sessions always give the same plan.
    """
    if budget < 1:
        raise InputError(f"The follow-up budget is {budget}. Give at least 1 call.")
    left = silent.select(CALLABLE).to_series().to_numpy()
    if not left.any():
        return DRAWS.to_frame()
    content = sha256(f"{budget} {seed} {silent.select('session_id', 'drawn').rows()}".encode())
    rng = np.random.default_rng(list(content.digest()))

    # Neyman's allocation: by the sessions that an invitee stands for, times the doubt about it.
    p = silent["score"].fill_null(0.5).to_numpy()
    weights = priorities(p, silent["information"].to_numpy())
    weights /= silent["followup_probability"].to_numpy()
    earlier = silent["earlier"].to_numpy()
    chance = further_chances(weights, earlier, left, budget)

    # A late answer may be drawn like anyone, but takes no call and none of the budget.
    invited = ~silent["drawn"].to_numpy() & (rng.random(len(chance)) < chance)
    open_to_call = left & (chance > 0)
    chance[open_to_call], invited[open_to_call] = draw(
        chance[open_to_call], customer_codes(silent.filter(open_to_call)), budget, rng
    )
    pool = silent.with_columns(probability=(1 - earlier) * chance, invited=invited)
    return as_draws(pool.filter(pl.col("probability") > 0), SECOND_WAVE, content.hexdigest(), now)
