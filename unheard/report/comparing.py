"""`unheard compare`: before against after a day, or groups over the days that they share."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import numpy as np
import polars as pl

from unheard.errors import InputError
from unheard.estimation.api import read_for_comparing
from unheard.estimation.comparisons.calendar import day_number, day_of
from unheard.estimation.comparisons.differences import Difference, between_periods
from unheard.estimation.comparisons.groups import MAX_VALUES, against_the_rest, shared_z
from unheard.estimation.comparisons.mix import mix_columns, shift_in_mix
from unheard.estimation.comparisons.readings import NO_DAY, Readings
from unheard.estimation.stats.arrays import Codes, Flags
from unheard.estimation.stats.intervals import Z95
from unheard.report import sentences
from unheard.report.segmenting import segment_names
from unheard.report.selection import Selection, column_named
from unheard.workspace.settings import Settings


@dataclass(frozen=True)
class Comparer:
    """Some chats of a published session table. Scores are gauged on all the desk's raters."""

    readings: Readings
    chosen: Flags
    selection: Selection
    settings: Settings
    segments: list[str]
    by: str | None
    picked_by: list[str]  # the attributes of the filters

    @classmethod
    def of(
        cls, sessions: pl.DataFrame, settings: Settings, selection: Selection, by: str | None
    ) -> "Comparer":
        by = None if by is None else column_named(sessions, by)
        chosen = selection.of(sessions, settings.timezone)["session_id"]
        if chosen.is_empty():
            raise InputError("No chat fits these filters and days.")
        picked_by = [column_named(sessions, it.partition("=")[0]) for it in selection.where]
        segments = segment_names(sessions, settings)
        readings = read_for_comparing(
            sessions,
            ["session_id", *segments, *picked_by, *([by] if by else [])],
            settings.timezone,
        )
        is_chosen = readings.table["session_id"].is_in(chosen.implode()).to_numpy()
        return cls(readings, is_chosen, selection, settings, segments, by, picked_by)

    def groups(self) -> dict[str, Any]:
        """Each value of the attribute against the others, on the days that they share."""
        assert self.by is not None
        values, codes = self._values(self.chosen)
        if len(values) < 2:
            raise InputError(
                f"These chats have {'only one' if values else 'no'} value of `{self.by}`, and a "
                "comparison takes two."
            )
        compared = against_the_rest(self.readings, codes, len(values) + 1, self.by, *self.picked_by)
        rows = [
            {"value": value, **self._side(codes == at), "compared": difference.chats}
            | difference.columns()
            for at, (value, difference) in enumerate(zip(values, compared, strict=False))
        ]
        days = {end: self._side(codes >= 0)[end] for end in ("start", "end")}
        return {"by": self.by, **days, "groups": rows, "note": sentences.NOT_A_CAUSE}

    def before_and_after(self, at: date) -> dict[str, Any]:
        """`at` is the first day after. An end that is not given lies a window's length from it."""
        later, earlier = self._around(at)
        change = self._between(later, earlier, self.picked_by, Z95)
        mix = shift_in_mix(self.readings, later, earlier, change, self.segments)
        result = {"at": at.isoformat(), **self._change(later, earlier, change), **mix_columns(mix)}
        if self.by:
            values, codes = self._values(later | earlier)
            z, rows = shared_z(len(values)), []
            for place, value in enumerate(values):
                sides = later & (codes == place), earlier & (codes == place)
                within = self._between(*sides, [*self.picked_by, self.by], z)
                rows.append({"value": value, **self._change(*sides, within)})
            result |= {"by": self.by, "groups": rows}
        return result | {"note": sentences.NOT_A_CAUSE}

    def ids_around(self, at: date) -> tuple[pl.Series, pl.Series]:
        """Of the later chats, and of the earlier."""
        ids = self.readings.table["session_id"]
        later, earlier = self._around(at)
        return ids.filter(later), ids.filter(earlier)

    def _between(self, later: Flags, earlier: Flags, names: list[str], z: float) -> Difference:
        change = between_periods(self.readings, later, earlier, z)
        return change if all(map(self.readings.is_known_of_all, names)) else change.of_raters_only()

    def _around(self, at: date) -> tuple[Flags, Flags]:
        day, window = self.readings.day, timedelta(self.settings.report.window_days)
        dated = self.chosen & (day != NO_DAY)
        if not dated.any():
            raise InputError("These chats have no times, so there is no before and after.")
        first, last = day_of(day[dated].min()), day_of(day[dated].max())
        if not first < at <= last:
            raise InputError(
                f"These chats run from {first} to {last}, so none is "
                f"{'before' if at <= first else 'on or after'} {at}. Choose a day between."
            )
        later, earlier = dated & (day >= day_number(at)), dated & (day < day_number(at))
        # The windows reach out from the nearest chats, so that a pause cannot leave one empty.
        if not self.selection.last_day:
            later &= day < day[later].min() + window.days
        if not self.selection.first_day:
            earlier &= day > day[earlier].max() - window.days
        return later, earlier

    def _values(self, among: Flags) -> tuple[list[str], Codes]:
        """The commonest values among these chats, and a code a chat. Rarer ones share a code."""
        grouping = self.readings.grouping(self.by or "")
        known = among & (grouping.codes >= 0)
        sizes = np.bincount(grouping.codes[known], minlength=len(grouping.values))
        order = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), MAX_VALUES)]
        place = np.full(len(sizes) + 1, len(order))
        place[order] = np.arange(len(order))
        return [grouping.values[it] for it in order], np.where(known, place[grouping.codes], -1)

    def _change(self, later: Flags, earlier: Flags, change: Difference) -> dict[str, Any]:
        return {
            "before": self._side(earlier),
            "after": self._side(later),
            "compared": change.chats,
        } | change.columns()

    def _side(self, chats: Flags) -> dict[str, Any]:
        days = self.readings.day[chats & (self.readings.day != NO_DAY)]
        outcomes = self.readings.outcome[chats & self.readings.rated]
        return {
            "start": day_of(days.min()).isoformat() if len(days) else None,
            "end": day_of(days.max()).isoformat() if len(days) else None,
            "sessions": int(chats.sum()),
            "rated": len(outcomes),
            "raters": float(outcomes.mean()) if len(outcomes) else None,
        }
