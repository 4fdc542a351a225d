"""Rises in the whole desk or in one group, found by scanning the recent nights afresh each time.

The scan keeps no state, so a rerun, a missed night, late data and a new champion need no care.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from unheard.estimation.comparisons.alert import WITH_A_BOT, Alert, Found, Place, values_at
from unheard.estimation.comparisons.calendar import Calendar, day_number, day_of
from unheard.estimation.comparisons.differences import Difference, against_others, between_periods
from unheard.estimation.comparisons.distinct import distinct
from unheard.estimation.comparisons.groups import MAX_VALUES
from unheard.estimation.comparisons.mix import shift_in_mix
from unheard.estimation.comparisons.readings import Readings
from unheard.estimation.comparisons.scan import (
    BASELINE_DAYS,
    LONGEST_RISE,
    DailyMeans,
    Episode,
    arrival,
)
from unheard.estimation.stats.arrays import Flags
from unheard.estimation.stats.intervals import Z95

FALSE_ALERTS_A_NIGHT = 0.7 / 90  # for the whole desk, however many groups are watched
LEAST_RISE = 0.03
FOLLOWED_DAYS = 28  # after which a rise is the new usual
SHOWN_AFTER_END = 7
_REPLAYED_NIGHTS = 2 * FOLLOWED_DAYS
_DAYS = _REPLAYED_NIGHTS + LONGEST_RISE + BASELINE_DAYS
# A night tries every length of rise, and overlaps the nights before. In simulation, that comes to
# about this many independent looks.
_LOOKS_A_NIGHT = 2.2
_LEAST_WATCHED = 60  # chats of a group


def find_alerts(readings: Readings, calendar: Calendar, names: Sequence[str]) -> list[Alert]:
    """The open alerts, the newest first, then those that ended lately."""
    if (last_day := calendar.last_day(at_least=0.5)) is None:
        return []
    first = day_number(last_day) - _DAYS + 1
    recent = readings.of_days(first, day_number(last_day))
    names = [name for name in names if readings.is_ground_for_advice(name)]
    watched = [(None, np.ones(len(recent.day), np.bool_)), *_groups(recent, names)]
    z = -float(ndtri(FALSE_ALERTS_A_NIGHT / (_LOOKS_A_NIGHT * len(watched))))
    found = [
        one
        for place, members in watched
        for search in (_rises, _arrivals)
        for one in search(recent, place, members, first, z)
    ]
    # Old alerts are dropped last, or what showed the same rise would take their place.
    alerts = [
        _with_mix(recent, one, names)
        for one in distinct(recent, found)
        if (last_day - one.alert.raised_on).days < FOLLOWED_DAYS
        and (last_day - one.alert.through).days <= SHOWN_AFTER_END
    ]
    return sorted(alerts, key=lambda alert: (not alert.is_open, -day_number(alert.since)))


def _groups(readings: Readings, names: Sequence[str]) -> Iterator[tuple[Place, Flags]]:
    for name in names:
        grouping = readings.grouping(name)
        if name == WITH_A_BOT[0]:
            bots = np.flatnonzero(np.isin(grouping.values, values_at(WITH_A_BOT)))
            if len(bots) > 1 and (members := np.isin(grouping.codes, bots)).sum() >= _LEAST_WATCHED:
                yield WITH_A_BOT, members
        sizes = np.bincount(grouping.codes + 1)[1 : MAX_VALUES + 1]
        for code in np.flatnonzero((sizes >= _LEAST_WATCHED) & (sizes < len(grouping.codes))):
            yield (name, grouping.values[code]), grouping.codes == code


def _is_worse(readings: Readings, difference: Difference, by: float = 0.0) -> bool:
    size = difference.size if readings.whole else difference.survey
    return size.low > 0 and (size.estimate or size.high) >= by


def _rises(
    readings: Readings, place: Place, members: Flags, first: int, z: float
) -> Iterator[Found]:
    """The scan of daily means proposes, and the full comparison with its checks decides."""
    day = readings.day - first
    means = DailyMeans.of(readings, members, day, _DAYS)

    def compared(episode: Episode, z: float) -> Difference:
        during, before = episode.days[day] & members, episode.baseline[day] & members
        return between_periods(readings, during, before, z)

    def is_rise(episode: Episode) -> bool:
        return _is_worse(
            readings,
            compared(episode, means.limit(z, episode.through - episode.since + 1)),
            LEAST_RISE,
        )

    for episode in means.episodes(_DAYS - _REPLAYED_NIGHTS, z, is_rise):
        if _is_worse(readings, rise := compared(episode, Z95)):
            base = np.flatnonzero(episode.baseline & (means.counts > 0))
            since, through, raised_on, base_from, base_to = (
                day_of(first + it)
                for it in (episode.since, episode.through, episode.raised, base[0], base[-1])
            )
            is_open = episode.through == _DAYS - 1
            alert = Alert(place, since, through, raised_on, is_open, (base_from, base_to), rise)
            yield Found(alert, members, episode.days[day], episode.baseline[day])


def _arrivals(
    readings: Readings, place: Place, members: Flags, first: int, z: float
) -> Iterator[Found]:
    """A new bot, channel or topic has no past to rise above, but it can be worse than the rest."""
    if place is None:
        return
    day, known = readings.day - first, readings.grouping(place[0]).codes >= 0
    # Chats that fit no topic were there all along. An export that lacked the column was not.
    desk = day if place[0] == "found_topic" else day[known]
    since = arrival(*(np.bincount(it, minlength=_DAYS) for it in (day[members], desk)))
    if since is None or since < _DAYS - _REPLAYED_NIGHTS:
        return
    during, last = day >= since, int(day[members].max())

    def compared(through: int, z: float) -> Difference:
        days = during & (day <= through)
        return against_others(readings, days & members, days & ~members, z)

    if _is_worse(readings, gap := compared(last, Z95)):
        nights = range(since, last + 1)
        shown = (it for it in nights if _is_worse(readings, compared(it, z), LEAST_RISE))
        if (raised := next(shown, None)) is not None:
            is_open = last >= _DAYS - SHOWN_AFTER_END
            days = (day_of(first + it) for it in (since, _DAYS - 1 if is_open else last, raised))
            since_day, through, raised_on = days
            alert = Alert(place, since_day, through, raised_on, is_open, None, gap)
            yield Found(alert, members, during, np.zeros_like(during))


def _with_mix(readings: Readings, one: Found, names: Sequence[str]) -> Alert:
    if not one.alert.baseline:
        return one.alert
    during, before = one.during & one.members, one.before & one.members
    return replace(one.alert, mix=shift_in_mix(readings, during, before, one.alert.rise, names))
