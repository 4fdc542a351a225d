"""From a search's ranking to one cross-fitted committee."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from unheard.identity import digests
from unheard.models.base import Floats, Recipe
from unheard.models.committee import Committee, Part, Provenance
from unheard.models.crossfit import FOLDS, Member, out_of_fold
from unheard.models.evaluation import Flags, advantage, calibrate, log_losses, metrics
from unheard.models.search_file import Search
from unheard.models.training_set import TrainingSet
from unheard.models.trials import Outcome, holdout_fold
from unheard.store.sessions import newest_data

# Fits a recipe once without each of these folds, here or on a cluster. The text says what for.
FitMembers = Callable[[Recipe, list[int], str], list[Member]]

# In standard errors of log loss. One fold must be promising; all five must leave no doubt, since
# a blend makes every night slower.
_PROMISING, _CLEAR = 1.0, 2.0


@dataclass(frozen=True)
class _Finalist:
    part: Part
    logits: Floats

    @property
    def p(self) -> Floats:
        return self.part.calibration(self.logits)


def build_committee(
    ranking: list[Outcome],
    search: Search,
    data: TrainingSet,
    dissatisfied_up_to: int,
    fit: FitMembers,
) -> Committee:
    """Only the leaders train on all folds; the rest of the grid is pruned after its first."""
    truth, recipes = data.labels.dissatisfied, [outcome.recipe for outcome in ranking]
    places = search.finalists if data.sample(search.sample) is data else 1
    leaders = recipes[:1] + [recipe for recipe in recipes[1:places] if not recipe.family.is_network]
    finalists = [_cross_fit(recipe, data, fit) for recipe in leaders]
    chosen = [min(finalists, key=lambda finalist: log_losses(truth, finalist.p).mean())]

    is_network = chosen[0].part.recipe.family.is_network
    partner = next((r for r in recipes if r.family.is_network != is_network), None)
    if search.blend and partner:
        chosen += _helpful_partner(chosen[0], partner, data, fit)

    logits = [finalist.logits for finalist in chosen]
    blend = calibrate(truth, *logits)
    hashes = digests(data.sessions["session_id"])
    provenance = Provenance(
        id=search.id_on(data.version),
        data_version=data.version,
        dissatisfied_up_to=dissatisfied_up_to,
        trained_through=newest_data(data.sessions),
        metrics=metrics(truth, blend(*logits)),
        leaderboard=_leaderboard(ranking),
    )
    order = np.argsort(hashes)
    return Committee([f.part for f in chosen], blend, hashes[order], data.folds[order], provenance)


def _helpful_partner(
    winner: _Finalist, partner: Recipe, data: TrainingSet, fit: FitMembers
) -> list[_Finalist]:
    truth, fold = data.labels.dissatisfied, holdout_fold(data)
    [first] = fit(partner, [fold], f"Trying {partner.title} too")
    if _blend_gain(truth[first.held_out], winner.logits[first.held_out], first.logits) < _PROMISING:
        return []
    finalist = _cross_fit(partner, data, fit, {fold: first})
    return [finalist] if _blend_gain(truth, winner.logits, finalist.logits) >= _CLEAR else []


def _blend_gain(truth: Flags, own: Floats, other: Floats) -> float:
    return advantage(truth, calibrate(truth, own, other)(own, other), calibrate(truth, own)(own))


def _cross_fit(
    recipe: Recipe, data: TrainingSet, fit: FitMembers, done: dict[int, Member] | None = None
) -> _Finalist:
    done = done or {}
    folds = [fold for fold in range(FOLDS) if fold not in done]
    fitted = fit(recipe, folds, f"Cross-fitting {recipe.title}")
    by_fold = done | dict(zip(folds, fitted, strict=True))
    members = [by_fold[fold] for fold in range(FOLDS)]
    logits = out_of_fold(members)
    calibration = calibrate(data.labels.dissatisfied, logits)
    return _Finalist(Part(recipe, [member.model for member in members], calibration), logits)


def _leaderboard(ranking: list[Outcome]) -> list[dict[str, str | float]]:
    """Each model's best trial. The balanced metrics belong to the paper's protocol."""
    rows: dict[str, dict[str, str | float]] = {}
    for outcome in ranking:
        shown = {
            name: value
            for name, value in outcome.metrics.items()
            if outcome.recipe.oversample or not name.startswith("balanced_")
        }
        rows.setdefault(outcome.recipe.title, {"model": outcome.recipe.title, **shown})
    return list(rows.values())
