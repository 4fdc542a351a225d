"""A scan statistic over one group's daily means: did the last few days rise above those before?"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import xlogy

from unheard.estimation.comparisons.differences import MIN_CHATS
from unheard.estimation.comparisons.judgement import CONFIRMATION
from unheard.estimation.comparisons.readings import Readings
from unheard.estimation.stats.arrays import Codes, Flags, Floats, ratio

LONGEST_RISE, BASELINE_DAYS = 14, 42
_LEAST_BASELINE_DAYS = 5
# The scan knows nothing of weekdays or skew, so it proposes a little more than will stand.
_SLACK_Z = 0.3
# Most of the budget of false alerts goes to the first days of a rise, when an alert helps most.
_QUICK_DAYS, _SLOW_Z = 4, 0.3
_RECOVERY_Z = 3.0
_ALL_BUT_ABSENT = 0.1  # of its later share
_MOST_TRIED = 2  # lengths of rise, on one night


@dataclass(frozen=True)
class Episode:
    """Days are numbered from the first that the scan holds."""

    since: int
    raised: int
    through: int
    baseline: Flags  # a flag a day

    @property
    def days(self) -> Flags:
        day = np.arange(len(self.baseline))
        return np.asarray((day >= self.since) & (day <= self.through))


@dataclass(frozen=True)
class DailyMeans:
    counts: Floats  # (days,)
    # Sums of standardised readings, shape (measures, days): of the whole chat and, where known,
    # of the customer's own words. Without a model, of the ratings.
    totals: Floats

    @classmethod
    def of(cls, readings: Readings, members: Flags, day: Codes, days: int) -> Self:
        rows = np.flatnonzero(members & (readings.scored if readings.whole else readings.rated))
        measures = [it.readings for it in (readings.whole, readings.own_words) if it]
        totals = []
        for values in (measure[rows] for measure in measures or [readings.outcome]):
            standard = ratio(values - values.mean(), values.std()) if len(rows) else values
            totals.append(np.bincount(day[rows], standard, days))
        return cls(np.bincount(day[rows], minlength=days).astype(np.float64), np.array(totals))

    @cached_property
    def unrest(self) -> float:
        """How many times further than chance the group moves from one week to the next, at least.

        It goes by the median step between like weekdays, which a few incidents do not move.
        """
        means, inverse = ratio(self.totals[-1], self.counts), ratio(1, self.counts)
        both = np.minimum(self.counts[7:], self.counts[:-7]) >= MIN_CHATS
        if both.sum() < 7:
            return 1.0
        steps = abs(means[7:] - means[:-7])[both] / np.sqrt((inverse[7:] + inverse[:-7])[both])
        # The median's own relative error is 1.2 over the root of the count.
        return max(float(np.median(steps) / 0.6745 / (1 + 2.4 / np.sqrt(both.sum()))), 1.0)

    def limit(self, z: float, days: int) -> float:
        """The critical value for a rise of this length."""
        return (z + _SLOW_Z * (days > _QUICK_DAYS)) * self.unrest

    def episodes(
        self, first_night: int, z: float, is_rise: Callable[[Episode], bool]
    ) -> Iterator[Episode]:
        """Each is raised once. While it lasts, only a rise above its own level is another."""
        usual = np.ones(len(self.counts), np.bool_)
        earliest = 0
        while raised := self._next(first_night, earliest, usual, z, is_rise):
            episode = self._followed(raised, earliest)
            yield episode
            if episode.through < len(usual) - 1:
                usual = usual & ~episode.days
                first_night = earliest = episode.through + 1
            else:
                usual = usual & (np.arange(len(usual)) >= episode.since)
                first_night = earliest = episode.raised + 1

    def _next(
        self,
        first_night: int,
        earliest: int,
        usual: Flags,
        z: float,
        is_rise: Callable[[Episode], bool],
    ) -> Episode | None:
        nights = np.arange(first_night, len(usual))[:, None]
        since = nights - np.arange(LONGEST_RISE)
        start = since - BASELINE_DAYS
        scores = self._z(self._sums(since, nights + 1), self._sums(start, since, usual))
        has_baseline = _between(usual & (self.counts > 0), start, since) >= _LEAST_BASELINE_DAYS
        whole, own = scores[0] + _SLACK_Z, scores[-1] + _SLACK_Z
        limit = np.array([self.limit(z, days + 1) for days in range(LONGEST_RISE)])
        proposed = ((whole > limit) & (own > CONFIRMATION * limit)) | (own > limit)
        strength = np.where(proposed & has_baseline & (since >= earliest), whole + own, 0)
        for night in np.flatnonzero(strength.any(axis=1)):
            for length in np.argsort(-strength[night])[:_MOST_TRIED]:
                if strength[night, length]:
                    begins, ends = int(since[night, length]), int(nights[night, 0])
                    if is_rise(episode := Episode(begins, ends, ends, _baseline(usual, begins))):
                        return episode
        return None

    def _followed(self, episode: Episode, earliest: int) -> Episode:
        """With the first and last day that fit best in hindsight."""
        last = len(self.counts) - 1
        after_baseline = max(
            int(np.flatnonzero(episode.baseline)[_LEAST_BASELINE_DAYS - 1]) + 1, earliest
        )
        since = np.arange(
            max(episode.raised - LONGEST_RISE + 1, after_baseline), episode.raised + 1
        )[:, None]
        since = since[since[:, 0] >= min(episode.since, since[-1, 0]) - 3]
        ends = np.arange(episode.raised, last + 1)[None, :]
        everything = np.array([[0]]), np.array([[last + 1]])
        base = self._sums(*everything, episode.baseline)
        fit = self._z(self._sums(since, ends + 1), base).sum(axis=0)
        begins, through = np.unravel_index(fit.argmax(), fit.shape)
        begins, through = since[begins : begins + 1], ends[:, through : through + 1]

        during, after = self._sums(begins, through + 1), self._sums(through + 1, everything[1])
        fall, left = (self._z(*pair).mean() for pair in [(during, after), (after, base)])
        # A small rise cannot fall far, so it also ends once as many chats again have been usual.
        has_faded = after[1].item() >= during[1].item() and left < 1
        is_over = has_faded or (fall > _RECOVERY_Z and left < 2)
        first = int(begins.item())
        baseline = episode.baseline & (np.arange(last + 1) < first)
        return Episode(first, episode.raised, int(through.item()) if is_over else last, baseline)

    def _sums(self, start: Codes, end: Codes, only: Flags | bool = True) -> tuple[Floats, Floats]:
        return _between(self.totals * only, start, end), _between(self.counts * only, start, end)

    @staticmethod
    def _z(first: tuple[Floats, Floats], second: tuple[Floats, Floats]) -> Floats:
        (total, n), (other_total, other_n) = first, second
        difference = ratio(total, n) - ratio(other_total, other_n)
        return np.asarray(difference * np.sqrt(ratio(n * other_n, n + other_n)))


def arrival(counts: Codes, desk: Codes) -> int | None:
    """The day from which a group that was all but absent has its share of the desk's chats."""
    before, desk_before = (np.cumsum(it) - it for it in (counts, desk))
    after, desk_after = counts.sum() - before, desk.sum() - desk_before
    shares = ratio(before, desk_before), ratio(after, desk_after)
    day = int((xlogy(before, shares[0]) + xlogy(after, shares[1])).argmax())  # Poisson likelihood
    expected = shares[1][day] * desk_before[day]
    has_past = np.count_nonzero(desk[:day]) >= _LEAST_BASELINE_DAYS and expected >= 2 * MIN_CHATS
    return day if has_past and before[day] <= _ALL_BUT_ABSENT * expected else None


def _baseline(usual: Flags, since: int) -> Flags:
    day = np.arange(len(usual))
    return np.asarray(usual & (day >= since - BASELINE_DAYS) & (day < since))


def _between(daily: Floats | Flags, start: Codes, end: Codes) -> Floats:
    """Sums over the days from each `start` up to its `end`, along the last axis."""
    sums = np.insert(np.cumsum(daily, axis=-1, dtype=np.float64), 0, 0, axis=-1)
    return np.asarray(sums[..., end.clip(0)] - sums[..., start.clip(0)])
