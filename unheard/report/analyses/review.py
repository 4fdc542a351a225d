"""The unrated sessions most worth reading, and what stands out in each. No chat text is kept."""

import polars as pl

from unheard.features.wording import Wording
from unheard.report.analyses.drivers import WAIT, Drivers
from unheard.report.analyses.skipped import Skipped
from unheard.report.naming import reason_name
from unheard.schema import attributes
from unheard.turns import FROM_CUSTOMER

MOST_PHRASES = {"customer": 3, "agent": 1}
# A return comes after the chat, and is nothing to look for in it.
_IN_THE_CHAT = ("handed_over", "repeated_self", "left_unanswered")


def review_list(candidates: pl.DataFrame, messages: pl.DataFrame, drivers: Drivers) -> pl.DataFrame:
    """The candidates' ids, times, scores and groups, and a list of `_reasons`.

    `messages` are those of the candidates, each session's in order.
    """
    reasons: dict[str, list[str]] = {session: [] for session in candidates["session_id"]}
    messages = messages.join(candidates, "session_id", "semi", maintain_order="left")
    if not isinstance(drivers.phrases, Skipped):
        for speaker, most in MOST_PHRASES.items():
            said = messages.filter(FROM_CUSTOMER if speaker == "customer" else ~FROM_CUSTOMER)
            for session, used in _used(drivers.phrases.filter(speaker=speaker), said).items():
                quoted = ", ".join(f"“{phrase}”" for phrase in used[:most])
                reasons[session].append(f"The {speaker} wrote {quoted}")

    for row in candidates.with_columns(_wait=WAIT).to_dicts():
        signs = [reason_name(sign, "") for sign in _IN_THE_CHAT if row.get(sign)]
        if row.get("waited_long") and row["_wait"]:
            signs.insert(0, f"The customer waited {row['_wait'] / 60:,.0f} minutes for a reply")
        reasons[row["session_id"]] += signs

    groups = [name for name in ("source", "found_topic", "replied_by") if name in candidates]
    listed = candidates.select(
        "session_id", "started_at", "score", *groups, *attributes(candidates)
    )
    return listed.hstack([pl.Series("_reasons", list(reasons.values()), pl.List(pl.String))])


def _used(phrases: pl.DataFrame, said: pl.DataFrame) -> dict[str, list[str]]:
    """The phrases that each session uses, the most telling first."""
    wording = Wording.of(said["text"])
    used: dict[str, list[str]] = {}
    ranked = phrases.sort("rate", descending=True, maintain_order=True)
    for phrase, words in ranked.select("phrase", "words").rows():
        for session in set(said["session_id"].gather(wording.messages_with(words))):
            used.setdefault(session, []).append(phrase)
    return used
