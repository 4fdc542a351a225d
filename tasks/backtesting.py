"""The backtest on the workspace's own ratings."""

import polars as pl
from rich.progress import Progress

from unheard.backtest import ALL_RULES, backtest
from unheard.backtest.own_ratings import own_ratings
from unheard.store.tables import transaction
from unheard.tasks.steps import console, step
from unheard.workspace.layout import Workspace


@step
def run_backtest(
    workspace: Workspace, draws: int, response: float | None, seed: int
) -> pl.DataFrame:
    settings = workspace.settings
    with transaction(workspace.store) as store:
        own = own_ratings(store, settings, seed)
    with Progress(console=console) as bar:
        hiding = bar.add_task("Hiding ratings", total=draws * len(ALL_RULES))
        return backtest(
            own.sessions,
            own.refit,
            own.circumstances,
            draws=draws,
            response=response,
            seed=seed,
            min_ratings=settings.min_ratings,
            on_draw=lambda: bar.advance(hiding),
        )
