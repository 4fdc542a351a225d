"""The last whole day, week and month against the one before, and against several before."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import polars as pl

from unheard.estimation.comparisons.calendar import GRAINS, Calendar
from unheard.estimation.comparisons.differences import DIFFERENCE, between_periods
from unheard.estimation.comparisons.mix import MIX, mix_columns, shift_in_mix
from unheard.estimation.comparisons.readings import Readings
from unheard.estimation.stats.arrays import Flags

BASELINE_PERIODS = {"day": 4, "week": 8, "month": 3}

_CHANGES = pl.Schema(
    {
        "grain": pl.String(),
        **dict.fromkeys(("period", "previous_period"), pl.Date()),
        **DIFFERENCE,
        "baseline_from": pl.Date(),
        "baseline_periods": pl.Int64(),
        **{f"baseline_{name}": kind for name, kind in DIFFERENCE.items()},
        **MIX,
    }
)


def last_changes(readings: Readings, calendar: Calendar, names: Sequence[str]) -> pl.DataFrame:
    """A row for each grain that has two whole periods. A day is held against its own weekday."""
    rows = []
    for grain in GRAINS:
        *earlier, last = calendar.whole_periods(grain) or [date.min]
        if grain == "day":
            earlier = [day for day in earlier if day.weekday() == last.weekday()] or earlier
        if not (baseline := earlier[-BASELINE_PERIODS[grain] :]):
            continue
        now, before, usually = (
            in_periods(readings, grain, periods) for periods in ([last], baseline[-1:], baseline)
        )
        change = between_periods(readings, now, before)
        against_usual = between_periods(readings, now, usually) if baseline[1:] else change
        if change.direction == "cannot_tell":
            mix = shift_in_mix(readings, now, usually, against_usual, names)
        else:
            mix = shift_in_mix(readings, now, before, change, names)
        rows.append(
            {"grain": grain, "period": last, "previous_period": baseline[-1]}
            | change.columns()
            | {"baseline_from": baseline[0], "baseline_periods": len(baseline)}
            | {f"baseline_{name}": value for name, value in against_usual.columns().items()}
            | mix_columns(mix)
        )
    return pl.DataFrame(rows, _CHANGES)


def in_periods(readings: Readings, grain: str, periods: Sequence[date]) -> Flags:
    starts = pl.Series(periods, dtype=pl.Date)
    ends = starts.dt.offset_by(GRAINS[grain])
    chosen = np.zeros(len(readings.day), np.bool_)
    for start, end in zip(starts.to_physical(), ends.to_physical(), strict=True):
        chosen |= (readings.day >= start) & (readings.day < end)
    return chosen
