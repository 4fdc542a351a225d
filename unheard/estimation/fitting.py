"""Fit the model once, or say why the data cannot carry one."""

import math
from dataclasses import dataclass, field

import numpy as np
import polars as pl
import polars.selectors as cs

from unheard.errors import InputError
from unheard.estimation.methods import METHODS
from unheard.estimation.methods.base import Method
from unheard.estimation.model.design import build_design
from unheard.estimation.model.levels import LEVEL_TILT_SD, Classes
from unheard.estimation.model.propensity import ResponseModel, fit_model
from unheard.estimation.results import UNKNOWN, ModelRange, RatingsNeeded, Reason
from unheard.estimation.sessions import Sessions
from unheard.estimation.span import Pooled, pool
from unheard.estimation.stats.arrays import Flags, Floats
from unheard.estimation.stats.logistic import ConvergenceError
from unheard.estimation.stats.two_samples import auc

# Ratings are too fickle for an out-of-sample score to do this well.
SUSPECT_AUC = 0.98
# From this AUC on, scores are also refused if they are far less sure of non-raters than of raters.
_DOUBTFUL_AUC, _DOUBT_RATIO, _DOUBT_Z = 0.93, 1.3, 4.0
_OUT_OF_SAMPLE = (
    "The model has probably seen the ratings, and would show a false difference. Each rater must "
    "be scored out of sample, by a model that neither trained on that rating nor can read it."
)


@dataclass(frozen=True)
class Fitted:
    """Either `model`, `methods` and `pooled`, or the `reason` that there are none."""

    sessions: Sessions
    model: ResponseModel | None = None
    methods: dict[str, Method] = field(default_factory=dict)  # those that the range spans
    pooled: Pooled | None = None  # of all non-raters
    reason: Reason | None = None
    ratings_needed: RatingsNeeded | None = None
    auc: float | None = None
    set_aside: dict[str, Method] = field(default_factory=dict)  # the other methods

    @property
    def p(self) -> Floats:
        """Each session's calibrated chance of dissatisfaction; a constant without a model."""
        if self.model:
            return self.model.p
        share = (self.sessions.dissatisfied.sum() + 1) / (self.sessions.rated.sum() + 2)
        return np.full(self.sessions.table.height, share)

    def model_range(self, among_non_raters: Flags | None = None) -> ModelRange:
        """What the model alone says of all non-raters, or of some."""
        if not (self.model and self.pooled):
            return ModelRange(UNKNOWN)
        if among_non_raters is None or among_non_raters.all():
            return self.pooled.share.at()
        if not among_non_raters.any():
            return ModelRange(UNKNOWN)
        chosen = self.sessions.unrated.copy()
        chosen[self.sessions.unrated] = among_non_raters
        return pool(self.model, self.methods, chosen).share.at()

    def followup_table(self) -> pl.DataFrame | None:
        """The non-raters as the follow-up estimate reads them, if the table knows of any."""
        columns = self.sessions.table.select(cs.starts_with("followup_"))
        if not columns.width:
            return None
        table = columns.with_columns(p=self.p, cluster=self.sessions.cluster)
        return table.filter(self.sessions.unrated)


def fit(sessions: Sessions, min_ratings: int, *, cross_fitted: bool) -> Fitted:
    """Scores not known to be `cross_fitted` are searched harder for signs of a leak."""
    if min_ratings < 1:
        raise InputError(f"`min_ratings` is {min_ratings}. Give at least 1; the default is 50.")
    rated, usable = sessions.rated, sessions.rated & sessions.scored
    outcomes = sessions.dissatisfied[usable]
    area = auc(sessions.scores[usable], outcomes)[0] if 0 < outcomes.sum() < len(outcomes) else None
    needed = _ratings_needed(int(sessions.dissatisfied.sum()), int(rated.sum()), min_ratings)

    if needed:
        reason = Reason(
            "too_few_ratings",
            f"An estimate needs {min_ratings:,} dissatisfied ratings and as many satisfied, and "
            f"there are {sessions.dissatisfied.sum():,} and "
            f"{(rated & ~sessions.dissatisfied).sum():,}. At this mix that takes about "
            f"{needed.total:,} more ratings in all.",
        )
    elif not sessions.unrated.any():
        reason = Reason(
            "no_non_raters",
            "There are no non-raters to compare: every survey is answered or still open.",
        )
    elif (
        area is None
        or _ratings_needed(int(outcomes.sum()), len(outcomes), min_ratings)
        or not (sessions.scored & sessions.unrated).any()
    ):
        reason = Reason(
            "no_scores",
            "Too few sessions have a score. Score raters and non-raters alike, out of sample.",
        )
    elif max(area, 1 - area) >= SUSPECT_AUC:
        reason = Reason(
            "scores_too_good",
            f"The scores match the ratings almost perfectly (AUC {area:.3f}). {_OUT_OF_SAMPLE}",
        )
    else:
        return _fit_methods(sessions, min_ratings, area, cross_fitted=cross_fitted)
    return Fitted(sessions, reason=reason, ratings_needed=needed, auc=area)


def _fit_methods(
    sessions: Sessions, min_ratings: int, area: float, *, cross_fitted: bool
) -> Fitted:
    try:
        model = fit_model(sessions, build_design(sessions), min_ratings)
    except ConvergenceError:
        message = (
            "The model of who answers could not be fitted: its likelihood has no clear maximum. "
            "Check for a circumstance that is known only for raters."
        )
        return Fitted(sessions, reason=Reason("no_convergence", message), auc=area)
    if not cross_fitted and area >= _DOUBTFUL_AUC and _surer_of_raters(model):
        message = f"The scores are far surer of raters (AUC {area:.3f}) than of non-raters. "
        return Fitted(
            sessions, reason=Reason("scores_too_good", message + _OUT_OF_SAMPLE), auc=area
        )
    methods: dict[str, Method] = {}
    for name, method in METHODS.items():
        methods[name] = method(model, dict(methods))
    set_aside = {name: methods.pop(name) for name in METHODS if not methods[name].in_range}
    pooled = pool(model, methods, sessions.unrated)
    return Fitted(sessions, model, methods, pooled, auc=area, set_aside=set_aside)


def _surer_of_raters(model: ResponseModel) -> bool:
    """Whether non-raters' scores hover in the middle more than any mix of the raters' explains."""
    doubt, unrated = model.p * (1 - model.p), ~model.sessions.rated & ~model.outside_overlap
    if not unrated.any():
        return False
    classes = Classes(model.sessions, model.weights)
    of_raters = doubt[model.sessions.rated]
    share = model.p_tilted[unrated].mean()
    mix = np.array([1 - share, share])
    variance = mix**2 @ classes.variances(of_raters)
    variance += ((LEVEL_TILT_SD * mix @ classes.tilt_jacobian(of_raters)) ** 2).sum()
    variance += doubt[unrated].var() / unrated.sum()
    expected, seen = mix @ classes.means(of_raters), doubt[unrated].mean()
    return bool(seen > max(_DOUBT_RATIO * expected, expected + _DOUBT_Z * np.sqrt(variance)))


def _ratings_needed(dissatisfied: int, rated: int, minimum: int) -> RatingsNeeded | None:
    counts = (dissatisfied, rated - dissatisfied)
    missing = [max(minimum - count, 0) for count in counts]
    if not any(missing):
        return None
    at_this_mix = (
        math.ceil(short * (rated + 2) / (count + 1))
        for short, count in zip(missing, counts, strict=True)
    )
    return RatingsNeeded(missing[0], missing[1], max(sum(missing), *at_this_mix))
