"""Help desks whose every outcome is known, for the follow-up benchmarks."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

from benchmarks import corpora
from benchmarks.coverage import resampled
from unheard.backtest import Refit, Rule
from unheard.backtest.traits import with_traits
from unheard.estimation.answers import estimate_followup
from unheard.estimation.fitting import fit
from unheard.estimation.results import FollowupEstimate, ModelRange
from unheard.estimation.sessions import read_sessions
from unheard.estimation.stats.active_inference import recalibrated
from unheard.estimation.stats.arrays import Flags, Floats
from unheard.features.transcripts import Transcripts
from unheard.followup.sampling import draw
from unheard.followup.second_wave import plan_calls
from unheard.models.base import Labels, Recipe
from unheard.models.crossfit import FOLDS, fit_member, folds_of
from unheard.models.ngram import Ngram, NgramOptions
from unheard.models.refit import LinearRefit
from unheard.models.role_linear import RoleLinear, RoleLinearOptions
from unheard.schema import CIRCUMSTANCES
from unheard.simulation import simulate

DESKS = ("taobao", "casino", "simulated")
LINEAR = Recipe("linear", RoleLinear, RoleLinearOptions())
HAPPY_REPLY = Rule("happy", "The happy reply more often", dissatisfied=-1.0)
NGRAM = Recipe("ngram", Ngram, NgramOptions(l1=3.0))


class Desk:
    circumstances = (*CIRCUMSTANCES, "topic")

    def __init__(self, name: str) -> None:
        messages, sessions = _simulated() if name == "simulated" else corpora.load(name)
        self._transcripts = Transcripts.from_messages(messages)
        sessions = with_traits(sessions, self._transcripts)
        self.sessions = sessions.with_columns(topic=pl.col("_topic").cast(pl.String))
        self.truth: Flags = self.sessions["dissatisfied"].to_numpy()
        self.folds = folds_of(self.sessions)
        self._labels = Labels.of(self.sessions)
        self.encoded = cache(lambda family: family.encode(self._transcripts))

    def votes(self, known: Flags, recipe: Recipe = LINEAR) -> Floats:
        """Every session's probability from each cross-fitted member, trained on the known."""
        rows, encoded = np.flatnonzero(known), self.encoded(recipe.family)
        data: tuple[Any, Labels, Any] = encoded[rows], self._labels[rows], self.folds[rows]
        members = [fit_member(recipe, *data, fold).model for fold in range(FOLDS)]
        return np.asarray(expit(np.column_stack([it.logits(encoded) for it in members])))

    def scores(self, votes: Floats) -> Floats:
        return votes[np.arange(len(votes)), self.folds]

    @cached_property
    def refit(self) -> Refit:
        """Gives the scores alone, faster than the votes."""
        return LinearRefit(self._transcripts, self.sessions)

    def resample(self, size: int) -> None:
        """Add copies of the chats, for `refit` and `non_raters`."""
        self.traits, self.refit = resampled(self.traits, self.refit, size)
        self.sessions = self.traits.with_columns(customer_id=pl.lit(None, pl.String))
        self.truth = self.sessions["dissatisfied"].to_numpy()

    def raters(self, rule: Rule, rng: np.random.Generator) -> Flags:
        return rng.random(len(self.truth)) < rule.chances(self.traits)

    def table(self, known: Flags, scores: Floats) -> pl.DataFrame:
        """What the estimate sees."""
        return self.sessions.select(
            "customer_id",
            *self.circumstances,
            score=scores,
            rating=pl.when(pl.Series(known)).then("rating"),
            dissatisfied=pl.when(pl.Series(known)).then("dissatisfied"),
        )

    def non_raters(self, known: Flags, scores: Floats) -> "NonRaters":
        """Those who did not rate, as the estimate sees them before any follow-up."""
        table = self.table(known, scores).with_row_index("followup_row")
        fitted = fit(read_sessions(table, self.circumstances), min_ratings=50, cross_fitted=True)
        unrated = fitted.sessions.unrated
        rows = fitted.sessions.table["followup_row"].to_numpy()[unrated]
        return NonRaters(
            rows=rows,
            truth=self.truth[rows],
            score=recalibrated(scores, known, self.truth)[rows],
            desk=self,
            p=fitted.p[unrated],
            customers=np.unique(fitted.sessions.cluster[unrated], return_inverse=True)[1],
            model=fitted.model_range(),
        )

    @cached_property
    def traits(self) -> pl.DataFrame:
        """What the rules read. A chat's tone is from another model than the one under test."""
        return self.sessions.with_columns(
            score=self.scores(self.votes(np.ones_like(self.truth), NGRAM))
        )


@dataclass(frozen=True)
class NonRaters:
    rows: Any  # their places in the desk
    truth: Flags
    score: Floats  # as a plan stores it
    desk: Desk
    p: Floats
    customers: Any
    model: ModelRange

    def draw(self, weights: Floats, budget: int, rng: np.random.Generator) -> tuple[Floats, Flags]:
        return draw(weights, self.customers, budget, rng)

    def replies(self, asked: Flags, rate: float, rule: Rule, rng: np.random.Generator) -> Flags:
        """Who replies, if that share of those asked do."""
        chance = np.zeros(len(asked))
        chance[asked] = rule.chances(self.desk.traits[self.rows[asked]], rate)
        return rng.random(len(asked)) < chance

    def call(
        self, chance: Floats, silent: Flags, budget: int, rng: np.random.Generator
    ) -> tuple[Floats, Flags]:
        """Each one's chance of a call, and who is called, by the product's own second wave."""
        rows = np.flatnonzero(silent)
        invitees = pl.DataFrame({"session_id": rows.astype(str), "score": self.score[rows]})
        plan = plan_calls(
            invitees.with_columns(
                **dict.fromkeys(
                    ("customer_id", "given", "followup_rating"), pl.lit(None, pl.String)
                ),
                **dict.fromkeys(("information", "earlier"), 0.0),
                followup_probability=chance[rows],
                drawn=False,
            ),
            budget=budget,
            seed=int(rng.integers(2**32)),
        )
        call_chance, called = np.zeros(len(silent)), np.zeros_like(silent)
        call_chance[rows], called[rows] = plan["probability"], plan["invited"]
        return call_chance, called

    def columns(
        self,
        chance: Floats,
        invited: Flags,
        replies: Flags,
        calls: tuple[Floats, Flags] | None = None,
    ) -> pl.DataFrame:
        table = pl.DataFrame(
            {
                "followup_score": self.score,
                "followup_probability": chance,
                "followup_invited": invited,
                "followup_dissatisfied": np.where(invited & replies, self.truth, np.nan),
            },
            nan_to_null=True,
        )
        if calls:
            return table.with_columns(followup_call_probability=calls[0], followup_called=calls[1])
        return table

    def estimate(self, columns: pl.DataFrame) -> FollowupEstimate:
        result = estimate_followup(columns.with_columns(p=self.p), lambda _: self.model)
        assert result is not None
        return result


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
    print(flush=True)


def _simulated() -> tuple[pl.DataFrame, pl.DataFrame]:
    with tempfile.TemporaryDirectory() as folder:
        made = simulate(Path(folder), sessions=8_000)
        truth = pl.read_csv(made.truth_path, infer_schema=False).select("session_id", "rating")
        facts = pl.read_csv(made.ratings_path, infer_schema=False).drop("rating")
        facts.join(truth, on="session_id").write_csv(made.ratings_path)
        return corpora.load_files(made.messages_path, made.ratings_path)
