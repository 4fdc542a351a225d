"""Optuna's record of a search: a study for each grid, and a trial for each of its points."""

from contextlib import suppress

import optuna
from optuna.samplers import GridSampler
from optuna.storages import RDBStorage

from unheard.models.base import Recipe
from unheard.models.search_file import Grid, Search
from unheard.models.training_set import TrainingSet
from unheard.tracking.storage import optuna_storage
from unheard.workspace.layout import Workspace

# The key under which a finished trial keeps its metrics.
METRICS = "figures"


def grid_points(
    workspace: Workspace, search: Search, data: TrainingSet
) -> list[tuple[optuna.Trial, Recipe]]:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    storage, prefix = optuna_storage(workspace), f"{search.name}-{search.id_on(data.version)}"
    return [
        (trial, grid.recipe(trial.params, search.oversample))
        for number, grid in enumerate(search.grids)
        for trial in _trials(storage, f"{prefix}-{number}-{grid.model}", grid, data)
    ]


def finish(trial: optuna.Trial, metrics: dict[str, float]) -> None:
    trial.set_user_attr(METRICS, metrics)
    # After saving the last point, the sampler tries to stop a loop that ask and tell do not have.
    with suppress(RuntimeError):
        trial.study.tell(trial, metrics["log_loss"])


def _trials(storage: RDBStorage, name: str, grid: Grid, data: TrainingSet) -> list[optuna.Trial]:
    """A trial for each point. Those that a killed search left open are taken up again."""
    axes = grid.axes(data.has_times)
    sampler = GridSampler(axes, seed=0)
    study = optuna.create_study(
        storage=storage, sampler=sampler, study_name=name, direction="minimize", load_if_exists=True
    )
    study_id = storage.get_study_id_from_name(name)
    trials = [
        optuna.Trial(study, storage.get_trial_id_from_study_id_trial_number(study_id, old.number))
        for old in study.trials
    ]
    trials += [study.ask() for _ in grid.points(data.has_times)[len(trials) :]]
    for trial in trials:
        for axis in axes.keys() - trial.params.keys():
            trial.suggest_categorical(axis, axes[axis])
    return trials
