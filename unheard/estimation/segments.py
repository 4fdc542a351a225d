"""Figures by team, channel, topic or any other attribute."""

from collections.abc import Sequence

import numpy as np
import polars as pl
import polars.selectors as cs
from scipy.special import ndtri

from unheard.estimation.fitting import Fitted
from unheard.estimation.groups import estimate_groups
from unheard.estimation.stats.arrays import ratio

OTHER = "(other)"
MAX_VALUES = 200  # of one attribute; the smaller ones are pooled


def estimate_segments(fitted: Fitted, attributes: Sequence[str], min_ratings: int) -> pl.DataFrame:
    """A row for each value with `min_ratings` ratings, largest first, then the rest as one."""
    tables = [_by_attribute(fitted, name, min_ratings) for name in attributes]
    return pl.concat(tables or [_by_attribute(fitted, None, min_ratings)])


def _by_attribute(fitted: Fitted, name: str | None, min_ratings: int) -> pl.DataFrame:
    """No rows if there is no attribute, or if none of its values has enough ratings."""
    sessions = fitted.sessions.everyone
    value = pl.lit(None) if name is None else pl.lit(sessions[name])
    rows = sessions.select(value=value.cast(pl.String), rated=pl.col("dissatisfied").is_not_null())
    counts = rows.group_by("value").agg(pl.len(), pl.col("rated").sum())
    large = counts.filter(pl.col("rated") >= min_ratings, pl.col("value").ne_missing(OTHER))
    shown = large.sort("len", "value", descending=[True, False])["value"].head(MAX_VALUES)
    if shown.null_count() == len(shown):
        shown = shown.clear()
    pool = len(shown)
    codes = rows["value"].replace_strict(
        shown, np.arange(pool), default=pool, return_dtype=pl.Int64
    )
    groups = estimate_groups(fitted, codes.to_numpy(), pool + 1)

    # Each value against all the others. With many values some would stand out by luck alone,
    # so the 5% chance of a false alarm is shared among them.
    sizes = (groups.table["rated"] + groups.table["unrated"]).to_numpy()
    others = sizes * (1 - np.eye(pool + 1))
    contrasts = np.eye(pool + 1) - ratio(others, others.sum(axis=1, keepdims=True))
    contrasts[others.sum(axis=1) == 0] = 0
    versus_rest = groups.compare(contrasts, z=ndtri(1 - 0.025 / max(int((sizes > 0).sum()), 1)))

    labels = pl.DataFrame(
        {
            "attribute": [name] * (pool + 1),
            "value": [*shown, OTHER],
            "pooled": [*[0] * pool, counts.height - pool],
        },
        {"attribute": pl.String, "value": pl.String, "pooled": pl.Int64},
    )
    table = labels.hstack(groups.table).with_columns(
        versus_rest=versus_rest.direction("higher", "lower")
    )
    hidden = pl.col("rated") < min_ratings
    return table.filter(pl.col("sessions") + pl.col("pending") > 0, pool > 0).with_columns(
        pl.when(~hidden)
        .then(cs.by_name("raters", "non_raters", "overall", "rated_dissatisfied"))
        .name.keep(),
        pl.when(~hidden).then(cs.ends_with("_low")).otherwise(0.0).name.keep(),
        pl.when(~hidden).then(cs.ends_with("_high")).otherwise(1.0).name.keep(),
        pl.when(~hidden).then("versus_rest").otherwise(pl.lit("cannot_tell")).name.keep(),
    )
