"""The sentences that open the page, the Markdown summary and the terminal's output."""

from dataclasses import dataclass

from unheard.estimation import BiasEstimate
from unheard.report.content import Report, Scope
from unheard.report.formats import counted, percent, span

SYNTHETIC = "These chats are synthetic. No figure here describes real customers."
_NEARLY_ALL = 0.9

# A model can only say what a chat reads like. Follow-up answers say how the customers felt.
_READS = {
    "non_raters_less_satisfied": "The unrated chats read as less satisfied than the rated ones.",
    "non_raters_more_satisfied": "The unrated chats read as more satisfied than the rated ones.",
    "no_clear_difference": "The unrated chats read neither clearly better nor worse than the "
    "rated ones.",
}
_FELT = {
    "non_raters_less_satisfied": "Customers who did not rate were less satisfied than "
    "those who did.",
    "non_raters_more_satisfied": "Customers who did not rate were more satisfied than "
    "those who did.",
    "no_clear_difference": "Customers who did not rate were not clearly more or less satisfied "
    "than those who did.",
}


@dataclass(frozen=True)
class Opening:
    model_warning: str | None
    lead: str
    coverage: str
    verdict: str
    evidence: str
    covered: int  # the sessions that the whole-picture range speaks for


def headline(report: Report, scope: Scope | None = None) -> str:
    """The report's opening as plain text, a paragraph a line."""
    said = opening(report, scope or report.now)
    lines = (
        SYNTHETIC if report.synthetic else None,
        said.model_warning,
        f"{said.lead} {said.coverage}".strip(),
        f"{said.verdict} {said.evidence}".strip(),
    )
    return "\n".join(filter(None, lines))


def opening(report: Report, scope: Scope) -> Opening:
    bias = scope.analysis.bias
    covered = bias.rated + bias.unrated + bias.pending
    return Opening(
        model_warning=_model_warning(report),
        lead=_lead(scope),
        coverage=" ".join([_coverage(scope), *_widening(report, scope)]),
        verdict=_verdict(bias, scope.analysis.scored),
        evidence=_evidence(report, bias),
        covered=covered,
    )


def _model_warning(report: Report) -> str | None:
    champion = report.champion
    if champion is None or champion.health is None or champion.health.healthy:
        return None
    return " ".join(
        [
            f"The model ({champion.name}, version {champion.version}) is unhealthy, so treat its "
            "figures for unrated chats with care.",
            *champion.health.problems,
        ]
    )


def _lead(scope: Scope) -> str:
    bias, csat = scope.analysis.bias, scope.analysis.csat
    if not bias.rated:
        return "There is no CSAT yet, because no chat has a rating."
    shows = "Your survey shows"
    if scope.is_part:
        shows = f"In the last {counted(scope.days or 0, 'day')}, your survey shows"
    if csat:
        survey, whole = f"{shows} {percent(csat.surveyed.estimate)} CSAT.", csat.overall
    else:
        survey, whole = f"{shows} {percent(bias.raters.estimate)} dissatisfied.", bias.overall
    if not bias.unrated and not bias.pending:
        if bias.rated < _NEARLY_ALL * scope.sessions.height:
            return f"{survey} That speaks only for the chats that were rated."
        return f"{survey} Everyone who was asked has answered, so that is the whole picture."
    if whole.estimate is None:
        reach = f"could be anywhere from {span(whole.low, whole.high, 'to')}"
    else:
        reach = f"is probably between {span(whole.low, whole.high, 'and')}"
    return f"{survey} With the unrated chats included, it {reach}."


def _coverage(scope: Scope) -> str:
    bias, sessions = scope.analysis.bias, scope.sessions.height
    if not bias.rated:
        return f"{counted(sessions, 'chat')} came in."
    survey = (
        f"The survey covers {percent(bias.rated / sessions)} of your {counted(sessions, 'chat')}."
    )
    if not (not_asked := bias.never_offered.sessions):
        return survey
    return f"{survey} The {not_asked:,} that were never offered one are left out."


def _widening(report: Report, scope: Scope) -> list[str]:
    if not scope.widened:
        return []
    instead = f"{scope.days:,}" if scope.is_part else "all history"
    asked = counted(report.window_days, "day")
    return [f"The last {asked} alone hold too little to go on, so this takes in {instead}."]


def _verdict(bias: BiasEstimate, scored: BiasEstimate) -> str:
    if not bias.unrated and bias.pending:
        return "The unrated chats are recent, and may yet be rated."
    if not bias.unrated:
        return "There are no non-raters to compare with."
    if scored.verdict != bias.verdict and scored.verdict.startswith("non_raters"):
        way = "less" if scored.verdict == "non_raters_less_satisfied" else "more"
        return (
            f"Among the longer chats, the unrated ones point to {way} satisfied customers. The "
            "short and incomplete ones leave the whole unclear."
        )
    if bias.verdict == "not_enough_signal":
        return "There is not enough signal to say how the unrated chats went."
    mostly_asked = bias.basis == "followup" and bias.followup and bias.followup.reach >= 0.5
    return (_FELT if mostly_asked else _READS)[bias.verdict]


def _evidence(report: Report, bias: BiasEstimate) -> str:
    raters, non_raters = bias.raters, bias.non_raters
    if raters.estimate is None:
        return bias.reason.message if bias.reason and bias.unrated else ""
    survey = f"{percent(raters.estimate)} of raters were dissatisfied"
    if bias.reason:
        why = bias.reason.message if bias.unrated else ""
        if bias.reason.cause == "no_scores" and report.champion is None:
            why = "No model has been trained to read the unrated chats yet."
        return f"{survey} (95% interval {span(raters.low, raters.high)}). {why}".strip()
    source = "the transcripts suggest"
    if bias.basis == "followup" and bias.followup:
        answers = counted(bias.followup.answered, "follow-up answer")
        source = f"{'the transcripts and ' * ('transcript' in bias.methods)}{answers} suggest"
    return (
        f"{survey}. For non-raters, {source} {span(non_raters.low, non_raters.high, 'to')}, "
        f"which makes {span(bias.overall.low, bias.overall.high, 'to')} overall."
    )
