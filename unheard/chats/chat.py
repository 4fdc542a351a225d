"""One chat as the store holds it now, with the messages that moved its score."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Literal
from zoneinfo import ZoneInfo

import polars as pl

from unheard.chats.listing import Entry, reported_sessions
from unheard.chats.masks import is_masked, with_masked_attributes, with_masked_text
from unheard.errors import InputError
from unheard.report.links import OWN_ID
from unheard.schema import IN_SCOPE, PROFILE, Status
from unheard.store.pseudonyms import WITHHELD, Pseudonyms
from unheard.store.schemas import SCORES
from unheard.store.sessions import session_table
from unheard.store.snapshot import read_snapshot
from unheard.store.tables import Store
from unheard.store.transcripts import read_shard, until_first_close
from unheard.tracking.lookup import scoring_committee
from unheard.workspace.layout import Workspace

_STATUS_WORDS: dict[str, str] = {
    Status.INCOMPLETE: "Incomplete, or not a chat",
    Status.TOO_SHORT: "Too short to judge",
    Status.RATED: "Rated",
    Status.NEVER_ASKED: "Never offered a survey",
    Status.PENDING: "Recent, and may yet be rated",
    Status.UNANSWERED: "Never rated",
}


class UnknownChatError(InputError):
    """Its message never repeats the id, which may be an address."""


@dataclass(frozen=True)
class Message:
    sent_at: datetime | None
    speaker: str
    text: str
    counts: bool  # false after the first close
    moved: Literal["up", "down"] | None = None
    score_without: float | None = None  # were the words of a message that moved it blank


@dataclass(frozen=True)
class Chat:
    entry: Entry
    rating: int | None
    followup_rating: int | None
    timezone: str
    messages: list[Message]
    note: str | None = None  # why there is no score or no mark, or that the score is unpublished

    @property
    def status_words(self) -> str:
        return _STATUS_WORDS[self.entry.status]

    def with_breaks(self) -> Iterator[tuple[Message, date | None, bool]]:
        """Each message, the later day that it opens if any, and whether it follows the close."""
        today, was_open = self.entry.started_at and self.entry.started_at.date(), True
        for message in self.messages:
            day = message.sent_at.date() if message.sent_at else today
            yield message, day if day != today else None, was_open and not message.counts
            today, was_open = day, was_open and message.counts


@dataclass(frozen=True)
class _Stored:
    session: pl.DataFrame  # its row of the session table, with any score that is still current
    published_id: str
    messages: pl.DataFrame
    model_id: str | None  # behind the store's scores


def read_chat(workspace: Workspace, typed_id: str) -> Chat:
    """By its stored id, its pseudonym, or the help desk's own id if just one source has that."""
    stored = read_snapshot(workspace.store, lambda store: _read(workspace, store, typed_id))
    session = stored.session.with_columns(session_id=pl.lit(stored.published_id))
    if (reported := reported_sessions(workspace)) is not None:
        profile = reported.select("session_id", *(name for name in PROFILE if name in reported))
        session = session.join(profile.filter(session_id=stored.published_id), "session_id", "left")

    zone = ZoneInfo(workspace.settings.timezone)
    rows = stored.messages.select("sent_at", "speaker", "text", "counts").iter_rows()
    chat = Chat(
        Entry.of(session, workspace)[0],
        session["rating"][0],
        session["followup_rating"][0],
        zone.key,
        [Message(sent_at and sent_at.astimezone(zone), *rest) for sent_at, *rest in rows],
    )
    if stored.session.filter(IN_SCOPE).is_empty():
        return replace(chat, note="Such a chat gets no score.")
    return _with_marks(chat, stored, workspace)


def _read(workspace: Workspace, store: Store, typed_id: str) -> _Stored:
    needs_masking = not is_masked(workspace)
    sessions = session_table(store, workspace.settings)
    published_ids = Pseudonyms(store, workspace.settings).shown(sessions["session_id"])
    row = _row_named(sessions, published_ids.replace(WITHHELD, None), typed_id)
    session = sessions[row]
    session_id, shard = session.select("session_id", "shard").row(0)

    messages = read_shard(store.shard_files().get(shard, [])).filter(session_id=session_id)
    if needs_masking:
        messages = with_masked_text(messages, session)
        session = with_masked_attributes(sessions)[row]
    counted = until_first_close(messages.with_row_index(), session)["index"]
    messages = messages.with_columns(counts=pl.int_range(pl.len()).is_in(counted.implode()))

    scores = store.read("scores", SCORES)
    own = scores.filter(session_id=session_id).select("revision", "score")
    session = session.drop("score").join(own, "revision", "left")
    return _Stored(
        session.with_columns(pl.when(IN_SCOPE).then("score")),
        published_ids[row],
        messages,
        scores["model_id"][0] if scores.height else None,
    )


def _row_named(sessions: pl.DataFrame, published_ids: pl.Series, typed_id: str) -> int:
    typed_id = typed_id.encode(errors="replace").decode()
    for ids in (sessions["session_id"], published_ids, sessions.select(OWN_ID).to_series()):
        rows = ids.is_in([typed_id, typed_id.strip()]).arg_true()
        if len(rows) == 1:
            return int(rows[0])
    if len(rows):
        sources = sorted(sessions["source"].gather(rows).drop_nulls())
        raise UnknownChatError(
            f"Several sources have a chat with this id: {', '.join(sources)}. "
            f"Put one in front, as in {sources[0]}:ID."
        )
    raise UnknownChatError(
        "No chat has this id. It may be mistyped, not yet ingested, forgotten or expired."
    )


def _with_marks(chat: Chat, stored: _Stored, workspace: Workspace) -> Chat:
    try:
        committee = scoring_committee(workspace, stored.model_id)
    except InputError as error:  # the chat is worth reading without its marks
        return replace(chat, note=f"No message is marked. {error}")
    if committee is None:
        return replace(chat, note="There is no model to mark messages. `unheard train` makes one.")

    from unheard.models.attribution import message_effects, score_without

    counted, places = stored.messages.filter("counts"), stored.messages["counts"].arg_true()
    folds, score, note = committee.folds(stored.session)[0], chat.entry.score, None
    if score is None or committee.provenance.id != stored.model_id:
        score = float(committee.score(committee.read(counted), folds)[0])
        note = "This score was worked out just now, and is in no report yet."
    effects, messages = message_effects(committee, counted, folds[0]), list(chat.messages)
    for place, effect in effects.items():
        messages[places[place]] = replace(
            messages[places[place]],
            moved="up" if effect > 0 else "down",
            score_without=score_without(score, effect),
        )
    if not effects:
        note = note or "No message stands out: the score reflects the chat as a whole."
    return replace(chat, entry=replace(chat.entry, score=score), messages=messages, note=note)
