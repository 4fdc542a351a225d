"""Top-two-box CSAT for everyone, whatever threshold `dissatisfied` uses.

The model fixes how many non-raters are dissatisfied. Within each class, raters show how the
ratings divide at 4, and `selection` moves that by each level's own tilt. A second model cut at 4
would put all the selection at that cut, which is seldom where it lies.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from unheard.estimation.answers import estimate_followup
from unheard.estimation.fitting import Fitted
from unheard.estimation.headline import overall_share, rater_share
from unheard.estimation.results import UNKNOWN, Basis, BiasEstimate, Csat, Interval, ModelRange
from unheard.estimation.stats.arrays import Flags, Floats
from unheard.estimation.stats.intervals import Z95, ranges


@dataclass(frozen=True)
class _Conversion:
    """From a share dissatisfied d to CSAT = (1 - d) shares[0] + d shares[1]."""

    shares: Floats  # that rate 4 or 5, of the satisfied and of the dissatisfied
    covariance: Floats  # what they add to the error of the share dissatisfied
    outside_share: float  # of non-raters, who might divide in any way

    def at(self, dissatisfied: Floats) -> Floats:
        return np.asarray(self.shares[0] + dissatisfied * (self.shares[1] - self.shares[0]))

    def convert(self, dissatisfied: Interval) -> Interval:
        estimate, least, most = dissatisfied.estimate, dissatisfied.low, dissatisfied.high
        middle = (least + most) / 2 if estimate is None else estimate
        mix = np.array([1 - middle, middle])
        noise = Z95**2 * mix @ self.covariance @ mix
        centre, *ends = self.at(np.array([middle, most, least]))
        down, up = np.sqrt(np.maximum((ends - centre) ** 2 + noise, 0))
        low = centre - down - self.outside_share * self.shares[1]
        high = centre + up + self.outside_share * (1 - self.shares[0])
        return ranges(None if estimate is None else centre, low, high).clip(0, 1).interval()


def estimate_csat(fitted: Fitted, bias: BiasEstimate) -> Csat | None:
    """None unless every rater has a rating."""
    sessions = fitted.sessions
    ratings = sessions.table["rating"]
    if ratings.filter(sessions.rated).has_nulls():
        return None
    top_two = (ratings >= 4).fill_null(False).to_numpy() & sessions.rated
    surveyed = rater_share(sessions, top_two)
    non_raters, basis = _non_raters(fitted, bias, top_two)
    overall = overall_share(surveyed, non_raters, sessions)
    reason = bias.reason or (fitted.reason if non_raters.estimate is None else None)
    return Csat(surveyed, non_raters, overall, basis, reason)


def _non_raters(fitted: Fitted, bias: BiasEstimate, top_two: Flags) -> tuple[Interval, Basis]:
    share = bias.non_raters
    if _cut_below_four(fitted.sessions.table):
        estimate = None if share.estimate is None else 1 - share.estimate
        return Interval(estimate, 1 - share.high, 1 - share.low), bias.basis

    conversions = {}
    if model := fitted.model:
        outside = float(model.outside_overlap[fitted.sessions.unrated].mean())
        for name, method in fitted.methods.items():
            by_class = method.class_means(top_two[fitted.sessions.rated])
            conversions[name] = _Conversion(by_class.means, by_class.covariance, outside)
    if bias.basis == "followup" and (answered := _from_answers(fitted, conversions)):
        return answered, "followup"
    if not conversions:
        return UNKNOWN, "model"
    if bias.basis == "followup":  # answers without a rating: this method allows for the levels
        return conversions["joint"].convert(share), "followup"
    return _converted(replace(fitted.model_range(), span=share), conversions).span, "model"


def _cut_below_four(table: pl.DataFrame) -> bool:
    """Whether every known rating is dissatisfied exactly if it is below 4, as on a yes/no scale."""
    agrees = [
        (pl.col(f"{kind}rating") < 4) == pl.col(f"{kind}dissatisfied")
        for kind in ("", "followup_")
        if {f"{kind}rating", f"{kind}dissatisfied"} <= set(table.columns)
    ]
    return bool(table.select(pl.all_horizontal(agrees).all()).item())


def _converted(share: ModelRange, conversions: dict[str, _Conversion]) -> ModelRange:
    if not share.by_method:
        return ModelRange(UNKNOWN)
    each = {name: conversions[name].convert(it) for name, it in share.by_method.items()}
    low, high = min(it.low for it in each.values()), max(it.high for it in each.values())
    estimate = None
    if share.span.estimate is not None:
        points = [it.at(np.array(share.span.estimate)) for it in conversions.values()]
        estimate = float(np.clip(np.mean(points), low, high))
    return ModelRange(Interval(estimate, low, high), each)


def _from_answers(fitted: Fitted, conversions: dict[str, _Conversion]) -> Interval | None:
    """The follow-up estimate with a rating of 4 or 5 as its outcome, if answers have ratings."""
    table = fitted.followup_table()
    if table is None or "followup_rating" not in table.columns:
        return None
    top_two = pl.col("followup_rating").cast(pl.Float64, strict=False).fill_nan(None) >= 4
    anchor = next(iter(conversions.values()), None)
    table = table.with_columns(
        followup_dissatisfied=pl.when(pl.col("followup_dissatisfied").is_not_null()).then(top_two),
        p=anchor.at(table["p"].to_numpy()) if anchor else 1 - table["p"],
    )
    followup = estimate_followup(
        table, lambda rows: _converted(fitted.model_range(rows), conversions)
    )
    return followup.non_raters if followup and followup.usable else None
