"""Learning curves for each way to pick whom to ask: `python -m benchmarks.followup_teaching`.

A repeat starts from a few ratings, given mostly by the happy, and adds answers a batch at a time.
Three sessions in ten are never asked, and judge the model. Every way shares each repeat's start.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from benchmarks.followup_desks import DESKS, NGRAM, Desk, print_table
from unheard.backtest import RULES
from unheard.estimation.stats.arrays import Flags, Floats
from unheard.estimation.stats.intervals import Z95
from unheard.followup.committee import mean_kl, vote_entropy
from unheard.followup.plans import plan
from unheard.followup.targeting.cells import informative_cells
from unheard.followup.targeting.matcher import CellMatcher
from unheard.followup.targeting.visitors import at_start
from unheard.models.ngram import Ngram
from unheard.store.draws import Goal
from unheard.workspace.followup_settings import FollowupSettings

START, BATCH, ROUNDS = 400, 100, 4
HAPPY = next(rule for rule in RULES if rule.name == "happy")


@dataclass(frozen=True)
class Round:
    desk: Desk
    known: Flags
    open: Flags
    votes: Floats
    rng: np.random.Generator

    def best(self, merit: Floats) -> Flags:
        """The open sessions of most merit, ties broken at random."""
        order = np.lexsort((self.rng.random(len(merit)), -merit, ~self.open))
        return np.isin(np.arange(len(merit)), order[:BATCH])

    def planned(self, goal: Goal, votes: Floats) -> Flags:
        sessions = self.desk.sessions.with_columns(score=self.desk.scores(self.votes))
        vectors = self.desk.encoded(Ngram)[np.flatnonzero(self.open)]
        pool = sessions.filter(self.open)
        picks = plan(pool, votes[self.open], budget=BATCH, goal=goal, vectors=vectors)
        invited = picks.filter("invited")["session_id"]
        return sessions["session_id"].is_in(invited.implode()).to_numpy()

    def cells(self) -> Flags:
        rated = pl.when(pl.Series(self.known)).then("dissatisfied")
        sessions, settings = self.desk.sessions.with_columns(rated), FollowupSettings()
        matcher = CellMatcher(informative_cells(sessions, settings))
        matched = matcher.match_all(at_start(sessions, settings)).is_not_null()
        return self.best(matched.cast(pl.Float64).to_numpy())


WAYS: dict[str, Callable[[Round], Flags]] = {
    "random": lambda it: it.best(np.zeros(len(it.known))),
    "`measure`": lambda it: it.planned("measure", it.votes),
    "`teach`": lambda it: it.planned("teach", it.votes),
    "`teach`, two model families": lambda it: it.planned(
        "teach", np.hstack([it.votes, it.desk.votes(it.known, NGRAM)])
    ),
    "top mean KL": lambda it: it.best(mean_kl(it.votes)),
    "top vote entropy": lambda it: it.best(vote_entropy(it.votes)),
    "feature cells": Round.cells,
}


def curves(desk: Desk, ways: list[str], seed: int) -> Floats:
    """The AUC of each way, before any answer and after each batch."""
    rng = np.random.default_rng(seed)
    size = len(desk.truth)
    judges = rng.random(size) < 0.3
    start = ~judges & (rng.random(size) < HAPPY.chances(desk.sessions, START / (~judges).sum()))
    first_votes = desk.votes(start)

    def curve(way: str) -> list[float]:
        known, votes = start, [first_votes]
        for _ in range(ROUNDS):
            known = known | WAYS[way](Round(desk, known, ~known & ~judges, votes[-1], rng))
            votes.append(desk.votes(known))
        return [roc_auc_score(desk.truth[judges], desk.scores(it)[judges]) for it in votes]

    return np.array([curve(way) for way in ways])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("desks", nargs="*", default=DESKS)
    parser.add_argument("--repeats", type=int, default=20)
    options = parser.parse_args()
    for name in options.desks:
        desk = Desk(name)
        # The real corpora record nothing about a customer before the chat.
        ways = [way for way in WAYS if way != "feature cells" or name == "simulated"]
        auc = np.array([curves(desk, ways, seed) for seed in range(options.repeats)])
        gain = (auc - auc[:, :1])[:, :, 1:].mean(axis=2)
        noise = Z95 * gain.std(axis=0, ddof=1) / np.sqrt(options.repeats)
        print(f"### {name}\n")
        print_table(
            ["Answers added", *(str(BATCH * it) for it in range(ROUNDS + 1)), "Gain over random"],
            [
                [
                    way,
                    *(f"{it:.3f}" for it in auc[:, row].mean(axis=0)),
                    f"{gain[:, row].mean():+.4f} ± {noise[row]:.4f}" if row else "",
                ]
                for row, way in enumerate(ways)
            ],
        )


if __name__ == "__main__":
    main()
