"""What the unrated chats show with no assumption about who answers."""

from dataclasses import astuple, dataclass

import numpy as np
import polars as pl

from unheard.estimation import Interval
from unheard.estimation.comparisons.judgement import direction
from unheard.estimation.stats.arrays import Codes, Flags
from unheard.estimation.stats.clusters import Cells
from unheard.estimation.stats.intervals import difference, ranges
from unheard.report.content import Scope

_RETURNED = "returned_in_7_days"
_LEAST_CHATS = 30


@dataclass(frozen=True)
class Share:
    sessions: int
    share: Interval


@dataclass(frozen=True)
class Returns:
    """Shares back within seven days: of non-raters by how they read, and of raters by rating."""

    read_unhappy: Share
    read_fine: Share
    dissatisfied: Share
    satisfied: Share
    direction: str  # of the first against the second


@dataclass(frozen=True)
class Seen:
    """Shares that read unhappy: above the score that as many raters pass as were dissatisfied."""

    raters: Share
    non_raters: Share
    returns: Returns | None  # None without customer ids and times, or with too few returns


def what_is_seen(scope: Scope) -> Seen | None:
    """None without scores that beat chance, or without unrated chats."""
    readings = scope.analysis.readings
    rated = readings.rated & readings.scored
    unrated = (
        ~readings.rated & readings.scored & readings.table["_offered"].fill_null(True).to_numpy()
    )
    if not (readings.whole and unrated.any()):
        return None
    scores, dissatisfied = readings.whole.readings, readings.outcome > 0
    unhappy = scores > np.quantile(scores[rated], 1 - dissatisfied[rated].mean())

    returns = None
    column = readings.table.get_column(_RETURNED, default=pl.Series(dtype=pl.Boolean))
    if column.sum() >= _LEAST_CHATS:
        known, back = column.is_not_null().to_numpy(), column.fill_null(False).to_numpy()
        groups = unrated & unhappy, unrated & ~unhappy, rated & dissatisfied, rated & ~dissatisfied
        first, second, *raters = (_share(back, it & known, readings.cluster) for it in groups)
        if min(first.sessions, second.sessions) >= _LEAST_CHATS:
            gap = difference(*(ranges(*astuple(it.share)) for it in (first, second))).interval()
            returns = Returns(first, second, raters[0], raters[1], direction(gap))
    of_raters, of_others = (_share(unhappy, it, readings.cluster) for it in (rated, unrated))
    return Seen(of_raters, of_others, returns)


def _share(hits: Flags, among: Flags, cluster: Codes) -> Share:
    share = Cells.whole(cluster[among]).share_ranges(hits[among])
    return Share(int(among.sum()), share.interval())
