"""Chats that are too short or incomplete to score: a group of their own in the whole picture.

Their ratings count like any other. Nothing can be read of their non-raters, so those are taken to
differ from their raters, in log-odds, as far as the scored chats' non-raters may from theirs, and
by `_LEAST_TILT` either way. With few ratings of their own, they may have gone any way.
"""

from dataclasses import astuple, dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from scipy.special import expit, logit

from unheard.estimation.fitting import Fitted
from unheard.estimation.groups import estimate_groups, figures_of_groups
from unheard.estimation.headline import overall_share, rater_share, survey_alone, verdict_of
from unheard.estimation.results import BiasEstimate, Csat, Interval, Reason, ShortChats
from unheard.estimation.sessions import SHORT, Sessions
from unheard.estimation.stats.arrays import Codes, Flags, Floats, ratio
from unheard.estimation.stats.clusters import Cells
from unheard.estimation.stats.intervals import Ranges, ranges, wilson

MIN_RATINGS = 20
_LEAST_TILT = 0.9
_OF_EVERYONE = ("sessions", "rated", "unrated", "pending", "raters", "bounds", "covered_share")


@dataclass(frozen=True)
class WholePicture:
    """`everyone` has the short chats too. The other fields are of the chats that can be scored."""

    everyone: Sessions
    fitted: Fitted
    scored: BiasEstimate
    scored_csat: Csat | None

    @cached_property
    def bias(self) -> BiasEstimate:
        everyone, scored = self.everyone, self.scored
        if everyone is self.fitted.sessions:
            return scored
        counts = survey_alone(Fitted(everyone))
        own = self._own_range(everyone.whole, everyone.dissatisfied, self._tilts)
        non_raters = self._mixed(scored.non_raters, own)

        gap = counts.gap
        if scored.raters.estimate is not None and counts.raters.estimate is not None:
            gap = self._gap(own, scored.raters.estimate, counts.raters.estimate, non_raters)
        verdict, reason = scored.verdict, scored.reason
        if not reason or (reason.cause == "no_non_raters" and counts.unrated):
            verdict = verdict_of(non_raters, gap)
            message = (
                f"{self._short_share:.0%} of the unrated chats are too short or incomplete to "
                "read, so little can be said of them."
            )
            reason = Reason("no_overlap", message) if verdict == "not_enough_signal" else None

        short = everyone.short
        return replace(
            scored,
            **{name: getattr(counts, name) for name in _OF_EVERYONE},
            non_raters=non_raters,
            overall=overall_share(counts.raters, non_raters, everyone),
            gap=gap,
            verdict=verdict,
            reason=reason,
            overturn_odds=scored.overturn_odds if verdict == scored.verdict else None,
            never_offered=replace(scored.never_offered, sessions=counts.never_offered.sessions),
            short_chats=ShortChats(
                int((short & everyone.rated).sum()),
                int((short & everyone.rated & everyone.dissatisfied).sum()),
                int((short & ~everyone.rated).sum()),
                own.interval(),
            ),
        )

    @cached_property
    def csat(self) -> Csat | None:
        everyone, scored = self.everyone, self.scored_csat
        if everyone is self.fitted.sessions or scored is None:
            return scored
        ratings = everyone.table["rating"]
        if ratings.filter(everyone.rated).has_nulls():
            return None
        top_two = (ratings >= 4).fill_null(False).to_numpy()
        own = self._own_range(everyone.whole, top_two, _tilts(scored.surveyed, scored.non_raters))
        surveyed, non_raters = rater_share(everyone, top_two), self._mixed(scored.non_raters, own)
        overall = overall_share(surveyed, non_raters, everyone)
        return Csat(surveyed, non_raters, overall, scored.basis, self.bias.reason or scored.reason)

    def groups(self, codes: Codes, count: int) -> pl.DataFrame:
        """As `estimate_groups`. `codes` follows the rows of `everyone.everyone`."""
        everyone = self.everyone
        if everyone is self.fitted.sessions:
            return estimate_groups(self.fitted, codes, count)
        table = estimate_groups(self.fitted, codes[~everyone.everyone[SHORT].to_numpy()], count)
        cells = Cells(codes[: everyone.table.height], count, everyone.cluster)
        own = self._own_range(cells, everyone.dissatisfied, self._tilts)
        scored = Ranges.from_columns(table, "non_raters")
        short_share = ratio(*(cells.total(~everyone.rated & it) for it in (everyone.short, True)))
        non_raters = _mix(scored, own, short_share)
        return table.with_columns(figures_of_groups(everyone, codes, count, non_raters))

    def _gap(self, own: Ranges, scored_raters: float, raters: float, share: Interval) -> Interval:
        """The scored chats' gap allows for the luck of who answered, so it is built on."""
        of_scored = Ranges(
            *(end + scored_raters for end in astuple(ranges(*astuple(self.scored.gap))))
        )
        both = of_scored.mix(own, self._short_share).interval()
        estimate = None if share.estimate is None else share.estimate - raters
        return Interval(estimate, max(both.low - raters, -1), min(both.high - raters, 1))

    @property
    def _tilts(self) -> Floats:
        return _tilts(self.scored.raters, self.scored.non_raters)

    @cached_property
    def _short_share(self) -> float:
        """Of the sessions without a rating."""
        waiting = ~self.everyone.rated
        return float(ratio((waiting & self.everyone.short).sum(), waiting.sum()))

    def _mixed(self, scored: Interval, own: Ranges) -> Interval:
        return _mix(ranges(*astuple(scored)), own, np.array([self._short_share])).interval()

    def _own_range(self, groups: Cells, hits: Flags, tilts: Floats) -> Ranges:
        """The share of hits among each group's short chats without a rating."""
        raters = self.everyone.short & self.everyone.rated
        cells = Cells(groups.cell[raters], groups.count, self.everyone.cluster[raters])
        share, effective_n = cells.shares(hits[raters])
        ends = (np.clip(it, 1e-4, 1 - 1e-4) for it in (share, *wilson(share, effective_n)))
        own = Ranges(*(expit(logit(end) + tilt) for end, tilt in zip(ends, tilts, strict=True)))
        # A few chats can fall any way by chance.
        unrated = groups.total(self.everyone.short & ~self.everyone.rated)
        low, high = wilson(own.low, unrated)[0], wilson(own.high, unrated)[1]
        return ranges(None, 0, 1).mix(Ranges(own.estimate, low, high), cells.sizes >= MIN_RATINGS)


def _tilts(raters: Interval, non_raters: Interval) -> Floats:
    """The non-raters' log-odds less the raters': the estimate, the least and the most."""
    if raters.estimate is None or not 0 < raters.estimate < 1:
        return np.array([np.nan, -np.inf, np.inf])
    tilts = logit(np.array(astuple(non_raters), np.float64)) - logit(raters.estimate)
    return np.array([tilts[0], min(tilts[1], -_LEAST_TILT), max(tilts[2], _LEAST_TILT)])


def _mix(scored: Ranges, own: Ranges, short_share: Floats) -> Ranges:
    """Short chats of which nothing is known are guessed to go like the rest, if they are fewer."""
    guess = np.where(np.isnan(own.estimate) & (short_share <= 0.5), scored.estimate, own.estimate)
    return scored.mix(Ranges(np.clip(guess, own.low, own.high), own.low, own.high), short_share)
