"""Whether the recent estimate has moved far enough from the one last told to be news."""

import math
from collections.abc import Mapping
from typing import Any

from unheard.workspace.outbox import Outbox, Reading

# More than the usual two standard errors, since every night takes another look.
_STANDARD_ERRORS = 3.0
# So that whoever asks to hear of small moves still does.
_MOST_TIMES_THE_SETTING = 5


def follow_estimate(outbox: Outbox, summary: Mapping[str, Any]) -> None:
    """Takes in a report's figure. The step that a new yardstick makes is added to the baseline.

    Starting afresh there would miss a slow drift on a desk that gets a champion every week.
    """
    figures = summary.get("recent") or summary
    if (estimate := figures["overall"]["estimate"]) is None:
        return
    yardstick = (
        summary["model"]["version"],
        figures["basis"],
        summary["dissatisfied_up_to"],
        # A window that holds all history grows each night, and stays the same yardstick.
        None if figures["period"] == summary["period"] else figures["days"],
    )
    reading = Reading(
        estimate=estimate,
        rated=figures["rated"],
        through=figures["period"]["end"],
        yardstick=str(yardstick),
    )
    baseline, last = outbox.baseline or reading, outbox.last_reading or reading
    if reading.yardstick != last.yardstick:
        shifted = baseline.estimate + reading.estimate - last.estimate
        has_drifted = baseline.estimate != last.estimate
        baseline = baseline.model_copy(update={"estimate": shifted}) if has_drifted else reading
    outbox.baseline, outbox.last_reading = baseline, reading


def has_moved(baseline: Reading, reading: Reading, change_points: float) -> bool:
    """By `change_points`, and by more than two surveys of these sizes would differ by chance."""
    share = min(max((baseline.estimate + reading.estimate) / 2, 0), 1)
    variance = share * (1 - share) * sum(1 / max(it.rated, 1) for it in (baseline, reading))
    asked = change_points / 100
    noise = min(_STANDARD_ERRORS * math.sqrt(variance), _MOST_TIMES_THE_SETTING * asked)
    return abs(reading.estimate - baseline.estimate) >= max(asked, noise)
