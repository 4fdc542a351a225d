"""Folds, and fitting a model without the sessions that it will score."""

import threading
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from unheard.errors import InputError
from unheard.features.transcripts import Indices
from unheard.identity import digests
from unheard.models.base import FitData, Floats, Labels, Model, OnEpoch, Recipe

FOLDS = 5
_VALIDATION_SHARE = 0.2
# Torch and liblinear each have one random generator for the whole process.
_ONE_FIT_AT_A_TIME = threading.Lock()


def folds_of(sessions: pl.DataFrame) -> Indices:
    """A stable fold for each session, shared by all sessions of one customer."""
    return digests(sessions.select(pl.coalesce("customer_id", "session_id")).to_series()) % FOLDS


@dataclass(frozen=True)
class Member:
    """A model fitted without one fold, and its logits for that fold's sessions."""

    model: Model[Any]
    held_out: Indices
    logits: Floats


def fit_member(
    recipe: Recipe,
    encoded: Any,
    labels: Labels,
    folds: Indices,
    fold: int,
    on_epoch: OnEpoch | None = None,
) -> Member:
    """`encoded` is what the recipe's family makes of the labelled sessions."""
    rng = np.random.default_rng(fold)
    train, held_out = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
    if len(np.unique(labels.dissatisfied[train])) < 2:
        raise InputError(
            "Nearly all ratings of one class come from the same customer, so no model can be "
            "checked on other customers. If the customer column holds a placeholder, blank it."
        )

    def part(rows: Indices) -> tuple[Any, Labels]:
        return encoded[rows], oversampled(labels[rows], rng) if recipe.oversample else labels[rows]

    validation = None
    if recipe.family.is_network:
        train, checks = _split(train, labels, rng)
        validation = part(checks)
    model = recipe.build()
    with _ONE_FIT_AT_A_TIME:
        model.fit(FitData(*part(train), validation, fold, on_epoch))
    return Member(
        model, held_out, model.logits(encoded[held_out]) if len(held_out) else np.empty(0)
    )


def out_of_fold(members: list[Member]) -> Floats:
    """Every labelled session's logit, from the member that never saw it."""
    logits = np.empty(sum(len(member.held_out) for member in members))
    for member in members:
        logits[member.held_out] = member.logits
    return logits


def oversampled(labels: Labels, rng: np.random.Generator) -> Labels:
    """Repeats sessions of the rarer class at random until the classes are level."""
    rare, common = sorted((np.flatnonzero(labels.dissatisfied == c) for c in (0, 1)), key=len)
    extra = rng.choice(rare, len(common) - len(rare)) if len(rare) else rare
    return replace(labels, repeats=1 + np.bincount(extra, minlength=len(labels.repeats)))


def _split(rows: Indices, labels: Labels, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """Training and validation rows, with the classes in the same proportion."""
    shuffled = rng.permutation(rows)
    by_class = shuffled[np.argsort(labels.dissatisfied[shuffled], kind="stable")]
    checks = np.sort(by_class[1 :: round(1 / _VALIDATION_SHARE)])
    return np.setdiff1d(rows, checks), checks
