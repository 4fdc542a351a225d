"""Whether some chats went worse than others, or only read so. `docs/changes.md` has the method."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import polars as pl

from unheard.estimation.comparisons.readings import NO_DAY, Readings
from unheard.estimation.comparisons.scales import Scale
from unheard.estimation.results import Interval
from unheard.estimation.stats.arrays import Codes, Flags, ratio
from unheard.estimation.stats.contrasts import Contrast, Estimate
from unheard.estimation.stats.intervals import Z95

RestsOn = Literal["scores", "own_words", "survey"]

MIN_CHATS, MIN_RATINGS = 15, 5  # on each side
MOSTLY_RATED = 0.9
# A size that could be anywhere in a wider range than this is withheld.
_WIDEST_SIZE = 0.8
# The customers' own words must move too, by this part of the critical value. At 1.5 standard
# errors, no canned line, however it falls, is taken for a change in over 7% of comparisons.
CONFIRMATION = 1.5 / Z95
# Where they are asked alone, after the whole chats were, they must clear this much more.
_SECOND_LOOK = 0.2
# When wording counts as changed. Without own words the raters are the last guard, and a quick one.
_WORDING_Z, _LAST_GUARD_Z = 2.5, 1.645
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


def direction(change: Interval) -> str:
    return "up" if change.low > 0 else "down" if change.high < 0 else "cannot_tell"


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
        self._scales = {
            rests_on: (
                scale,
                self._chats.of(scale.readings[kept]),
                scored_raters.of(scale.readings[rated_kept] - scale.class_means[classes]),
            )
            for rests_on, scale in [("scores", readings.whole), ("own_words", readings.own_words)]
            if scale
        }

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
        scale, moves, drifts = self._scales["scores"]
        move, drift = moves[group], drifts[group]
        scores_moved, agents_changed = abs(move.z) > z, False
        size = _size(scale, move, drift, z)
        at_face_value = move.value / scale.separation.value
        if agents := self._readings.agents_part:
            agents_changed = abs(agents.z(self._agents[group], at_face_value)) > _WORDING_Z
            own, own_moves, own_drifts = self._scales["own_words"]
            if agents_changed:
                scale, move, drift = own, own_moves[group], own_drifts[group]
                size = _size(scale, move, drift, z + _SECOND_LOOK)
            else:
                size = _held_back(size, own.in_points(own_moves[group], CONFIRMATION * z))

        # Raters of one class should read alike on both sides. A true change can move them by up to
        # 1 - separation of the whole move, and a change of wording moves them by all of it.
        part = drift.value / move.value if move.value else 0.0
        if agents:
            drifted = abs(drift.z) > _WORDING_Z and part > 1 - scale.separation.value / 2
        else:
            drifted = abs(drift.z) > _LAST_GUARD_Z and part > 0
        if drifted or (abs(drift.z) > _WORDING_Z and part < 0):
            corrected = scale.in_points(_less(move, drift), z)
            size = _spanning(size, corrected, result.survey)
            if drifted:  # the raters are too few to turn a move round
                size = replace(
                    size, estimate=sorted((0, corrected.estimate or 0, size.estimate or 0))[1]
                )

        # Most of the move has gone with the wording, and nothing that is left points the same way.
        left = (size.estimate or 0) / at_face_value if scores_moved else 1.0
        explained = (agents_changed or drifted) and direction(size) == "cannot_tell" and left < 0.5
        for witness in (result.z, move.z if agents_changed and not drifted else 0.0):
            explained = explained and math.copysign(1, at_face_value) * witness < Z95
        return replace(
            result,
            size=_possible(size),
            rests_on="own_words" if agents_changed else "scores",
            only_wording=explained,
            z=move.z,
        )


def _spanning(size: Interval, corrected: Interval, survey: Interval) -> Interval:
    """Both intervals, but not over zero if the survey by itself bears the direction out."""
    low, high = min(size.low, corrected.low), max(size.high, corrected.high)
    if direction(size) == direction(survey) == "up":
        low = max(low, min(size.low, survey.low))
    elif direction(size) == direction(survey) == "down":
        high = min(high, max(size.high, survey.high))
    return Interval(size.estimate, low, high)


def _size(scale: Scale, move: Estimate, drift: Estimate, z: float) -> Interval:
    """The move in points of the share dissatisfied. `drift` is the raters' within their classes.

    Under label shift the size is the move over the separation. If instead every chat went a little
    worse (covariate shift), it is the move itself, and the rest shows as drift. The interval spans
    both as far as the raters allow, and the estimate leans to the second as far as they show it.
    """
    size, separation = scale.in_points(move, z), scale.separation.value
    drift = drift if math.isfinite(drift.variance) else Estimate(0.0, 1.0)
    most = move.value * (1 - separation)
    trust = most**2 / (most**2 + 4 * drift.variance) if most else 0.0
    estimate = (move.value - sorted((0, trust * drift.value, most))[1]) / separation
    if direction(size) == "cannot_tell":
        return replace(size, estimate=estimate)
    # From here on, as if it were a rise. The readings' calibration is as unsure as the separation.
    sign, doubt = math.copysign(1, move.value), Z95 / scale.separation.z
    least = (abs(move.value) - z * move.error) * (1 - doubt)
    plenty = (abs(move.value) + z * move.error) * (1 + doubt)
    (near, far), (raters_near, raters_far) = (
        sorted((sign * it.low, sign * it.high))
        for it in (size, scale.in_points(_less(move, drift), z))
    )
    ends = min(near, max(least, raters_near)), min(far, max(plenty, raters_far, abs(estimate)))
    return Interval(estimate, *sorted(sign * end for end in ends))


def _less(move: Estimate, drift: Estimate) -> Estimate:
    return Estimate(move.value - drift.value, move.variance + drift.variance)


def _held_back(size: Interval, confirmation: Interval) -> Interval:
    """The interval, stretched over zero if the confirmation is not on the same side of it."""
    if direction(size) in ("cannot_tell", direction(confirmation)):
        return size
    return Interval(
        size.estimate, min(size.low, confirmation.low), max(size.high, confirmation.high)
    )


def _possible(change: Interval) -> Interval:
    low, high = (min(max(end, -1.0), 1.0) for end in (change.low, change.high))
    if change.estimate is None or change.width > _WIDEST_SIZE:
        return Interval(None, low, high)
    return Interval(min(max(change.estimate, low), high), low, high)
