"""What an alert is."""

from dataclasses import dataclass
from datetime import date

from unheard.estimation.comparisons.differences import Difference, against_others, between_periods
from unheard.estimation.comparisons.mix import Mix
from unheard.estimation.comparisons.readings import Readings
from unheard.estimation.stats.arrays import Flags

Place = tuple[str, str] | None  # an attribute and its value, or the whole desk
# A new bot answers for the chats that it hands over too, which are often its worst.
WITH_A_BOT = ("replied_by", "bot or both")


def values_at(place: tuple[str, str]) -> list[str]:
    return ["bot", "both"] if place == WITH_A_BOT else [place[1]]


@dataclass(frozen=True)
class Alert:
    place: Place
    since: date
    through: date
    raised_on: date  # the first day whose data showed it
    is_open: bool
    # The earlier days that it is held against. A group that is new has none, and is held against
    # the rest of the desk.
    baseline: tuple[date, date] | None
    rise: Difference  # with its 95% range
    mix: Mix | None = None
    also: tuple[Place, ...] = ()  # where the same chats show as a rise too

    def continues(self, earlier: "Alert") -> bool:
        """Whether this is a rise that was already known, though its start or place has shifted."""
        same_days = self.since <= earlier.raised_on and earlier.since <= self.through
        return same_days and not {self.place, *self.also}.isdisjoint({earlier.place, *earlier.also})


@dataclass(frozen=True)
class Found:
    """An alert with its chats. Flags have a value for each of the readings' sessions."""

    alert: Alert
    members: Flags
    during: Flags  # all the desk's chats of those days
    before: Flags

    def among(self, readings: Readings, chats: Flags) -> Difference:
        """The same comparison, of these chats alone."""
        if self.alert.baseline:
            return between_periods(readings, self.during & chats, self.before & chats)
        return against_others(readings, self.during & chats, self.during & ~self.members)
