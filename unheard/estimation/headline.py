"""The headline: how dissatisfied are those who did not rate, and do they differ from raters?"""

import math
from dataclasses import astuple, replace

import numpy as np
from scipy.special import expit

from unheard.estimation.answers import estimate_followup
from unheard.estimation.fitting import Fitted
from unheard.estimation.methods import METHODS
from unheard.estimation.methods.base import Method
from unheard.estimation.model.propensity import ResponseModel
from unheard.estimation.results import (
    UNKNOWN,
    BiasEstimate,
    Interval,
    NeverOffered,
    Reason,
    Verdict,
)
from unheard.estimation.sessions import Sessions
from unheard.estimation.span import Pooled, pool
from unheard.estimation.stats.arrays import Flags
from unheard.estimation.stats.clusters import Cells
from unheard.estimation.stats.intervals import difference, ranges, wilson
from unheard.estimation.stats.logistic import combine
from unheard.estimation.stats.two_samples import chi_squared

# A range for non-raters that is wider than this, and shows no difference, tells nothing.
UNINFORMATIVE_WIDTH = 0.5


def summarise(fitted: Fitted) -> BiasEstimate:
    result = survey_alone(fitted)
    if fitted.model and fitted.pooled:
        result = _with_model(result, fitted.model, fitted.pooled, fitted.set_aside)
    return _with_followup(result, fitted)


def survey_alone(fitted: Fitted) -> BiasEstimate:
    sessions = fitted.sessions
    rated, unrated = int(sessions.rated.sum()), int(sessions.unrated.sum())
    covered = rated + unrated
    everyone = covered + sessions.never_offered.height
    raters = rater_share(sessions, sessions.dissatisfied)
    bounds = overall_share(raters, UNKNOWN, sessions)
    return BiasEstimate(
        sessions=everyone,
        rated=rated,
        unrated=unrated,
        pending=int(sessions.pending.sum()),
        raters=raters,
        non_raters=UNKNOWN,
        overall=bounds,
        gap=_gap(UNKNOWN, raters),
        verdict="not_enough_signal",
        basis="model",
        bounds=bounds,
        covered_share=covered / everyone if everyone else 1.0,
        never_offered=NeverOffered(sessions.never_offered.height),
        reason=fitted.reason,
        ratings_needed=fitted.ratings_needed,
        auc=fitted.auc,
    )


def _with_model(
    result: BiasEstimate, model: ResponseModel, pooled: Pooled, set_aside: dict[str, Method]
) -> BiasEstimate:
    sessions = model.sessions
    hits = int(sessions.dissatisfied.sum())
    surveyed = hits / result.rated
    # Classify and count, the paper's method. It is reported, and is no part of the range.
    counted = int((model.p[sessions.unrated] > surveyed).sum())
    count = ranges(counted / result.unrated, *wilson(counted / result.unrated, result.unrated))

    non_raters, gap = pooled.share.whole.interval(), pooled.gap.whole.interval()
    outside = int((model.outside_overlap & sessions.unrated).sum())
    verdict, reason, overturn_odds = verdict_of(non_raters, gap), None, None
    if verdict == "not_enough_signal" and outside / result.unrated > UNINFORMATIVE_WIDTH / 2:
        non_raters, gap = replace(non_raters, estimate=None), replace(gap, estimate=None)
        reason = Reason(
            "no_overlap",
            f"{outside / result.unrated:.0%} of the unrated chats are unlike any rated chat, or "
            "have no score, so the ratings say nothing about them. Only asking them can.",
        )
    elif verdict == "not_enough_signal":
        reason = Reason(
            "weak_model",
            "The scores tell satisfied from dissatisfied chats too weakly: an honest range for "
            f"non-raters is {non_raters.width * 100:.0f} points wide. More ratings to learn from, "
            "or follow-up answers, would narrow it.",
        )
    elif verdict != "no_clear_difference":
        at_random = pooled.estimates["transcript"].gap
        edge = surveyed + math.copysign((at_random.high - at_random.estimate)[0], gap.low)
        overturn_odds = math.exp(-_tilt_for_share(model, edge))

    each = [pooled, pool(model, set_aside, sessions.unrated)] if set_aside else [pooled]
    shares = {name: it for part in each for name, it in part.share.at().by_method.items()}
    estimates = {name: it for part in each for name, it in part.estimates.items()}
    tilt_is_known = estimates["selection"].reliability[0] > 0 and not model.tilt_at_limit
    return replace(
        result,
        non_raters=non_raters,
        overall=overall_share(result.raters, non_raters, sessions),
        gap=gap,
        verdict=verdict,
        reason=reason,
        never_offered=replace(result.never_offered, reads_like=_never_offered_share(model)),
        methods={"count": count.interval(), **{name: shares[name] for name in METHODS}},
        chi_squared=chi_squared(hits, result.rated, counted, result.unrated),
        unlike_raters=outside,
        answer_odds=math.exp(-model.tilt) if tilt_is_known else None,
        overturn_odds=overturn_odds,
        refuted=model.wording.refuted,
        spanned=tuple(pooled.estimates),
        circumstances=tuple(it for it in model.design.circumstances if not it.startswith("_")),
    )


