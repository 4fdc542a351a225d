"""The backtest on the workspace's own ratings."""

import polars as pl
from rich.progress import Progress

from unheard.backtest import ALL_RULES, backtest
from unheard.backtest.own_ratings import rated_sessions
from unheard.schema import circumstances
from unheard.store.tables import transaction
from unheard.tasks.steps import console, step
from unheard.workspace.layout import Workspace


@step
def run_backtest(workspace: Workspace, draws: int, response: float, seed: int) -> pl.DataFrame:
    settings = workspace.settings
    with transaction(workspace.store) as store:
        rated, refit = rated_sessions(store, settings, seed)
    with Progress(console=console) as bar:
        hiding = bar.add_task("Hiding ratings", total=draws * len(ALL_RULES))
        return backtest(
            rated,
            refit,
            circumstances(rated),
            draws=draws,
            response=response,
            seed=seed,
            min_ratings=settings.min_ratings,
            on_draw=lambda: bar.advance(hiding),
        )
