"""Whether some chats went worse than others, or only read so. `docs/changes.md` has the method."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import polars as pl

from unheard.estimation.comparisons.judgement import Move, direction, judge
from unheard.estimation.comparisons.readings import NO_DAY, Readings
from unheard.estimation.results import Interval
from unheard.estimation.stats.arrays import Codes, Flags, ratio
from unheard.estimation.stats.contrasts import Contrast
from unheard.estimation.stats.intervals import Z95

RestsOn = Literal["scores", "own_words", "survey"]

MIN_CHATS, MIN_RATINGS = 15, 5  # on each side
MOSTLY_RATED = 0.9
# A size that could be anywhere in a wider range than this is withheld.
_WIDEST_SIZE = 0.8
_UNKNOWN = Interval(None, -1.0, 1.0)

DIFFERENCE = pl.Schema(
    {
        **dict.fromkeys(("change", "low", "high"), pl.Float64()),
        **dict.fromkeys(("direction", "rests_on"), pl.String()),
        "only_wording": pl.Boolean(),
        **dict.fromkeys(("survey_change", "survey_low", "survey_high"), pl.Float64()),
        "survey_direction": pl.String(),
    }
)


@dataclass(frozen=True)
class Difference:
    """In the share dissatisfied: some chats less the others."""

    size: Interval  # of all chats
    rests_on: RestsOn
    only_wording: bool  # the scores moved, and the customers' words or ratings did not follow
    survey: Interval  # of the raters alone
    z: float  # of what it rests on
    chats: int
    other_chats: int

    @property
    def direction(self) -> str:
        return direction(self.size)

    def of_raters_only(self) -> "Difference":
        """For chats that were picked by something which only raters have."""
        return replace(self, size=_UNKNOWN, rests_on="survey", only_wording=False)

    def columns(self) -> dict[str, Any]:
        """Under the names of the published tables."""
        return {
            "change": self.size.estimate,
            "low": self.size.low,
            "high": self.size.high,
            "direction": self.direction,
            "rests_on": self.rests_on,
            "only_wording": self.only_wording,
            "survey_change": self.survey.estimate,
            "survey_low": self.survey.low,
            "survey_high": self.survey.high,
            "survey_direction": direction(self.survey),
        }


NOT_COMPARED = Difference(_UNKNOWN, "survey", False, _UNKNOWN, 0.0, 0, 0)


def between_periods(readings: Readings, later: Flags, earlier: Flags, z: float = Z95) -> Difference:
    """Each weekday against the same weekday, unless that leaves out most of the later chats."""
    rows = np.flatnonzero(later | earlier)
    side, weekday = later[rows].astype(np.int64), readings.day[rows] % 7
    flat = np.zeros_like(side)
    matched = np.isin(weekday[side == 1], np.flatnonzero(np.bincount(weekday[side == 0])))
    strata = weekday if 2 * matched.sum() > len(matched) else flat
    return _Moves(readings, rows, side, 2, strata, flat).difference(1, z)


def between_groups(
    readings: Readings, codes: Codes, count: int, z: float = Z95
) -> list[Difference]:
    """Each group against the others, day by day. Sessions with a code of -1 take no part.

    Ratings are too sparse for that, and are compared week by week.
    """
    rows = np.flatnonzero(codes >= 0)
    day = readings.day[rows]
    dated = day != NO_DAY
    day = np.where(dated, day, day[dated].min() - 7 if dated.any() else 0)
    moves = _Moves(readings, rows, codes[rows], count, day, (day + 3) // 7)
    return [moves.difference(group, z) for group in range(count)]


def against_others(readings: Readings, chats: Flags, others: Flags, z: float = Z95) -> Difference:
    return between_groups(readings, np.where(chats, 1, np.where(others, 0, -1)), 2, z)[1]


class _Moves:
    """How far each group is from the rest in every measure. Lists have an entry a group."""

    def __init__(
        self,
        readings: Readings,
        rows: Codes,
        group: Codes,
        count: int,
        strata: Codes,
        rater_strata: Codes,
    ) -> None:
        def among(chosen: Flags, strata: Codes) -> tuple[Codes, Contrast]:
            kept = rows[chosen]
            return kept, Contrast(group[chosen], count, strata[chosen], readings.cluster[kept])

        self._readings = readings
        rated, scored = readings.rated[rows], readings.scored[rows]
        kept, self._raters = among(rated, rater_strata)
        self._survey = self._raters.of(readings.outcome[kept])
        self._counts = [  # of all chats, the raters, and the dissatisfied raters
            np.bincount(group[it], minlength=count)
            for it in (slice(None), rated, readings.outcome[rows] > 0)
        ]
        kept, self._chats = among(scored if readings.whole else np.ones_like(scored), strata)
        if not readings.whole:
            return
        self._agents = (
            self._chats.of(readings.agents_part.values[kept]) if readings.agents_part else []
        )
        rated_kept, scored_raters = among(rated & scored, rater_strata)
        classes = readings.outcome[rated_kept].astype(np.int64)
        self._scales = [
            (
                scale,
                self._chats.of(scale.readings[kept]),
                scored_raters.of(scale.readings[rated_kept] - scale.class_means[classes]),
            )
            for scale in (readings.whole, readings.own_words)
            if scale
        ]

    def difference(self, group: int, z: float) -> Difference:
        chats = int(self._chats.sizes[group]), int(self._chats.rest_sizes[group])
        everyone, raters, dissatisfied = (
            np.array([it[group], it.sum() - it[group]]) for it in self._counts
        )
        survey, measured = _UNKNOWN, self._survey[group]
        if min(self._raters.sizes[group], self._raters.rest_sizes[group]) >= MIN_RATINGS:
            # Where all ratings agree there is no spread to go by.
            error = max(measured.error, 1 / raters.min())
            survey = Interval(measured.value, *(measured.value + s * z * error for s in (-1, 1)))
        result = Difference(_UNKNOWN, "survey", False, _possible(survey), measured.z, *chats)

        response = ratio(raters, everyone)
        if self._readings.whole and min(chats) >= MIN_CHATS and response.min() < MOSTLY_RATED:
            return self._from_scores(result, group, z)
        if survey.estimate is None or not chats[0]:
            return result
        if response.min() >= MOSTLY_RATED:
            slack = float(np.ptp(response))
            size = Interval(survey.estimate, survey.low - slack, survey.high + slack)
        else:  # Manski's bounds: the non-raters could have gone any way
            known, luck = float(ratio(dissatisfied, everyone) @ [1, -1]), survey.width / 2
            silent, others_silent = (1 - response).tolist()
            size = Interval(None, known - others_silent - luck, known + silent + luck)
        return replace(result, size=_possible(size))

    def _from_scores(self, result: Difference, group: int, z: float) -> Difference:
        whole, *own = (Move(scale, it[group], drifts[group]) for scale, it, drifts in self._scales)
        agents = self._readings.agents_part
        agents_z = agents.z(self._agents[group], whole.at_face_value) if agents else 0.0
        found = judge(whole, own[0] if own else None, agents_z, result.survey, result.z, z)
        return replace(
            result,
            size=_possible(found.size),
            rests_on="own_words" if found.by_own_words else "scores",
            only_wording=found.only_wording,
            z=found.z,
        )


def _possible(change: Interval) -> Interval:
    low, high = (min(max(end, -1.0), 1.0) for end in (change.low, change.high))
    if change.estimate is None or change.width > _WIDEST_SIZE:
        return Interval(None, low, high)
    return Interval(min(max(change.estimate, low), high), low, high)
