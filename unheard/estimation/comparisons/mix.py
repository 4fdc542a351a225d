"""How much of a change comes from other kinds of chat, with no kind going worse (Kitagawa 1955)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from unheard.estimation.comparisons.differences import MIN_CHATS, Difference
from unheard.estimation.comparisons.readings import Readings
from unheard.estimation.stats.arrays import Flags, ratio

# A kind of chat is named only if its share has moved by this many standard errors.
_SHIFT_Z = 4.0

MIX = pl.Schema(
    {
        **dict.fromkeys(("mix_attribute", "mix_value"), pl.String()),
        **dict.fromkeys(("mix_share_before", "mix_share_after", "mix_part"), pl.Float64()),
    }
)


@dataclass(frozen=True)
class Mix:
    attribute: str
    value: str  # whose share did most
    share_before: float
    share_after: float
    part: float  # of the change, from 0 to 1. The rest happened within the attribute's groups


def mix_columns(mix: Mix | None) -> dict[str, Any]:
    return {name: mix and getattr(mix, name.removeprefix("mix_")) for name in MIX}


def shift_in_mix(
    readings: Readings, later: Flags, earlier: Flags, change: Difference, names: Sequence[str]
) -> Mix | None:
    """By the attribute that explains most. None unless the change is clear and some mix moved."""
    scale = readings.own_words if change.rests_on == "own_words" else readings.whole
    if not scale or change.rests_on == "survey" or change.direction == "cannot_tell":
        return None
    sides = [np.flatnonzero(side & readings.scored) for side in (earlier, later)]
    values = [scale.readings[rows] for rows in sides]
    move = values[1].mean() - values[0].mean()
    mixes = []
    for name in filter(readings.is_ground_for_advice, names):
        grouping = readings.grouping(name)
        codes, count = [grouping.codes[rows] + 1 for rows in sides], len(grouping.values) + 1
        sizes = np.array([np.bincount(it, minlength=count) for it in codes])
        totals = np.array([np.bincount(it, v, count) for it, v in zip(codes, values, strict=True)])
        before, after = sizes / sizes.sum(axis=1, keepdims=True)
        # Each kind at its earlier level. One that is new has only its later one.
        level = np.where(
            sizes[0] >= MIN_CHATS, ratio(totals[0], sizes[0]), ratio(totals[1], sizes[1])
        )
        level = np.where(sizes.sum(axis=0) >= MIN_CHATS, level, values[0].mean())
        parts = ratio((after - before) * (level - values[0].mean()), move)
        share = sizes.sum(axis=0) / sizes.sum()
        error = np.sqrt(share * (1 - share) * (1 / sizes.sum(axis=1)).sum())
        moved = (abs(after - before) > _SHIFT_Z * error)[1:] & (parts[1:] > 0)
        if moved.any() and parts.sum() > 0:
            at = int(np.where(moved, parts[1:], 0).argmax())
            shares = float(before[at + 1]), float(after[at + 1])
            mixes.append(Mix(name, grouping.values[at], *shares, min(float(parts.sum()), 1.0)))
    return max(mixes, key=lambda mix: mix.part, default=None)
