"""Who wrote each row of a table of messages, and whether it is a message at all."""

import polars as pl

from unheard.schema import SPEAKER
from unheard.sources.batch import Omitted
from unheard.sources.values import BLANKS, keyword, meanings, parse_booleans, refusal
from unheard.workspace.source_settings import Column, SourceSettings

_NOT_CONVERSATION = {
    word: reason
    for reason, words in {
        Omitted.EVENT: "system|event|activity|system message|system event|join|leave|transfer|"
        "chat.memberjoin|chat.memberleave|chat.tag|filled form",
        Omitted.PRIVATE: "note|private|internal|private note|internal note|note and reopen|"
        "whisper|agents",
        Omitted.SURVEY: "rating|survey|csat|input csat|feedback|satisfaction|chat.rating|"
        "chat.comment|rating comment|survey comment|survey response|"
        "conversation rating changed|conversation rating remark added",
        Omitted.DELETED: "deleted",
    }.items()
    for word in words.split("|")
}
_SPEAKERS = {
    word: role
    for role, words in {
        "customer": "customer|visitor|user|end user|end-user|enduser|client|contact|lead|guest|"
        "consumer|requester|buyer|inbound|incoming|kunde|cliente",
        "agent": "agent|human agent|live agent|support agent|admin|operator|support|staff|"
        "teammate|advisor|rep|representative|seller|outbound|outgoing|agente",
        "bot": "bot|chatbot|chat bot|agent bot|ai agent|ai|assistant|virtual agent|"
        "virtual assistant|trigger|automation",
    }.items()
    for word in words.split("|")
}
_REMEDY = (
    "Give each value its role (customer, agent, bot or system) in the source setting `speakers`, "
    "or name the column of roles in `columns`, as `speaker`."
)


def is_role(name: str) -> bool:
    return keyword(name) in _SPEAKERS or keyword(name) in _NOT_CONVERSATION


def with_roles(
    rows: pl.DataFrame, columns: dict[Column, str], settings: SourceSettings, file: object
) -> tuple[pl.DataFrame, list[tuple[pl.Expr, Omitted]]]:
    """The rows with a `_speaker`, and tests for those that are no part of the conversation."""
    own = {keyword(name): role for name, role in settings.speakers.items()}
    omitted = []
    if "kind" in columns:
        kinds = meanings(
            rows, columns["kind"], lambda kind: _NOT_CONVERSATION.get(keyword(kind)), file
        )
        omitted += [(pl.col(columns["kind"]) == kind, why) for kind, why in kinds.items() if why]
    hides: dict[Column, tuple[bool, Omitted]] = {
        "deleted": (True, Omitted.DELETED),
        "private": (True, Omitted.PRIVATE),
        "public": (False, Omitted.PRIVATE),
    }
    for flag, (hidden, reason) in hides.items():
        if flag in columns:
            rows = rows.with_columns(parse_booleans(rows, columns[flag], file=file))
            omitted.append((pl.col(columns[flag]) == hidden, reason))

    def role(name: str) -> str | None:
        word = keyword(name)
        known = own.get(word) or _SPEAKERS.get(word) or _NOT_CONVERSATION.get(word)
        if known or word in BLANKS or "*" in own:
            return known or (None if word in BLANKS else own["*"])
        raise ValueError(f"is not a known speaker. {_REMEDY}")

    header = columns["speaker"]
    spoken = rows.filter(
        pl.col("_session").is_not_null(), *(~test.fill_null(False) for test, _ in omitted)
    )
    roles = meanings(spoken, header, role, file)
    words = {keyword(name): name for name in roles}
    if {"user", "contact"} <= words.keys() and "user" not in own and "agent" not in roles.values():
        why = f"may be the agent here, since there is a 'contact' too. {_REMEDY}"
        raise refusal(rows, header, words["user"], file, why)
    for name, meaning in roles.items():
        if meaning == "system" or isinstance(meaning, Omitted):
            reason = meaning if isinstance(meaning, Omitted) else Omitted.EVENT
            omitted.append((pl.col(header) == name, reason))
    speakers = {name: meaning for name, meaning in roles.items() if meaning in _SPEAKERS.values()}
    speaker = pl.col(header).replace_strict(speakers, default=None, return_dtype=SPEAKER)
    return rows.with_columns(_speaker=speaker), omitted
