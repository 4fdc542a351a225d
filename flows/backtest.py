"""How well the estimate works on this help desk's own chats."""

from typing import Any

import polars.selectors as cs
from prefect import flow
from prefect.artifacts import create_table_artifact

from unheard.files import write_text
from unheard.flows.context import current_workspace
from unheard.spreadsheet import to_csv
from unheard.tasks.backtesting import run_backtest
from unheard.tasks.steps import log


@flow
def backtest(draws: int = 20, response: float = 0.0, seed: int = 0) -> list[dict[str, Any]]:
    """Hide known ratings under 23 response rules, refit, and see how close each method comes.

    Args:
        draws: Repeats of each rule.
        response: The share of the ratings that stays known in a draw. 0 takes 16%, or as
            much more as an estimate needs.
        seed: Fixes which ratings are hidden.
    """
    workspace = current_workspace()
    results = run_backtest(workspace, draws, response or None, seed)
    write_text(file := workspace.reports / "backtest.csv", to_csv(results))
    log.info(f"The full table is in {file}.")
    rounded = results.with_columns(cs.float().round(3)).to_dicts()
    create_table_artifact(rounded, key="backtest", description="Error and coverage, as shares")
    return results.to_dicts()
