"""Whether a move of the readings is one of feeling or only of wording, and how large it is."""

import math
from dataclasses import dataclass, replace

from unheard.estimation.comparisons.scales import Scale
from unheard.estimation.results import Interval
from unheard.estimation.stats.contrasts import Estimate
from unheard.estimation.stats.intervals import Z95

# The customers' own words must move too, by this part of the critical value. At 1.5 standard
# errors, no canned line, however it falls, is taken for a change in over 7% of comparisons.
CONFIRMATION = 1.5 / Z95
# Where they are asked alone, after the whole chats were, they must clear this much more.
_SECOND_LOOK = 0.2
# When wording counts as changed. Without own words the raters are the last guard, and a quick one.
_WORDING_Z, _LAST_GUARD_Z = 2.5, 1.645


def direction(change: Interval) -> str:
    return "up" if change.low > 0 else "down" if change.high < 0 else "cannot_tell"


@dataclass(frozen=True)
class Move:
    """How far the mean reading lies from that of the other side."""

    scale: Scale
    of_all: Estimate
    drift: Estimate  # the same among raters, within their classes

    @property
    def at_face_value(self) -> float:
        return self.of_all.value / self.scale.separation.value

    @property
    def drifting_part(self) -> float:
        """A true change can bring this up to 1 - separation, and one of wording brings it to 1."""
        return self.drift.value / self.of_all.value if self.of_all.value else 0.0

    def without_drift(self, z: float) -> Interval:
        move, drift = self.of_all, self.drift
        rest = Estimate(move.value - drift.value, move.variance + min(drift.variance, 1.0))
        return self.scale.in_points(rest, z)

    def size(self, z: float) -> Interval:
        """In points of the share dissatisfied.

        Under label shift it is the move over the separation. If instead every chat went a little
        worse (covariate shift), it is the move itself, and the rest shows as drift. The interval
        spans both as far as the raters allow, and the estimate leans as far as they show.
        """
        move, separation = self.of_all, self.scale.separation
        most = move.value * (1 - separation.value)
        trust = most**2 / (most**2 + 4 * self.drift.variance) if most else 0.0
        estimate = (move.value - _median(0, trust * self.drift.value, most)) / separation.value
        size = self.scale.in_points(move, z)
        if direction(size) == "cannot_tell":
            return replace(size, estimate=estimate)

        # From here on, as if it were a rise. The calibration is as unsure as the separation.
        sign, doubt = math.copysign(1, move.value), Z95 / separation.z
        least = (abs(move.value) - z * move.error) * (1 - doubt)
        plenty = (abs(move.value) + z * move.error) * (1 + doubt)
        (near, far), (raters_near, raters_far) = (
            sorted((sign * it.low, sign * it.high)) for it in (size, self.without_drift(z))
        )
        ends = min(near, max(least, raters_near)), min(far, max(plenty, raters_far, abs(estimate)))
        return Interval(estimate, *sorted(sign * end for end in ends))


@dataclass(frozen=True)
class Judgement:
    size: Interval
    by_own_words: bool
    only_wording: bool
    z: float  # of the move that it rests on


def judge(
    whole: Move, own: Move | None, agents_z: float, survey: Interval, survey_z: float, z: float
) -> Judgement:
    """`own` is of the customers' words alone, and `agents_z` of what the rest adds to those."""
    move, size = whole, whole.size(z)
    if own and abs(agents_z) > _WORDING_Z:
        move, size = own, own.size(z + _SECOND_LOOK)
    elif own:
        size = _held_back(size, own.scale.in_points(own.of_all, CONFIRMATION * z))

    drift_z, part = abs(move.drift.z), move.drifting_part
    if own:
        drifted = drift_z > _WORDING_Z and part > 1 - move.scale.separation.value / 2
    else:
        drifted = drift_z > _LAST_GUARD_Z and part > 0
    is_masked = drift_z > _WORDING_Z and part < 0
    if drifted or is_masked:
        corrected = move.without_drift(z)
        size = _spanning(size, corrected, survey)
        if drifted:  # the raters are too few to turn a move round
            size = replace(size, estimate=_median(0, corrected.estimate or 0, size.estimate or 0))

    # Most of a clear move has gone with the wording, and no witness that is left points its way.
    witnesses = [survey_z] if drifted else [survey_z, move.of_all.z]
    only_wording = (
        (drifted or move is own)
        and abs(whole.of_all.z) > z
        and direction(size) == "cannot_tell"
        and (size.estimate or 0) / whole.at_face_value < 0.5
        and all(math.copysign(1, whole.at_face_value) * it < Z95 for it in witnesses)
    )
    return Judgement(size, move is own, only_wording, move.of_all.z)


def _held_back(size: Interval, confirmation: Interval) -> Interval:
    """The interval, stretched over zero if the confirmation is not on the same side of it."""
    if direction(size) in ("cannot_tell", direction(confirmation)):
        return size
    return replace(
        size, low=min(size.low, confirmation.low), high=max(size.high, confirmation.high)
    )


def _spanning(size: Interval, corrected: Interval, survey: Interval) -> Interval:
    """Both intervals, but not over zero if the survey by itself bears the direction out."""
    low, high = min(size.low, corrected.low), max(size.high, corrected.high)
    if direction(size) == direction(survey) == "up":
        low = max(low, min(size.low, survey.low))
    elif direction(size) == direction(survey) == "down":
        high = min(high, max(size.high, survey.high))
    return Interval(size.estimate, low, high)


def _median(*three: float) -> float:
    return sorted(three)[1]
