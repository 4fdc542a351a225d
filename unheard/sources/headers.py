"""What the columns of a table are called, and which is which."""

import re
import unicodedata
from collections.abc import Sequence

from unheard.errors import InputError
from unheard.sources.values import shown
from unheard.workspace.source_settings import Column, SourceSettings

# For each column its usual headers, the most telling first.
_USUAL: dict[Column, str] = {
    "session_id": "session_id conversation_id chat_id thread_id transcript_id dialogue_id "
    "dialog_id interaction_id ticket_id case_id conv_id session conversation chat_number "
    "ticket_number case_number chat ticket id",
    "message_id": "message_id msg_id utterance_id event_id",
    "sent_at": "sent_at timestamp message_time message_timestamp message_created_at sent_time "
    "date_time created_at time sent created ts message_date date",
    "sequence": "nth sequence seq message_index message_number turn_index turn_number turn",
    "speaker": "speaker speaker_type speaker_role sender_type author_type sender_role author_role "
    "role user_type participant_type actor_type from_type direction sender author from who "
    "participant sent_by actor",
    "text": "text message_text utterance message body content message_body message_content msg",
    "kind": "message_type event_type part_type content_type type kind event visibility",
    "private": "private is_private internal is_internal private_note internal_note is_note",
    "public": "public is_public",
    "deleted": "deleted is_deleted message_deleted",
    "rating": "rating satisfaction csat csat_score csat_rating satisfaction_rating "
    "satisfaction_score customer_rating customer_satisfaction survey_rating survey_score "
    "conversation_rating chat_rating rating_score stars score",
    "rated_at": "rated_at rating_time rating_date answered_at responded_at submitted_at "
    "response_date recorded_date survey_date stated_at",
    "offered": "offered survey_offered survey_sent csat_offered csat_sent asked",
    "customer_id": "customer_id visitor_id contact_id client_id requester_id end_user_id customer",
    "opened_at": "opened_at started_at start_time chat_start chat_started",
    "closed_at": "first_closed_at",
    "agent_id": "agent_id assignee_id operator_id admin_id agent assignee operator",
    "team": "team team_name group group_name department department_name queue queue_name "
    "team_id group_id department_id",
    "channel": "channel channel_name channel_type via",
    "topic": "topic category contact_reason issue_type intent",
    "disconnected_by": "disconnected_by ended_by closed_by who_disconnected disconnector",
}
_PURPOSE: dict[Column, str] = {
    "session_id": "the chat's id",
    "speaker": "who wrote each message",
    "text": "each message's text",
    "rating": "the rating",
}


def snake_case(header: str) -> str:
    """`Session ID`, `SessionID` and `session-id` all become `session_id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", header))
    return "_".join(re.findall(r"[^\W_]+", spaced.lower()))


def _key(header: str) -> str:
    # A remark in a header, as in "Time (UTC)" or "Rating (1-5)", does not change what it is.
    return re.sub(r"_(utc|gmt|\d+_(to_)?\d+)$|_", "", snake_case(header))


_KEYS = {column: [_key(name) for name in names.split()] for column, names in _USUAL.items()}


def recognise(headers: Sequence[str], settings: SourceSettings) -> dict[Column, str]:
    """The header of each column that is there. The settings' word goes first."""
    exact = {snake_case(header): header for header in headers}
    found = {
        column: exact[snake_case(name)]
        for column, name in settings.columns.items()
        if snake_case(name) in exact
    }
    free = {_key(header): header for header in reversed(headers) if header not in found.values()}
    for column, keys in _KEYS.items():
        usual = [free[key] for key in keys if key in free]
        if usual and column not in found:
            # One mapping serves the chats and the ratings file, which may name an id differently.
            found[column] = usual[0]
    return found


def missing(column: Column, headers: Sequence[str], file: object) -> InputError:
    """The refusal of a table that lacks a column."""
    names = [name for name in headers if name != "_row"]
    # Without a header row these are cells of a chat, which no message may repeat.
    is_data = any(name[0].isdigit() or name.count("_") > 4 for name in names)
    seen = (
        "Its first row does not look like a header"
        if is_data
        else f"Its columns are {', '.join(map(shown, names[:20]))}"
    )
    return InputError(
        f"{file} has no `{column}` column ({_PURPOSE[column]}). {seen}. Head the column "
        f"`{column}`, or name it in the source setting `columns`, as in {{{column}: My header}}."
    )