def _with_followup(result: BiasEstimate, fitted: Fitted) -> BiasEstimate:
    table = fitted.followup_table()
    followup = None if table is None else estimate_followup(table, fitted.model_range)
    if followup is None or not followup.usable:
        return replace(result, followup=followup)
    non_raters = followup.non_raters
    gap = _gap(non_raters, result.raters)
    verdict = verdict_of(non_raters, gap) if result.rated else "not_enough_signal"
    still_wide = result.reason or Reason(
        "few_replies", "Too few invitees have answered to narrow the range for non-raters."
    )
    return replace(
        result,
        non_raters=non_raters,
        overall=overall_share(result.raters, non_raters, fitted.sessions),
        gap=gap,
        verdict=verdict,
        basis="followup",
        reason=still_wide if verdict == "not_enough_signal" else None,
        methods={**result.methods, "followup": non_raters},
        overturn_odds=None,
        followup=followup,
    )


def rater_share(sessions: Sessions, hits: Flags) -> Interval:
    if not sessions.rated.any():
        return UNKNOWN
    raters = Cells.whole(sessions.cluster[sessions.rated])
    return raters.share_ranges(hits[sessions.rated]).interval()


def overall_share(raters: Interval, non_raters: Interval, sessions: Sessions) -> Interval:
    """The raters' outcomes are known, so only the non-raters' part is uncertain.

    Pending sessions weigh in on that side. Otherwise the last days would be raters alone.
    """
    if raters.estimate is None:
        return non_raters
    known = ranges(raters.estimate, raters.estimate, raters.estimate)
    return known.mix(ranges(*astuple(non_raters)), (~sessions.rated).mean()).interval()


def _gap(non_raters: Interval, raters: Interval) -> Interval:
    if non_raters.estimate is None or raters.estimate is None:
        return Interval(None, non_raters.low - raters.high, non_raters.high - raters.low)
    return difference(ranges(*astuple(non_raters)), ranges(*astuple(raters))).interval()


def verdict_of(non_raters: Interval, gap: Interval) -> Verdict:
    if gap.low > 0:
        return "non_raters_less_satisfied"
    if gap.high < 0:
        return "non_raters_more_satisfied"
    return "not_enough_signal" if non_raters.width > UNINFORMATIVE_WIDTH else "no_clear_difference"


def _tilt_for_share(model: ResponseModel, share: float) -> float:
    """The tipping point: the tilt at which non-raters would have this share dissatisfied."""
    counts, edges = np.histogram(model.log_odds[model.sessions.unrated], 2000)
    centres, tilts = (edges[1:] + edges[:-1]) / 2, np.linspace(-10, 10, 201)
    reached = expit(tilts[:, None] + centres[counts > 0]) @ counts[counts > 0] / counts.sum()
    return float(np.interp(share, reached, tilts))


def _never_offered_share(model: ResponseModel) -> float | None:
    scored = model.sessions.never_offered["score"].is_not_null().to_numpy()
    if not scored.any():
        return None
    log_odds = combine(model.outcome.coefficients, model.design.never_offered)
    return float(expit(log_odds[scored]).mean())
