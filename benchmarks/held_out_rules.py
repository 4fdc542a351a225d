"""Response rules that were written once the method was fixed. Tune nothing to them."""

from dataclasses import dataclass, field

import polars as pl

from unheard.backtest import Rule
from unheard.estimation.stats.arrays import Floats


@dataclass(frozen=True)
class Formula(Rule):
    formula: pl.Expr = field(kw_only=True)

    def log_odds(self, table: pl.DataFrame) -> Floats:
        return table.select(self.formula).to_series().to_numpy()


def _standardised(values: pl.Expr) -> pl.Expr:
    return (values - values.mean()) / values.std()


Y, RATING = pl.col("dissatisfied").cast(pl.Float64), pl.col("rating").cast(pl.Float64)
TONE = _standardised((pl.col("score") / (1 - pl.col("score"))).log())
_FORMULAS = {
    "Each star adds": 0.45 * RATING,
    "The happy by far, and the curt": -2 * Y + 0.3 * TONE,
    "The unhappy, and the warm": 1.2 * Y - 0.5 * TONE,
    "The happy, and the mildly worded": -0.6 * Y - 0.5 * TONE.abs(),
    "The happy in some topics, the unhappy in others": Y * (0.5 - 2 * (pl.col("_topic") % 2)),
    "The happy, and the furious": -Y + 1.5 * (TONE > 1.3),
    "The unhappy, and the glowing": 0.5 * Y + (TONE < -0.8),
    "The unhappy only if they said so": Y * (0.6 * TONE - 1.2),
    "The happy, and the wordy": -0.7 * Y + 0.5 * _standardised(pl.col("words").log1p()),
    "Fives, ones and gripes": 1.5 * (RATING == 5) + 0.7 * (RATING == 1) + 0.6 * pl.col("_gripe"),
}
HELD_OUT = tuple(Formula(name, name, formula=formula) for name, formula in _FORMULAS.items())
