"""Figures by team, channel, topic or any other attribute."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from unheard.estimation.comparisons.differences import NOT_COMPARED, Difference
from unheard.estimation.comparisons.groups import MAX_VALUES, against_the_rest, versus_rest
from unheard.estimation.comparisons.readings import Readings
from unheard.estimation.group_csat import GroupFigures

OTHER = "(other)"
# A value with few ratings still stands alone if this many of its chats have been read.
_ENOUGH_READ = 100


def estimate_segments(
    figures: GroupFigures, readings: Readings, attributes: Sequence[str], min_ratings: int
) -> pl.DataFrame:
    """A row for each value with `min_ratings` ratings, largest first, then the rest as one."""
    if not attributes:
        nothing = np.zeros(len(readings.outcome), np.int64)
        return _table(figures.of(nothing, 1), "", [], 0).clear()
    return pl.concat(_by_attribute(figures, readings, name, min_ratings) for name in attributes)


def _by_attribute(
    figures: GroupFigures, readings: Readings, name: str, min_ratings: int
) -> pl.DataFrame:
    """No rows if none of the attribute's values has enough ratings."""
    grouping = readings.grouping(name)
    values, codes = [None, *grouping.values], grouping.codes + 1
    chats, rated, read = (
        np.bincount(codes, weights, len(values))
        for weights in (None, readings.rated, readings.scored & bool(readings.whole))
    )
    large = (rated >= min_ratings) | (read >= _ENOUGH_READ)
    large[0] |= chats[0] >= _ENOUGH_READ  # so that chats without a value pass for no small group
    shown = [at for at in np.argsort(-chats, kind="stable") if large[at] and values[at] != OTHER]
    shown = shown[:MAX_VALUES] if any(shown) else []
    place = np.full(len(values), pool := len(shown))
    place[shown] = np.arange(pool)

    # Chats without a value are no group, and no part of the rest: they may be all the non-raters.
    compared = against_the_rest(readings, np.where(codes > 0, place[codes], -1), pool + 1, name)
    groups = figures.of(readings.in_given_order(place[codes]), pool + 1)
    pooled = int((chats > 0).sum()) - pool
    table = _table(groups, name, [values[at] for at in shown], pooled, compared)

    few = pl.col("rated") < min_ratings
    # Its non-raters are among the chats without a value, so a value's raters are not all its chats.
    unknown = few | pl.lit(not readings.is_known_of_all(name))
    return table.filter(pl.col("sessions") + pl.col("pending") > 0, pool > 0).with_columns(
        pl.when(~few).then("rated_dissatisfied"),
        *_hidden(few, "raters", "csat_surveyed"),
        *_hidden(unknown, "non_raters", "overall", "csat_overall"),
    )


def _hidden(where: pl.Expr, *levels: str) -> Iterator[pl.Expr]:
    for level in levels:
        yield pl.when(~where).then(level)
        for end, limit in [(f"{level}_low", 0.0), (f"{level}_high", 1.0)]:
            yield pl.when(where & pl.col(end).is_not_null()).then(limit).otherwise(end).alias(end)


def _table(
    groups: pl.DataFrame,
    name: str,
    values: Sequence[str | None],
    pooled: int,
    compared: Sequence[Difference] = (NOT_COMPARED,),
) -> pl.DataFrame:
    labels = pl.DataFrame(
        {"attribute": name, "value": [*values, OTHER], "pooled": [*[0] * len(values), pooled]},
        {"attribute": pl.String, "value": pl.String, "pooled": pl.Int64},
    )
    return labels.hstack(groups).hstack(versus_rest(compared))
