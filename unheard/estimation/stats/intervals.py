"""Confidence intervals and their arithmetic. Every array has shape (groups,)."""

from dataclasses import astuple, dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from unheard.estimation.results import Interval
from unheard.estimation.stats.arrays import Floats, ratio

Z95 = 1.959964


@dataclass(frozen=True)
class Ranges:
    estimate: Floats  # NaN where there is none
    low: Floats
    high: Floats

    def interval(self, group: int = 0) -> Interval:
        estimate = None if np.isnan(self.estimate[group]) else float(self.estimate[group])
        return Interval(estimate, float(self.low[group]), float(self.high[group]))

    def put(self, group: int, interval: Interval) -> None:
        self.estimate[group], self.low[group], self.high[group] = astuple(interval)

    def columns(self, name: str) -> dict[str, Floats]:
        return {name: self.estimate, f"{name}_low": self.low, f"{name}_high": self.high}

    @classmethod
    def from_columns(cls, table: pl.DataFrame, name: str) -> "Ranges":
        return cls(*(table[f"{name}{end}"].to_numpy() for end in ("", "_low", "_high")))

    def clip(self, floor: ArrayLike, ceiling: ArrayLike) -> "Ranges":
        return Ranges(*(np.clip(x, floor, ceiling) for x in (self.estimate, self.low, self.high)))

    def shift(self, by: ArrayLike) -> "Ranges":
        return Ranges(*(np.add(x, by) for x in (self.estimate, self.low, self.high)))

    def widen(self, down: ArrayLike, up: ArrayLike) -> "Ranges":
        """With an independent error that reaches this far each way."""
        return Ranges(
            self.estimate,
            self.estimate - np.hypot(self.estimate - self.low, down),
            self.estimate + np.hypot(self.high - self.estimate, up),
        )

    def mix(self, other: "Ranges", share: ArrayLike) -> "Ranges":
        """The range of a whole, of which `share` is `other` and the rest is this."""
        part = np.asarray(share, np.float64)

        def mixed(mine: Floats, theirs: Floats) -> Floats:
            blend = mine + part * (theirs - mine)
            return np.where(part == 0, mine, np.where(part == 1, theirs, blend))

        return Ranges(
            mixed(self.estimate, other.estimate),
            mixed(self.low, other.low),
            mixed(self.high, other.high),
        )


def ranges(estimate: ArrayLike | None, low: ArrayLike, high: ArrayLike) -> Ranges:
    ends = (np.nan if estimate is None else estimate, low, high)
    return Ranges(*(np.array(end, np.float64, ndmin=1) for end in np.broadcast_arrays(*ends)))


def normal(estimate: Floats, variance: Floats, z: float = Z95) -> Ranges:
    half = z * np.sqrt(variance)
    return ranges(estimate, estimate - half, estimate + half)


def wilson(share: ArrayLike, size: ArrayLike, z: float = Z95) -> tuple[Floats, Floats]:
    """Wilson's interval for a share. Of a sample of none it is 0 to 1."""
    p, n = np.asarray(share, np.float64), np.asarray(size, np.float64)
    centre = (n * p + z**2 / 2) / (n + z**2)
    half = z * np.sqrt(n * p * (1 - p) + z**2 / 4) / (n + z**2)
    return np.clip(centre - half, 0, p), np.clip(centre + half, p, 1)


def fieller(
    estimate: Floats, variance: Floats, ratio_part: Floats, denominator_z2: ArrayLike
) -> Ranges:
    """The 95% interval of an estimate that holds a ratio with a noisy denominator (Fieller 1954).

    With g = z^2 / `denominator_z2`, r the `ratio_part` and V the delta-method `variance`, it is

        estimate + (g r +- sqrt(g^2 r^2 + (1 - g) z^2 V)) / (1 - g),

    and has no ends if g >= 1, where the denominator may be zero.
    """
    bounded = np.asarray(denominator_z2) > Z95**2
    g = np.where(bounded, ratio(Z95**2, denominator_z2), 0)
    centre = estimate + g * ratio_part / (1 - g)
    half = np.sqrt((g * ratio_part) ** 2 + (1 - g) * Z95**2 * variance) / (1 - g)
    half = np.where(bounded, half, np.inf)
    return ranges(estimate, centre - half, centre + half)


def difference(first: Ranges, second: Ranges) -> Ranges:
    """`first - second` for independent figures, keeping lopsided ends (Newcombe's method)."""
    moved = first.shift(-second.estimate)
    return moved.widen(second.high - second.estimate, second.estimate - second.low)
