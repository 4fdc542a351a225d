"""How often a change is found, and how often one is made up: `python -m benchmarks.changes`.

Real taobao chats are dealt to days at a chosen share dissatisfied. The model is cross-fitted on
the 16% that a rule lets answer, and fitted afresh for every few draws.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import expit

from benchmarks.corpora import load
from benchmarks.measuring import print_table
from unheard.backtest import ALL_RULES
from unheard.estimation.api import read_for_comparing
from unheard.estimation.comparisons.alert import Alert
from unheard.estimation.comparisons.calendar import Calendar
from unheard.estimation.comparisons.periods import last_changes
from unheard.estimation.comparisons.watch import find_alerts
from unheard.features.transcripts import Transcripts
from unheard.models.crossfit import folds_of
from unheard.models.refit import LinearRefit
from unheard.models.role_linear import Bags, RoleLinear

MONDAY = datetime(2026, 1, 5, tzinfo=UTC)
RESPONSE, MODELS, CANNED_LINES = 0.16, 10, 12
A_WEEK, WEEKS_BEFORE, A_DAY = 1_500, 8, 480
GROUPS = {"topic": 5, "team": 6, "channel": 3, "plan": 3, "found_topic": 12}
RULES = {rule.name: rule for rule in ALL_RULES}
RULES_TRIED = ("anyone", "happy", "unhappy")


@dataclass(frozen=True)
class Desk:
    """The corpus as one model scored it."""

    dissatisfied: NDArray[np.bool_]
    scores: NDArray[np.float64]  # a row as written, then one for each canned line
    own_words: NDArray[np.float64]

    def deal(
        self, rng: np.random.Generator, day: NDArray, rise: NDArray, rule: str, line: int = 0
    ) -> pl.DataFrame:
        unhappy = rng.random(len(day)) < self.dissatisfied.mean() + rise
        classes = [rng.choice(np.flatnonzero(self.dissatisfied == c), len(day)) for c in (0, 1)]
        rows = np.where(unhappy, classes[1], classes[0])
        answers = rng.random(len(day)) < _chances(rule)[rows]
        seconds = pl.Series((day + rng.random(len(day))) * 86_400).cast(pl.Int64)
        return pl.select(
            score=self.scores[line, rows],
            own_words_score=pl.Series(self.own_words[rows], nan_to_null=True),
            dissatisfied=pl.when(pl.Series(answers)).then(pl.Series(unhappy)),
            started_at=pl.lit(MONDAY) + pl.duration(seconds=seconds),
        )


@cache
def _corpus() -> tuple[pl.DataFrame, LinearRefit, list[Bags], NDArray]:
    messages, sessions = load("taobao")
    transcripts = Transcripts.from_messages(messages)
    lines = messages.filter(speaker="agent")["text"].sample(CANNED_LINES, seed=0)
    versions = [transcripts]
    for number, line in enumerate(lines):  # as the opening or as the close
        added = messages.unique("session_id").with_columns(
            text=pl.lit(line), speaker=pl.lit("agent", messages["speaker"].dtype)
        )
        both = pl.concat([added, messages][:: 1 if number % 2 else -1])
        versions.append(Transcripts.from_messages(both.sort("session_id", maintain_order=True)))
    bags = [RoleLinear.encode(it) for it in versions]
    return sessions, LinearRefit(transcripts, sessions), bags, transcripts.with_customer_messages


@cache
def _chances(rule: str) -> NDArray[np.float64]:
    return RULES[rule].chances(_corpus()[0], RESPONSE)


@cache
def desk(rule: str, seed: int) -> Desk:
    sessions, refit, bags, spoke = _corpus()
    known = np.random.default_rng(seed).random(sessions.height) < _chances(rule)
    members, folds = refit.members(known), folds_of(sessions)

    def scored(logits: Callable[[RoleLinear, Bags], NDArray], encoded: Bags) -> NDArray:
        return expit(np.choose(folds, [logits(member, encoded) for member in members]))

    own_words = np.full(sessions.height, np.nan)
    own_words[spoke] = scored(RoleLinear.own_words_logits, bags[0])[spoke]
    scores = np.array([scored(RoleLinear.logits, it) for it in bags])
    return Desk(sessions["dissatisfied"].to_numpy(), scores, own_words)


def weekly(draws: int) -> Iterator[list[str]]:
    rows = [
        *((rule, rule, rise, False) for rise in (0.05, 0.08, 0) for rule in RULES_TRIED),
        ("anyone", "happy", 0, False),
        *((rule, rule, 0, True) for rule in RULES_TRIED),
    ]
    for number, (before, after, rise, canned) in enumerate(rows):
        rng, results = np.random.default_rng([1, number]), {True: [], False: []}
        for draw in range(draws):
            chats = desk(before, draw % MODELS)
            earlier = rng.integers(7 * WEEKS_BEFORE, size=A_WEEK * WEEKS_BEFORE)
            later = 7 * WEEKS_BEFORE + rng.integers(7, size=A_WEEK)
            line = int(rng.integers(CANNED_LINES)) + 1 if canned else 0
            table = pl.concat(
                [chats.deal(rng, earlier, 0, before), chats.deal(rng, later, rise, after, line)]
            )
            for own_words, found in results.items():
                given = table if own_words else table.drop("own_words_score")
                readings = read_for_comparing(given)
                changes = last_changes(readings, Calendar.of(readings.table), [])
                found.append(changes.filter(grain="week"))
        ours, score_alone = (pl.concat(found) for found in results.values())

        def called(table: pl.DataFrame, column: str, rise: float = rise) -> str:
            hit = pl.col(column) == "up" if rise else pl.col(column) != "cannot_tell"
            return f"{table.select(hit.mean()).item():.1%}"

        covers = (pl.col("low") <= rise) & (pl.col("high") >= rise)
        yield [
            RULES[after].description + (", after anyone did" if before != after else ""),
            "a new canned line" if canned else f"{100 * rise:.0f} points" if rise else "none",
            *(
                f"{called(table, name)} / {called(table, f'baseline_{name}')}"
                for table, name in [
                    (ours, "survey_direction"),
                    (ours, "direction"),
                    (score_alone, "direction"),
                ]
            ),
            f"{100 * ours['change'].mean():.1f}",
            f"{ours.select(covers.mean()).item():.0%}",
        ]


def _watched(
    rng: np.random.Generator, chats: Desk, days: int, rule: str, since: int
) -> pl.DataFrame:
    """From day `since`, the first topic is 20 points worse."""
    day = np.repeat(np.arange(days), A_DAY)
    groups = {name: rng.integers(count, size=len(day)) for name, count in GROUPS.items()}
    table = chats.deal(rng, day, 0.2 * ((day >= since) & (groups["topic"] == 0)), rule)
    return table.with_columns(**groups).with_columns(pl.col(*GROUPS).cast(pl.String))


def _night(table: pl.DataFrame, day: int, *, survey: bool = False) -> list[Alert]:
    known = table.filter(pl.col("started_at") < MONDAY + timedelta(day + 1))
    readings = read_for_comparing(known.with_columns(score=None) if survey else known, GROUPS)
    return find_alerts(readings, Calendar.of(readings.table), list(GROUPS))


def incidents(draws: int) -> Iterator[list[str]]:
    for number, rule in enumerate(RULES_TRIED):
        rng, found = np.random.default_rng([2, number]), np.zeros((draws, 4), np.bool_)
        for draw in range(draws):
            table = _watched(rng, desk(rule, draw % MODELS), 38, rule, since=35)
            for at, (day, survey) in enumerate([(35, False), (36, False), (37, False), (37, True)]):
                alerts = _night(table, day, survey=survey)
                found[draw, at] = any(it.is_open and it.place == ("topic", "0") for it in alerts)
        within = np.logical_or.accumulate(found[:, :3], axis=1).mean(axis=0)
        yield [RULES[rule].description, *(f"{it:.0%}" for it in (*within, found[:, 3].mean()))]


def quiet(runs: int) -> Iterator[list[str]]:
    for number, rule in enumerate(RULES_TRIED):
        rng, counts = np.random.default_rng([3, number]), []
        for run in range(runs):
            table = _watched(rng, desk(rule, run % MODELS), 28 + 90, rule, since=999)
            told: list[Alert] = []
            for day in range(28, 28 + 90):
                new = [it for it in _night(table, day) if it.is_open]
                told += [it for it in new if not any(it.continues(old) for old in told)]
            counts.append(len(told))
        yield [RULES[rule].description, f"{np.mean(counts):.2f}", str(max(counts))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["weekly", "incidents", "quiet"])
    parser.add_argument("--draws", type=int, default=400)
    chosen = parser.parse_args()
    if "weekly" in chosen.parts:
        print("A change is called, against last week / against the eight weeks before.\n")
        columns = ["Who answers", "True rise", "Survey alone", "unheard", "From `score` alone"]
        print_table([*columns, "Mean size", "Covers"], weekly(chosen.draws))
    if "incidents" in chosen.parts:
        columns = ["Who answers", "First night", "Within two", "Within three", "Survey alone"]
        print_table(columns, incidents(chosen.draws // 4))
    if "quiet" in chosen.parts:
        columns = ["Who answers", "False alerts in 90 nights", "Most"]
        print_table(columns, quiet(max(chosen.draws // 40, 1)))


if __name__ == "__main__":
    main()
