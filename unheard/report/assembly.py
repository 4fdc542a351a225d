"""Gathering one night's figures into a report."""

from collections.abc import Sequence
from datetime import date

import polars as pl

from unheard.errors import InputError
from unheard.estimation import Analysis, analyse, calibration_table, check_health, restatements
from unheard.features.transcripts import Transcripts
from unheard.followup.eligibility import eligible_sessions
from unheard.followup.planner import planner
from unheard.models.committee import Version
from unheard.report.analyses.drivers import find_drivers
from unheard.report.analyses.paper import paper_analyses
from unheard.report.analyses.review import review_candidates, review_list
from unheard.report.analyses.sampling import sample_sessions
from unheard.report.content import Champion, Report
from unheard.schema import GIVEN_CUSTOMER_ID, IN_SCOPE, attributes, circumstances
from unheard.store.pseudonyms import Pseudonyms
from unheard.store.schemas import LABELS
from unheard.store.sessions import newest_data, oddities, window_opens
from unheard.store.tables import Store
from unheard.store.transcripts import messages_of
from unheard.workspace.publications import Publication
from unheard.workspace.settings import Settings

_STAFF = {"agent", "assignee", "operator"}
_MOST_NUMBERED_GROUPS = 20


def build_report(
    store: Store,
    settings: Settings,
    sessions: pl.DataFrame,
    champion: Version | None,
    previous: Publication | None,
    run_id: str,
    left_out: Sequence[str] = (),
) -> Report:
    in_scope = sessions.filter(IN_SCOPE)
    analysis = _estimate(settings, sessions, in_scope)
    undrawn = eligible_sessions(store, settings, sessions).height

    sample_ids, candidates = (
        sample_sessions(sessions),
        review_candidates(sessions),
    )
    wanted = pl.col("session_id").is_in(pl.concat([sample_ids, candidates["session_id"]]).implode())
    messages = messages_of(store.shard_files(), sessions.filter(wanted))
    sample = messages.filter(pl.col("session_id").is_in(sample_ids.implode()))
    drivers = find_drivers(sessions, sample)
    labels = store.read("labels", LABELS)

    pseudonyms, restated = Pseudonyms(store, settings), None
    if previous:
        model_changed = previous.summary["model"]["version"] != (champion and champion.number)
        restated = restatements(
            previous.table("trend"), analysis.trend, model_changed=model_changed
        )
    return Report(
        analysis=analysis,
        sessions=pseudonyms.applied(sessions.with_columns(GIVEN_CUSTOMER_ID)),
        left_out=left_out,
        outlook=planner(analysis, reply_rate=settings.followup.reply_rate, undrawn=undrawn),
        run_id=run_id,
        timezone=settings.timezone,
        period=_period(in_scope, settings.timezone),
        data_through=newest_data(sessions),
        dissatisfied_up_to=settings.dissatisfied_up_to,
        synthetic=store.manifest.synthetic,
        notes=_notes(store, settings, sessions, champion, previous),
        champion=_champion(champion, in_scope) if champion else None,
        restatements=restated,
        paper=paper_analyses(
            sessions, Transcripts.from_messages(sample), labels if labels.height else None
        ),
        drivers=drivers,
        review=pseudonyms.applied(review_list(candidates, messages, drivers)),
    )


def _estimate(settings: Settings, sessions: pl.DataFrame, in_scope: pl.DataFrame) -> Analysis:
    return analyse(
        in_scope,
        circumstances(sessions),
        timezone=settings.timezone,
        segments=_segments(sessions, settings),
        provisional_from=window_opens(newest_data(sessions), settings),
        min_ratings=settings.min_ratings,
    )


def _segments(sessions: pl.DataFrame, settings: Settings) -> list[str]:
    known = attributes(sessions) + (["source"] if sessions["source"].count() else [])
    names = settings.report.segments
    if names is None:
        names = tuple(name for name in known if _makes_groups(sessions[name]))
    elif unknown := [name for name in names if name not in known]:
        raise InputError(
            f"report.segments names {', '.join(unknown)}, which the ratings do not have. "
            f"Their attributes are: {', '.join(known) or 'none'}."
        )
    return [*names, *(["agent_id"] if settings.report.by_agent and "agent_id" in known else [])]


def _makes_groups(attribute: pl.Series) -> bool:
    """Not the agent, not how the chat ended, and not a quantity such as an age or an amount."""
    if attribute.name == "disconnected_by" or _STAFF & set(attribute.name.split("_")):
        return False
    values = attribute.drop_nulls().unique()
    is_numeric = not values.cast(pl.Float64, strict=False).has_nulls()
    return attribute.name == "team" or not (is_numeric and len(values) > _MOST_NUMBERED_GROUPS)


def _champion(champion: Version, in_scope: pl.DataFrame) -> Champion:
    provenance = champion.committee.provenance
    rated = in_scope.drop_nulls("dissatisfied")
    # Ratings from before the training sample are unseen too, but say nothing of today's fit.
    trained, ended = pl.col("trained"), pl.col("ended_at")
    too_old = pl.col("dissatisfied").is_not_null() & (ended < ended.filter(trained).min())
    return Champion(
        name=champion.committee.title,
        version=champion.number,
        auc=provenance.metrics["auc"],
        leaderboard=pl.DataFrame(provenance.leaderboard),
        health=check_health(
            in_scope,
            trained_on=in_scope.filter(trained | too_old)["session_id"],
            trained_through=provenance.trained_through,
            trained_auc=provenance.metrics["auc"],
        ),
        calibration=calibration_table(rated["score"], rated["dissatisfied"]),
    )


def _notes(
    store: Store,
    settings: Settings,
    sessions: pl.DataFrame,
    champion: Version | None,
    previous: Publication | None,
) -> list[str]:
    notes = oddities(sessions)
    if previous and previous.summary["table_versions"] == store.data_versions:
        notes.append("No new data has arrived since the last report.")
    if sessions.height and newest_data(sessions) is None:
        notes.append("The chats have no times, so the time features and the trend are off.")
    if champion and not champion.committee.fits_threshold(settings.dissatisfied_up_to):
        notes.append("The model was trained for another rating threshold. Run `unheard train`.")
    return notes


def _period(sessions: pl.DataFrame, timezone: str) -> tuple[date, date] | None:
    started = pl.col("started_at")
    ends = sessions.select(first=started.min(), last=started.max())
    first, last = ends.select(pl.all().dt.convert_time_zone(timezone).dt.date()).row(0)
    return (first, last) if first else None
