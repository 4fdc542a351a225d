"""Hide known ratings under a known rule, and see how close each method comes."""

from unheard.backtest.rules import ALL_RULES, CANCELLING, OPPOSING, RULES, TABLE_RULES, Rule
from unheard.backtest.run import Refit, backtest

__all__ = [
    "ALL_RULES",
    "CANCELLING",
    "OPPOSING",
    "RULES",
    "TABLE_RULES",
    "Refit",
    "Rule",
    "backtest",
]
