"""One incident shows in its topic, its teams and the whole desk. It makes one alert."""

from dataclasses import replace

import numpy as np

from unheard.estimation.comparisons.alert import WITH_A_BOT, Found
from unheard.estimation.comparisons.readings import Readings
from unheard.estimation.comparisons.scan import LONGEST_RISE

# A group has risen more than the rest, or still has without another's chats, beyond this.
_DISTINCT_Z = 2.5


def distinct(readings: Readings, found: list[Found]) -> list[Found]:
    """One alert for one rise, at the narrowest place that holds it."""

    def precedence(one: Found) -> tuple[int, float]:
        place, rise = one.alert.place, one.alert.rise
        if place is None:
            return 1, -rise.z
        if place == WITH_A_BOT and not one.alert.baseline:
            return -1, 0
        is_local = True
        if one.alert.baseline:
            # Were the rise the desk's own, z would grow as the root of the number of chats.
            rest = one.among(readings, ~one.members)
            part = rise.chats / (rise.chats + rest.chats)
            excess = rise.z * np.sqrt(1 - part) - rest.z * np.sqrt(part)
            is_local = excess > _DISTINCT_Z or rest.z < 1.5
        # The user's own groups are the ones that they can act on.
        return 0 if is_local else 2, -rise.z * (0.7 if place[0] == "found_topic" else 1)

    def overlap(one: Found, other: Found) -> bool:
        """They began at about one time, and the other's days are not this one's baseline."""
        a, b = one.alert, other.alert
        apart = max(a.since - b.raised_on, b.since - a.raised_on).days
        if a.place == b.place or apart > LONGEST_RISE or not (one.during & other.during).any():
            return False
        return bool((one.before & other.during).sum() <= one.before.sum() / 4)

    kept: list[Found] = []
    for one in sorted(found, key=precedence):
        rivals = [at for at, it in enumerate(kept) if overlap(one, it)]
        # A bot that came weeks ago goes on lifting every group above its baseline.
        causes = [it for at, it in enumerate(kept) if at in rivals or not it.alert.baseline]
        others = np.logical_or.reduce([it.members & it.during for it in causes])
        if rivals and one.among(readings, one.members & ~others).z < _DISTINCT_Z + 0.5:
            mine = one.members & one.during
            at = max(rivals, key=lambda at: (kept[at].members & kept[at].during & mine).sum())
            also = (*kept[at].alert.also, one.alert.place)
            kept[at] = replace(kept[at], alert=replace(kept[at].alert, also=also))
        else:
            kept.append(one)
    return kept
