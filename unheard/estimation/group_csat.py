"""CSAT for periods and segments, from each one's share dissatisfied.

The cut at 4 divides one class: as a rule the satisfied, who include the 3s. The part of that
class that lies beyond the cut is taken from the headline, so the two agree. A group whose own
raters divide differently gets a range that allows for either.
"""

from dataclasses import astuple, dataclass

import numpy as np
import polars as pl

from unheard.estimation.groups import overall_of_groups
from unheard.estimation.results import Interval
from unheard.estimation.short_chats import WholePicture
from unheard.estimation.stats.arrays import Codes, Flags, ratio
from unheard.estimation.stats.clusters import Cells
from unheard.estimation.stats.intervals import Z95, Ranges, ranges

_PRIOR_RATINGS = 30
_COLUMNS = [f"csat_{of}{end}" for of in ("surveyed", "overall") for end in ("", "_low", "_high")]


@dataclass(frozen=True)
class GroupFigures:
    picture: WholePicture

    def of(self, codes: Codes, count: int) -> pl.DataFrame:
        """The table of `estimate_groups`, with the CSAT columns."""
        table = self.picture.groups(codes, count)
        if (csat := self.picture.csat) is None:
            return table.with_columns(pl.lit(None, pl.Float64).alias(name) for name in _COLUMNS)
        sessions = self.picture.everyone
        rated = sessions.rated
        raters = Cells(codes[: len(rated)][rated], count, sessions.cluster[rated])
        top_two = (sessions.table["rating"].filter(rated) >= 4).to_numpy()
        surveyed = raters.share_ranges(top_two)

        unrated = (table["unrated"] + table["pending"]).to_numpy()
        non_raters = self._non_raters(table, raters, top_two, csat.non_raters)
        overall = overall_of_groups(surveyed, raters.sizes, non_raters, unrated)
        columns = surveyed.columns("csat_surveyed") | overall.columns("csat_overall")
        return table.hstack(pl.DataFrame(columns, nan_to_null=True))

    def _non_raters(
        self, table: pl.DataFrame, raters: Cells, top_two: Flags, csat: Interval
    ) -> Ranges:
        dissatisfied = self.picture.everyone.dissatisfied[self.picture.everyone.rated]
        groups = Ranges.from_columns(table, "non_raters")
        desk, beyond = ranges(*astuple(self.picture.bias.non_raters)), ranges(*astuple(csat))
        if fours_are_dissatisfied := (dissatisfied & top_two).any():
            divided, is_beyond, beyond = dissatisfied, ~top_two, _complement(beyond)
        else:
            divided, is_beyond = ~dissatisfied, top_two
            groups, desk = _complement(groups), _complement(desk)

        usual = ratio(is_beyond.sum(), divided.sum())
        own = (raters.total(is_beyond) + _PRIOR_RATINGS * usual) / (
            raters.total(divided) + _PRIOR_RATINGS
        )
        lean = np.where(usual > 0, ratio(own, usual), 1.0)
        part = ratio(beyond.estimate, desk.estimate) * lean
        least = ratio(beyond.low, desk.low) * np.minimum(lean, 1)
        most = np.where(desk.high > 0, ratio(beyond.high, desk.high), 1.0) * np.maximum(lean, 1)
        centre = groups.estimate * part.clip(0, 1)
        low, high = groups.low * least.clip(0, 1), groups.high * most.clip(0, 1)
        # A few chats can divide in any way by chance.
        chats = (table["unrated"] + table["pending"]).to_numpy()
        luck = Z95 * np.sqrt(ratio(groups.high * usual * (1 - usual), chats))
        middle = np.where(np.isnan(centre), (low + high) / 2, centre.clip(low, high))
        figure = Ranges(middle, low, high).widen(luck, luck).clip(0, 1)
        figure.estimate[np.isnan(centre)] = np.nan
        return _complement(figure) if fours_are_dissatisfied else figure


def _complement(share: Ranges) -> Ranges:
    return Ranges(1 - share.estimate, 1 - share.high, 1 - share.low)
