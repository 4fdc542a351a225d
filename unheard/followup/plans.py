"""Turn the eligible sessions into a plan, and the plan into an invitation list."""

from datetime import datetime
from hashlib import sha256
from typing import get_args

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import sparray

from unheard.errors import InputError
from unheard.followup.committee import mean_kl
from unheard.followup.priorities import priorities
from unheard.followup.sampling import draw, weighted_order
from unheard.followup.teaching import varied_batch
from unheard.schema import CUSTOMER, GIVEN_CUSTOMER_ID
from unheard.store.draws import Goal, in_sheet_order
from unheard.store.schemas import DRAWS


def plan(
    eligible: pl.DataFrame,
    votes: ArrayLike | None,
    *,
    budget: int,
    goal: Goal = "measure",
    vectors: sparray | None = None,
    now: datetime | None = None,
    seed: int = 0,
) -> pl.DataFrame:
    """The rows that a new plan adds to the draws, sorted by session.

    It invites `budget` customers, or all if there are fewer. `votes` and `vectors` (word counts,
    for `teach`) have a row for each row of `eligible`. Without a committee or scores, a measuring
    draw is an even one. The same sessions always give the same plan.
    """
    if budget < 1:
        raise InputError(f"The follow-up budget is {budget}. Give at least 1 invitation.")
    if goal not in get_args(Goal):
        raise InputError(f"The follow-up goal is '{goal}'. Give 'measure' or 'teach'.")
    if eligible.is_empty():
        return DRAWS.to_frame()
    if votes is None and goal == "teach":
        raise InputError("Teaching needs a trained model. Train one, or use the goal 'measure'.")
    information = np.zeros(eligible.height) if votes is None else mean_kl(votes)
    if any(it is not None and it.shape[0] != eligible.height for it in (information, vectors)):
        raise InputError("Votes and vectors need one row for each eligible session.")

    pool = (
        eligible.select("session_id", "customer_id", "score", given=GIVEN_CUSTOMER_ID)
        .with_columns(information=information)
        .with_row_index("row")
        .sort("session_id")
    )
    content = sha256(f"{goal} {budget} {seed} {pool['session_id'].str.join(' ').item()}".encode())
    p = pool["score"].cast(pl.Float64).fill_null(0.5).to_numpy()
    information = pool["information"].to_numpy()
    rng = np.random.default_rng(list(content.digest()))
    if goal == "measure":
        probability, invited = draw(priorities(p, information), customer_codes(pool), budget, rng)
        pool = pool.with_columns(probability=probability, invited=invited)
    else:
        # In proportion to the information, since the very top teaches one corner over and over.
        ranking = weighted_order(information + 1e-12, rng)
        words = None if vectors is None else vectors.tocsr()[pool["row"].to_numpy()]
        picks = varied_batch(ranking, customer_codes(pool), words, budget)
        pool = pool[np.sort(picks)].with_columns(probability=None, invited=True)

    return as_draws(pool, goal, content.hexdigest(), now)


def as_draws(pool: pl.DataFrame, goal: str, digest: str, now: datetime | None) -> pl.DataFrame:
    """A pool with its chances and invitees, as the rows of a plan."""
    day = "" if now is None else f"{now:%Y-%m-%d}-"
    pool = pool.with_columns(
        plan=pl.lit(f"{day}{goal.replace('_', '-')}-{digest[:8]}"),
        customer_id="given",
        goal=pl.lit(goal),
        drawn_at=pl.lit(now),
        sent=None,
        bounced=None,
        rating=None,
    )
    return pool.select(DRAWS.names()).cast(DRAWS)


def invitation_sheet(plan: pl.DataFrame, draws: pl.DataFrame | None = None) -> pl.DataFrame:
    """The invitees with no answer in `draws` yet, and empty columns for what happens next."""
    invited = plan.filter("invited")
    if draws is not None:
        invited = invited.join(draws.drop_nulls("rating"), on="session_id", how="anti")
    return in_sheet_order(invited).select(
        "plan",
        session="session_id",
        customer="customer_id",
        probability=pl.col("probability").round_sig_figs(4),
        **dict.fromkeys(("sent", "bounced", "rating"), pl.lit(None, pl.String)),
    )


def customer_codes(pool: pl.DataFrame) -> NDArray[np.intp]:
    """Codes from 0."""
    return pool.select(CUSTOMER.rank("dense") - 1).to_series().to_numpy().astype(np.intp)
