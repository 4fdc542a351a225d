"""The two ways in: the headline alone, or everything that a night publishes, from one fit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import polars as pl

from unheard.estimation.comparisons.alert import Alert
from unheard.estimation.comparisons.calendar import Calendar
from unheard.estimation.comparisons.periods import last_changes
from unheard.estimation.comparisons.readings import Readings
from unheard.estimation.comparisons.reasons import REASONS, rank_reasons
from unheard.estimation.comparisons.watch import find_alerts
from unheard.estimation.csat import estimate_csat
from unheard.estimation.fitting import fit
from unheard.estimation.group_csat import GroupFigures
from unheard.estimation.headline import summarise
from unheard.estimation.results import BiasEstimate, Csat, ModelRange
from unheard.estimation.segments import estimate_segments
from unheard.estimation.sessions import SHORT, read_sessions, with_rating_window, with_short_chats
from unheard.estimation.short_chats import WholePicture
from unheard.estimation.stats.arrays import Floats
from unheard.estimation.trend import estimate_trend, with_periods


@dataclass(frozen=True)
class Analysis:
    bias: BiasEstimate
    csat: Csat | None  # None unless every rater has a 1-5 rating
    trend: pl.DataFrame  # a row a grain and period; empty without times
    segments: pl.DataFrame  # a row an attribute and value
    readings: Readings  # what comparisons rest on
    calendar: Calendar
    attributes: tuple[str, ...]  # the segments'
    # What a plan for follow-up starts from, all without the short and incomplete chats: the
    # estimate, the range without answers, and each non-rater's p.
    scored: BiasEstimate
    model_range: ModelRange
    non_rater_p: Floats

    @cached_property
    def changes(self) -> pl.DataFrame:
        """At most a row a grain."""
        return last_changes(self.readings, self.calendar, self.attributes)

    @cached_property
    def alerts(self) -> list[Alert]:
        return find_alerts(self.readings, self.calendar, self.attributes)

    @cached_property
    def reasons(self) -> pl.DataFrame:
        """Topics and signs, by the unhappy chats that go with them."""
        return rank_reasons(self.readings)


def estimate_bias(
    table: pl.DataFrame, circumstances: Sequence[str] = (), *, min_ratings: int = 50
) -> BiasEstimate:
    """Estimate the share dissatisfied among non-raters, from any model's scores.

    `table` has a row a session: `score`, an out-of-sample probability of dissatisfaction that
    need not be calibrated, and `dissatisfied`, null for non-raters. It may have `rating`,
    `customer_id`, `offered` and the `followup_*` columns. `circumstances` names columns that may
    bear on who answers, such as a chat's length or channel.

    The ranges span several assumptions: that answering depends only on what the transcript shows
    (missing at random), on the feeling and the circumstances (missing not at random), or on the
    wording as well. They widen where the data show more at work, and `refuted` says why. They are
    not bounds. Follow-up answers replace them as far as invitees reply.

    Here the satisfied answer three times as often:

    >>> import numpy as np, polars as pl
    >>> rng = np.random.default_rng(0)
    >>> truth = rng.random(20_000) < 0.4
    >>> score = 1 / (1 + np.exp(1 - 2 * truth - rng.normal(size=20_000)))
    >>> answers = rng.random(20_000) < np.where(truth, 0.1, 0.3)
    >>> round(float(truth[~answers].mean()), 2)
    0.46
    >>> rated = pl.Series(truth).set(pl.Series(~answers), None)
    >>> result = estimate_bias(pl.DataFrame({"score": score, "dissatisfied": rated}))
    >>> round(result.raters.estimate, 2), result.verdict
    (0.17, 'non_raters_less_satisfied')
    >>> round(result.non_raters.low, 2), round(result.non_raters.high, 2)
    (0.29, 0.51)
    """
    everyone = read_sessions(with_short_chats(table), circumstances, keep=[SHORT])
    fitted = fit(everyone.without_short(), min_ratings, cross_fitted=False)
    return WholePicture(everyone, fitted, summarise(fitted), None).bias


def analyse(
    table: pl.DataFrame,
    circumstances: Sequence[str] = (),
    *,
    timezone: str = "UTC",
    segments: Sequence[str] = (),
    provisional_from: datetime | None = None,
    min_ratings: int = 50,
    min_segment_ratings: int = 20,
) -> Analysis:
    """The bias estimate, with the period among the circumstances, and its breakdowns.

    `table` is as for `estimate_bias`, with cross-fitted scores. It may have `started_at`, `source`
    and `status`, by which a session may be pending, or too short to score. Periods that end after
    `provisional_from` are provisional; without it, those that hold the newest session.

    Comparisons rest on `score`, so one model must have scored all periods. `own_words_score`, its
    score of the customer's messages alone, keeps a new canned line from passing for a change.

    >>> import numpy as np, polars as pl
    >>> rng = np.random.default_rng(0)
    >>> team = rng.choice(["billing", "returns"], 20_000, p=[0.7, 0.3])
    >>> truth = rng.random(20_000) < np.where(team == "returns", 0.5, 0.2)
    >>> score = 1 / (1 + np.exp(1 - 2 * truth - rng.normal(size=20_000)))
    >>> rated = pl.Series(truth).set(pl.Series(rng.random(20_000) > 0.2), None)
    >>> table = pl.DataFrame({"score": score, "dissatisfied": rated, "team": team})
    >>> analyse(table, segments=["team"]).segments.select("value", "versus_rest").rows()
    [('billing', 'lower'), ('returns', 'higher')]
    """
    table = with_rating_window(with_periods(table, timezone))
    if "source" not in table.columns:
        table = table.with_columns(source=pl.lit(None, pl.String))
    attributes = tuple(dict.fromkeys(segments))
    reasons = [name for name in REASONS if name in table.columns]
    everyone = read_sessions(
        table,
        [*circumstances, "_period", "_recent"],
        keep=["_day", "_time", "_pending", SHORT, "source", *attributes, *reasons],
    )
    fitted = fit(everyone.without_short(), min_ratings, cross_fitted=True)
    scored = summarise(fitted)
    picture = WholePicture(everyone, fitted, scored, estimate_csat(fitted, scored))
    figures = GroupFigures(picture)
    has_leaked = bool(fitted.reason and fitted.reason.cause == "scores_too_good")
    readings = Readings.of(everyone, use_scores=not has_leaked)
    calendar = Calendar.of(readings.table)
    return Analysis(
        bias=picture.bias,
        csat=picture.csat,
        trend=estimate_trend(figures, calendar, timezone, provisional_from),
        segments=estimate_segments(figures, readings, attributes, min_segment_ratings),
        readings=readings,
        calendar=calendar,
        attributes=attributes,
        scored=scored,
        model_range=fitted.model_range(),
        non_rater_p=fitted.p[fitted.sessions.unrated],
    )


def read_for_comparing(
    table: pl.DataFrame, keep: Iterable[str] = (), timezone: str = "UTC"
) -> Readings:
    """What comparisons rest on, without fitting who answers. `table` is as for `analyse`."""
    table = with_periods(table, timezone)
    return Readings.of(read_sessions(table, keep=["_day", "_time", *keep]))
