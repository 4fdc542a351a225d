"""Which of many circumstances are worth their terms.

One that does not bear on who answers can be left out without bias, and would only add noise. So
each is tested against answering, within tenths of the score, by Pearson's chi-squared.
"""

import numpy as np
import polars as pl
from scipy.special import chdtrc

_SAMPLE = 40_000
_SCORE_BINS, _NUMBER_BINS = 10, 4
_LEAST_EXPECTED = 2.0  # raters or non-raters of a value, as a variance; rarer values are pooled


def ties_to_answering(
    table: pl.DataFrame, columns: dict[str, pl.Series]
) -> dict[str, tuple[float, float]]:
    """For each column, the test's p-value, and minus its statistic to settle a tie at zero."""
    step = max(1, table.height // _SAMPLE)
    sample = table.select("score", "dissatisfied").gather_every(step)
    rated = pl.col("dissatisfied").is_not_null()
    expected = rated.mean().over("bin")
    sample = sample.with_columns(bin=_binned(sample["score"], _SCORE_BINS)).select(
        residual=rated - expected, variance=expected * (1 - expected)
    )
    return {
        name: _test(sample, column.head(table.height).gather_every(step))
        for name, column in columns.items()
    }


def _test(sample: pl.DataFrame, column: pl.Series) -> tuple[float, float]:
    values = _binned(column, _NUMBER_BINS) if column.dtype.is_float() else column
    sums = sample.with_columns(values.alias("value")).group_by("value", maintain_order=True).sum()
    residual, variance = sums["residual"].to_numpy(), sums["variance"].to_numpy()
    rare = variance < _LEAST_EXPECTED
    residual, variance = (np.append(it[~rare], it[rare].sum()) for it in (residual, variance))
    kept = variance >= _LEAST_EXPECTED
    statistic = float((residual[kept] ** 2 / variance[kept]).sum())
    return float(chdtrc(max(kept.sum() - 1, 1), statistic)), -statistic


def _binned(numbers: pl.Series, bins: int) -> pl.Series:
    """Bins of about equal size, and one more for nulls."""
    values = numbers.to_numpy()
    known = values[~np.isnan(values)][:: max(1, len(values) // 5_000)]
    edges = np.quantile(known, np.arange(1, bins) / bins) if len(known) else []
    return pl.Series(np.searchsorted(np.append(edges, np.inf), values))
