"""The Optuna grid search. Each trial is an MLflow run, nested under the search's own."""

from unheard.models.base import Recipe
from unheard.models.search_file import Search
from unheard.models.training_set import TrainingSet
from unheard.models.trials import Outcome, evaluate, trial_name
from unheard.tasks.steps import log, map_tasks, step
from unheard.tracking.studies import METRICS, finish, grid_points
from unheard.tracking.tracker import Tracker
from unheard.workspace.layout import Workspace


def run_search(
    workspace: Workspace, tracker: Tracker, parent_run: str, search: Search, data: TrainingSet
) -> list[Outcome]:
    """Every point's metrics on one held-out fold, the lowest log loss first."""
    points, search_id = grid_points(workspace, search, data), search.id_on(data.version)
    waiting = [(trial, recipe) for trial, recipe in points if METRICS not in trial.user_attrs]
    if len(waiting) < len(points):
        log.info(
            f"Resuming the search: {len(points) - len(waiting)} of {len(points)} trials are done."
        )

    sample, recipes = data.sample(search.sample), [recipe for _, recipe in points]
    tags = {"mlflow.parentRunId": parent_run, "search_id": search_id, "kind": "trial"}
    jobs = [
        {
            "tracker": tracker,
            "name": trial_name(recipe, recipes),
            "tags": tags,
            "recipe": recipe,
            "data": sample,
        }
        for _, recipe in waiting
    ]
    results = map_tasks(_trial, jobs, workspace.settings, "Searching models", side_by_side=False)
    for result, (trial, _) in zip(results, waiting, strict=True):
        finish(trial, result)
    for cut_short in tracker.find(search_id=search_id, kind="trial"):
        if cut_short.info.status == "RUNNING":
            tracker.client.set_terminated(cut_short.info.run_id, "KILLED")
    outcomes = [Outcome(recipe, trial.user_attrs[METRICS]) for trial, recipe in points]
    return sorted(outcomes, key=lambda outcome: outcome.metrics["log_loss"])


@step
def _trial(
    tracker: Tracker, name: str, tags: dict[str, str], recipe: Recipe, data: TrainingSet
) -> dict[str, float]:
    with tracker.run(name, tags) as run:
        described = {
            "model": recipe.title,
            "data_version": data.version,
            "sessions": data.sessions.height,
        }
        tracker.log(
            run, params=described | recipe.options.model_dump() | {"oversample": recipe.oversample}
        )
        result = evaluate(recipe, data, lambda epoch, losses: tracker.log(run, losses, step=epoch))
        tracker.log(run, result)
    return result
