"""Cut the visitors into feature cells, and find those that a committee disagrees about."""

import math

import numpy as np
import polars as pl
from numpy.typing import NDArray

from unheard.followup.committee import mean_kl, vote_entropy
from unheard.followup.targeting.cell_committee import cell_votes
from unheard.followup.targeting.conditions import (
    Among,
    Between,
    Condition,
    Missing,
    met,
    number,
    word,
)
from unheard.followup.targeting.matcher import WHEN
from unheard.followup.targeting.visitors import at_start
from unheard.workspace.followup_settings import FollowupSettings

MIN_LABELS = 20  # of each class
_BINS = 4  # for a number
_VALUES = 8  # the commonest of a category; the rest share a level
_RARE = 10  # a value seen less often may name a person, and is never written out
_SAMPLE = 100_000  # sessions; more change neither a cut nor the choice of attributes

Codes = NDArray[np.int64]


def informative_cells(
    sessions: pl.DataFrame, settings: FollowupSettings, *, seed: int = 0
) -> pl.DataFrame:
    """The rule table: a row a cell, most informative first, and a `when` column an attribute.

    It learns from ratings and follow-up answers. Every cell is scored, empty or not, and the best
    are kept until they match `settings.cell_share` of the sessions so far. The table has no rows
    if there are too few labels or no attribute that varies.
    """
    visitors = at_start(sessions, settings)
    labelled = visitors.drop_nulls("_label")
    labels = labelled["_label"].to_numpy()
    sample, taught = _thinned(visitors), _thinned(labelled)
    names = [name for name in visitors.columns if name != "_label"]
    levels = {name: cut for name in names if len(cut := _levels(sample[name])) > 1}
    if not levels or min(labels.sum(), len(labels) - labels.sum()) < MIN_LABELS:
        return pl.DataFrame(schema={"cell": pl.Int64, "information": pl.Float64})
    levels = _most_telling(taught, levels, settings.max_cells)

    shape = tuple(len(cut) for cut in levels.values())
    grid = np.indices(shape).reshape(len(shape), -1).T
    cell_of = _cell_of(visitors, levels)
    known = visitors["_label"].cast(pl.Float64).to_numpy()
    counts = np.stack([np.bincount(cell_of[known == y], minlength=len(grid)) for y in (0, 1)])
    votes = cell_votes(grid, counts, np.random.default_rng(seed))
    cells = pl.DataFrame(
        {
            WHEN + name: pl.Series([str(level) for level in cut]).gather(grid[:, axis])
            for axis, (name, cut) in enumerate(levels.items())
        }
    ).with_columns(
        information=mean_kl(votes).round(6),
        vote_entropy=vote_entropy(votes).round(4),
        p_dissatisfied=votes.mean(axis=1).round(4),
        sessions=np.bincount(cell_of, minlength=len(grid)),
        labels=counts.sum(axis=0),
    )
    before = pl.col("sessions").cum_sum() - pl.col("sessions")
    return (
        cells.sort("information", descending=True, maintain_order=True)
        .filter(before < settings.cell_share * visitors.height)
        .select(pl.int_range(1, pl.len() + 1).alias("cell"), pl.all())
    )


def _thinned(table: pl.DataFrame) -> pl.DataFrame:
    if table.height <= _SAMPLE:
        return table
    return table[np.sort(np.random.default_rng(0).choice(table.height, _SAMPLE, replace=False))]


def _levels(values: pl.Series) -> list[Condition]:
    """Conditions of which every possible value meets exactly one, were it seen or not."""
    frame = values.to_frame("it").select(word=word(pl.col("it")), number=number(pl.col("it")))
    words, numbers = frame["word"].drop_nulls(), frame["number"].drop_nulls()
    if len(numbers) >= max(0.95 * len(words), _RARE):
        # Each bin takes an equal part of what is left, so a mass of zeros cannot swallow them all.
        edges: list[float] = []
        left = numbers.sort()
        for bins in range(_BINS, 1, -1):
            left = left.filter(left > left[(len(left) - 1) // bins])
            if len(left) < _RARE:
                break
            edges.append(float(left[0]))
        bounds = [-math.inf, *edges, math.inf]
        cut: list[Condition] = list(map(Between, bounds, bounds[1:]))
        return [*cut, Missing(numeric=True)] if frame["number"].has_nulls() else cut

    tally = words.value_counts().sort("count", "word", descending=[True, False])
    common = tally.filter(pl.col("count") >= _RARE)["word"].head(_VALUES).to_list()
    if not common:
        return []
    cut = [Among((value,)) for value in common]
    if len(common) < tally.height:
        cut.append(Among(tuple(common), negated=True))
    return [*cut, Missing()] if frame["word"].has_nulls() else cut


def _level_of(values: pl.Series, cut: list[Condition]) -> Codes:
    """Each value's place in the cut; -1 for one too rare to have shown in the sample."""
    return met(values, cut).str.find("1", literal=True).cast(pl.Int64).fill_null(-1).to_numpy()


def _most_telling(
    labelled: pl.DataFrame, levels: dict[str, list[Condition]], max_cells: int
) -> dict[str, list[Condition]]:
    """The attributes most tied to dissatisfaction, as many as the number of cells allows."""
    labels = labelled["_label"].to_numpy()

    def evidence(name: str) -> float:
        """Pearson's chi-squared, as a z-score, so that many levels earn nothing by themselves."""
        level = _level_of(labelled[name], levels[name]) + 1
        sizes, hits, rate = np.bincount(level), np.bincount(level, labels), labels.mean()
        seen, freedom = sizes > 0, max(int((sizes > 0).sum()) - 1, 1)
        excess = ((hits - rate * sizes)[seen] ** 2 / sizes[seen]).sum() / (rate * (1 - rate) or 1)
        return float((excess - freedom) / math.sqrt(2 * freedom))

    chosen: dict[str, list[Condition]] = {}
    cells = 1
    for name in sorted(sorted(levels), key=evidence, reverse=True):
        if cells * len(levels[name]) <= max_cells:
            chosen[name] = levels[name]
            cells *= len(levels[name])
    return chosen


def _cell_of(visitors: pl.DataFrame, levels: dict[str, list[Condition]]) -> Codes:
    places = [_level_of(visitors[name], cut) for name, cut in levels.items()]
    shape = tuple(len(cut) for cut in levels.values())
    return np.asarray(np.ravel_multi_index(places, shape, mode="wrap"))
