"""CPU time of each follow-up step on synthetic sessions: `python -m benchmarks.followup_speed`."""

import argparse
import resource
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import expit

from benchmarks.followup_desks import print_table
from unheard import CellMatcher
from unheard.estimation.answers import estimate_followup
from unheard.estimation.results import Interval, ModelRange
from unheard.followup.answers import record_answers
from unheard.followup.eligibility import eligible
from unheard.followup.plans import plan as make_plan
from unheard.followup.targeting.cells import informative_cells
from unheard.schema import SESSIONS, TIME
from unheard.store.draws import with_followups
from unheard.store.schemas import DRAWS
from unheard.workspace.followup_settings import FollowupSettings

ATTRIBUTES, BUDGET = 40, 1_000
Result = TypeVar("Result")


def synthetic(size: int, rng: np.random.Generator) -> pl.DataFrame:
    """A year of sessions. Half the attributes are numbers and half categories, all as strings."""
    score = rng.beta(1, 2, size)
    rated = pl.Series(rng.random(size) < 0.16)
    start = pl.Series(rng.integers(0, 365 * 86_400 * 10**6, size)).cast(TIME)
    table = pl.select(
        session_id=pl.int_range(size).cast(pl.String).str.zfill(9),
        customer_id=pl.Series(rng.integers(0, size, size)).cast(pl.String),
        started_at=start,
        ended_at=start + pl.duration(minutes=10),
        status=pl.when(rated).then(pl.lit("rated")).otherwise(pl.lit("unanswered")),
        dissatisfied=pl.when(rated).then(pl.Series(rng.random(size) < score)),
        score=pl.Series(score),
    ).cast({"status": SESSIONS["status"]})
    for place in range(ATTRIBUTES):
        values = pl.Series(f"a{place}", rng.geometric(0.3 if place % 2 else 0.001, size))
        text = ("v" if place % 2 else "") + values.cast(pl.String)
        table = table.with_columns(text.alias(values.name))
    return pl.concat([SESSIONS.to_frame(), table], how="diagonal")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=2_000_000)
    rng = np.random.default_rng(0)
    sessions = synthetic(parser.parse_args().sessions, rng)
    names = tuple(f"a{place}" for place in range(ATTRIBUTES))
    settings = FollowupSettings(start_attributes=names, max_age_days=None)
    rows = []

    def timed(name: str, step: Callable[[], Result]) -> Result:
        start = time.process_time()
        result = step()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        rows.append([name, f"{time.process_time() - start:.1f}", f"{peak:.1f}"])
        return result

    timed("(the input table)", lambda: None)
    rules = timed("informative_cells", partial(informative_cells, sessions, settings))
    visitors = sessions.with_columns(history=pl.lit("new"))
    timed("match_all", partial(CellMatcher(rules).match_all, visitors))
    sessions = sessions.drop(names)
    del visitors

    no_draws = DRAWS.to_frame()
    pool = timed("eligible", partial(eligible, sessions, no_draws, settings, now=None))
    votes = expit(rng.normal(size=(pool.height, 5)))
    plan = partial(make_plan, pool, votes, budget=BUDGET)
    draws = timed("plan: measure", plan)
    words = sparse.random_array((pool.height, 10_000), density=0.001, format="csr", rng=rng)
    timed("plan: teach", partial(plan, goal="teach", vectors=words))

    answers = draws.filter("invited").select("plan", "session_id", "sent", "bounced", "rating")
    answers = answers.with_columns(rating=pl.Series(rng.integers(1, 6, BUDGET), dtype=pl.Int8))
    draws, _ = timed("record_answers", partial(record_answers, draws, answers.head(400)))
    join = partial(with_followups, sessions, draws, dissatisfied_up_to=2)
    table = timed("with_followups", join).filter(status="unanswered").with_columns(p="score")
    model = ModelRange(
        Interval(0.35, 0.3, 0.4),
        {"transcript": Interval(0.33, 0.3, 0.36), "selection": Interval(0.37, 0.34, 0.4)},
    )
    timed("estimate_followup", partial(estimate_followup, table, lambda _: model))
    print_table(["Step", "CPU seconds", "Peak memory so far, GB"], rows)


if __name__ == "__main__":
    main()
