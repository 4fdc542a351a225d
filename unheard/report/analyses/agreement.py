"""How well people who read transcripts agree with each other, and with the model."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from unheard.errors import InputError
from unheard.report.analyses.sampling import RATED
from unheard.report.analyses.skipped import Skipped

MIN_SESSIONS = 10


@dataclass(frozen=True)
class Kappa:
    value: float
    p_value: float  # two-sided, against agreement by chance
    sessions: int


@dataclass(frozen=True)
class Agreement:
    readers: int
    between_readers: Kappa | Skipped  # Fleiss'
    with_model: Kappa | Skipped  # Cohen's, of the readers' majority; ties are left out


def reader_agreement(labels: pl.DataFrame | None, sessions: pl.DataFrame) -> Agreement:
    """`labels` has `session_id`, `reader` and `dissatisfied`.

    The model calls a session dissatisfied when its score is above the raters' own rate, which is
    where the paper's class-balanced model has its 0.5.
    """
    if labels is None or labels.is_empty():
        nobody = Skipped("No labels from people who read transcripts have been added.")
        return Agreement(0, nobody, nobody)
    labels = _checked(labels)
    votes = (
        labels.group_by("session_id")
        .agg(readers=pl.len().cast(pl.Int64), yes=pl.col("dissatisfied").sum().cast(pl.Int64))
        .sort("readers", "yes")
    )
    shared = votes.filter(pl.col("readers") > 1)
    between = fleiss_kappa(shared["yes"].to_numpy(), shared["readers"].to_numpy())

    rate = sessions.select(pl.col("dissatisfied").filter(RATED).mean()).item()
    with_model: Kappa | Skipped = Skipped("No model has scored the chats yet.")
    if rate is not None and sessions["score"].count():
        decided = votes.filter(2 * pl.col("yes") != pl.col("readers")).join(
            sessions.select("session_id", "score").drop_nulls(), "session_id"
        )
        majority = (2 * decided["yes"] > decided["readers"]).to_numpy()
        with_model = cohen_kappa(majority, (decided["score"] > rate).to_numpy())
    return Agreement(labels["reader"].n_unique(), between, with_model)


def fleiss_kappa(yes: NDArray[np.int64], readers: NDArray[np.int64]) -> Kappa | Skipped:
    """From each session's votes for "dissatisfied" and its number of readers, two or more.

    This is the form of Fleiss and Cuzick (1979), which lets the number of readers vary.
    """
    sessions = len(yes)
    if sessions < MIN_SESSIONS:
        return Skipped(f"It takes {MIN_SESSIONS} chats with two or more readers each.")
    share = yes.sum() / readers.sum()
    spread, mean, harmonic = share * (1 - share), readers.mean(), 1 / (1 / readers).mean()
    if not spread:
        return Skipped("Every label is the same.")
    value = 1 - (yes * (readers - yes) / readers).mean() / ((mean - 1) * spread)
    unevenness = (mean - harmonic) * (1 - 4 * spread) / (mean * spread)
    chance_variance = (2 * (harmonic - 1) + unevenness) / ((mean - 1) ** 2 * sessions * harmonic)
    return _tested(value, chance_variance, sessions)


def cohen_kappa(first: NDArray[np.bool_], second: NDArray[np.bool_]) -> Kappa | Skipped:
    sessions = len(first)
    if sessions < MIN_SESSIONS:
        return Skipped(f"It takes {MIN_SESSIONS} scored chats on which the readers are not tied.")
    a, b = first.mean(), second.mean()
    spread, by_chance = a * (1 - a) * b * (1 - b), a * (1 - b) + b * (1 - a)
    if not spread:
        return Skipped("The readers, or the model, gave every chat the same label.")
    value = 1 - (first != second).mean() / by_chance
    return _tested(value, 4 * spread / (sessions * by_chance**2), sessions)


def _tested(value: float, chance_variance: float, sessions: int) -> Kappa:
    return Kappa(float(value), math.erfc(abs(value) / math.sqrt(2 * chance_variance)), sessions)


def _checked(labels: pl.DataFrame) -> pl.DataFrame:
    columns = ["session_id", "reader", "dissatisfied"]
    if missing := [column for column in columns if column not in labels.columns]:
        raise InputError(f"The labels lack `{missing[0]}`. They need {', '.join(columns)}.")
    labels = labels.select(columns).drop_nulls(["session_id", "dissatisfied"]).unique()
    torn = labels.filter(pl.struct("session_id", "reader").is_duplicated())["session_id"]
    if len(torn):
        raise InputError(f"A reader labelled session {torn.sort()[0]} both ways. Keep one label.")
    return labels
