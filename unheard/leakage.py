"""Attributes that give away the rating, or that there is one: target leakage.

Such a column would pass for a cause of answering or of dissatisfaction, so it is no circumstance
and no ground for advice.
"""

import re

import polars as pl

_JUDGEMENT = re.compile(
    r"(^|_)(rat(ing|ed)s?|\w*satisf\w*|[cd]sat|nps|ces|survey|stars|feedback|"
    r"qa|iqs|quality|verdict|sentiment|mood|emotion)(_|$)"
)
_SAMPLE = 25_000
_LEAST_SESSIONS = 10
_NUMBER_BINS = 20
# Ratios of the odds of a rating. Real causes of answering stay well below them.
_KNOWN_ODDS, _VALUE_ODDS = 8.0, 30.0
_MANY_LACKING = 0.1  # of non-raters. Fewer are a group of their own, such as missed chats
_RATERS_ONLY = 0.9  # the share rated, of the sessions that have a value
_RESTATING = 1 / 3  # of the variance of `dissatisfied`. A telling topic explains about an eighth


def leaks(name: str, values: pl.Series, dissatisfied: pl.Series) -> bool:
    """Whether an attribute is the outcome in disguise, or is known only for raters.

    `dissatisfied` is null for non-raters.
    """
    if _JUDGEMENT.search(name):
        return True
    table = pl.DataFrame({"value": values.alias("value"), "dissatisfied": dissatisfied})
    if table.height > _SAMPLE:
        table = table.sample(_SAMPLE, seed=0)
    numbers = table["value"].cast(pl.Float64, strict=False)
    if numbers.count() == table["value"].count() and numbers.n_unique() > _NUMBER_BINS:
        table = table.with_columns(
            value=(numbers.rank("min") - 1) * _NUMBER_BINS // len(numbers.drop_nulls())
        )
    counts = table.group_by("value").agg(
        rated=pl.col("dissatisfied").count().cast(pl.Float64),
        unrated=pl.col("dissatisfied").null_count().cast(pl.Float64),
        hits=pl.col("dissatisfied").sum().cast(pl.Float64),
    )
    return _marks_raters(counts) or _restates_outcome(counts.drop_nulls("value"))


def _marks_raters(counts: pl.DataFrame) -> bool:
    """Whether non-raters lack the attribute, or raters have values of their own."""
    rated, unrated, known = pl.col("rated"), pl.col("unrated"), pl.col("value").is_not_null()

    def odds_ratio(rated_in: pl.Expr, unrated_in: pl.Expr) -> pl.Expr:
        rest = (rated.sum() - rated_in + 0.5) / (unrated.sum() - unrated_in + 0.5)
        return (rated_in + 0.5) / (unrated_in + 0.5) / rest

    lacking = unrated.filter(~known).sum()
    is_missing = odds_ratio(rated.filter(known).sum(), unrated.filter(known).sum()) > _KNOWN_ODDS
    is_own = (rated > _RATERS_ONLY * (rated + unrated)) & (odds_ratio(rated, unrated) > _VALUE_ODDS)
    marks = (is_missing & (lacking > _MANY_LACKING * unrated.sum())) | (
        is_own & (rated >= _LEAST_SESSIONS)
    ).any()
    return bool(counts.select(marks & (unrated.sum() > 0)).item())


def _restates_outcome(counts: pl.DataFrame) -> bool:
    """By the adjusted R-squared of `dissatisfied` on the values that enough raters have."""
    rated, hits = counts.filter(pl.col("rated") >= _LEAST_SESSIONS)["rated", "hits"].to_numpy().T
    if not 0 < hits.sum() < rated.sum():
        return False
    within = (hits * (1 - hits / rated)).sum() / (rated.sum() - len(rated))
    overall = hits.sum() * (1 - hits.sum() / rated.sum()) / (rated.sum() - 1)
    return bool(1 - within / overall > _RESTATING)
