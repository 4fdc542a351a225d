"""What an estimate returns. Every share is a share of sessions, from 0 to 1."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

Verdict = Literal[
    "non_raters_less_satisfied",
    "non_raters_more_satisfied",
    "no_clear_difference",
    "not_enough_signal",
]
Basis = Literal["model", "followup"]
# What the data can refute about who answers.
Assumption = Literal["no_wording_effect", "linear_wording_effect", "constant_feeling_effect"]
Cause = Literal[
    "too_few_ratings",
    "no_non_raters",
    "no_scores",
    "scores_too_good",
    "no_convergence",
    "no_overlap",
    "weak_model",
    "few_replies",
]


@dataclass(frozen=True)
class Interval:
    """A figure and its range. Without an estimate, the range is all that can be said."""

    estimate: float | None
    low: float
    high: float

    @property
    def width(self) -> float:
        return self.high - self.low

    def covers(self, value: float) -> bool:
        return self.low <= value <= self.high


UNKNOWN = Interval(None, 0.0, 1.0)


@dataclass(frozen=True)
class ChiSquared:
    """The paper's test of raters against counted non-raters. It takes model errors for bias."""

    statistic: float
    p_value: float


@dataclass(frozen=True)
class Reason:
    """Why the verdict is `not_enough_signal`."""

    cause: Cause
    message: str


@dataclass(frozen=True)
class RatingsNeeded:
    """Ratings still missing of each class, and how many in all would bring them at this mix."""

    dissatisfied: int
    satisfied: int
    total: int


@dataclass(frozen=True)
class NeverOffered:
    """Sessions without a survey. No rater is like them, so they stay out of the headline."""

    sessions: int
    reads_like: float | None = None  # what their transcripts suggest; it cannot be checked


@dataclass(frozen=True)
class ShortChats:
    """Those that are too short or incomplete to score. They count in every figure but `methods`."""

    rated: int = 0
    rated_dissatisfied: int = 0
    unrated: int = 0  # the pending included
    non_raters: Interval = UNKNOWN


@dataclass(frozen=True)
class ModelRange:
    """The model-based share of some non-raters, and that of each method that it spans."""

    span: Interval
    by_method: dict[str, Interval] = field(default_factory=dict)


@dataclass(frozen=True)
class SecondWave:
    """A harder try at a random few of the silent invitees."""

    usable: bool  # until then, an answer to a call speaks for its own invitation alone
    drawn: int  # silent invitees who had a known chance of a call
    called: int
    answered: int
    reply_rate: float


@dataclass(frozen=True)
class FollowupEstimate:
    """What the answers say. Until it is `usable`, its ranges are the model's."""

    non_raters: Interval
    usable: bool
    drawn: int  # non-raters who had a known chance of being asked
    reach: float  # their share of all non-raters; the rest stay on the model basis
    invited: int
    answered: int  # in either wave
    silent: int  # invitees who have not answered, called or not
    ignored: int  # answers from the uninvited, and late ones from those passed over for a call
    effective_answers: float
    answers_needed: int  # further effective answers before the basis changes
    reply_rate: float  # to the invitations
    model_range: Interval  # for the drawn, without the answers
    drawn_range: Interval  # for the drawn, with them
    borne_out: bool | None = None  # None where the answers cannot tell
    sampling_error: float = 0.0  # the standard error that the luck of the draw gives the drawn
    silent_share: float = 1.0  # of the drawn, the part that no answer speaks for
    second_wave: SecondWave | None = None


@dataclass(frozen=True)
class BiasEstimate:
    """Shares dissatisfied among raters, non-raters and both. The gap is non-raters less raters."""

    sessions: int  # raters, non-raters and those never offered a survey
    rated: int
    unrated: int  # offered a survey, and did not answer
    pending: int  # may yet answer. Not among `sessions`, but `overall` and `bounds` allow for them
    raters: Interval
    non_raters: Interval
    overall: Interval
    gap: Interval
    verdict: Verdict
    basis: Basis
    bounds: Interval  # Manski's, on `overall`: were every non-rater satisfied, or none
    covered_share: float  # of `sessions`, those that `overall` speaks for
    never_offered: NeverOffered
    short_chats: ShortChats = ShortChats()
    reason: Reason | None = None
    ratings_needed: RatingsNeeded | None = None
    methods: dict[str, Interval] = field(default_factory=dict)  # non-raters' share by each method
    chi_squared: ChiSquared | None = None
    auc: float | None = None  # of the scores, among raters
    unlike_raters: int = 0  # non-raters that no rater resembles; the range allows them any outcome
    # The odds that a dissatisfied customer answers, over those of a satisfied one:
    answer_odds: float | None = None  # as `selection` fits it
    overturn_odds: float | None = None  # that would undo the verdict, in chats that read alike
    followup: FollowupEstimate | None = None
    refuted: tuple[Assumption, ...] = ()
    spanned: tuple[str, ...] = ()  # the `methods` that the model's range spans
    circumstances: tuple[str, ...] = ()  # those that the model allows for

    def to_dict(self) -> dict[str, Any]:
        """The estimate as strict JSON values, under the keys of `summary.json`."""
        return asdict(self)


@dataclass(frozen=True)
class Csat:
    """Top-two-box CSAT: the share that rates 4 or 5."""

    surveyed: Interval
    non_raters: Interval
    overall: Interval
    basis: Basis
    reason: Reason | None


@dataclass(frozen=True)
class Health:
    """How the model does on what came after its training. A figure is None on too little data."""

    healthy: bool
    retrain: bool
    problems: tuple[str, ...]  # a plain sentence each
    new_ratings: int
    trained_auc: float
    auc: Interval | None
    calibration_gap: Interval | None  # share dissatisfied, less the share the scores predict
    score_drift: float | None  # population stability index of the scores
    response_rate_before: float | None
    response_rate_after: float | None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
