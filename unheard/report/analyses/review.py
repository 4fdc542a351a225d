"""The unrated sessions most worth reading, and what stands out in each. No chat text is kept."""

import polars as pl

from unheard.report.analyses.candidates import RECENT_DAYS as RECENT_DAYS
from unheard.report.analyses.candidates import review_candidates as review_candidates
from unheard.report.analyses.drivers import WAIT, Drivers
from unheard.report.analyses.skipped import Skipped
from unheard.report.analyses.wording import Wording
from unheard.schema import attributes
from unheard.turns import FROM_CUSTOMER

LONG_WAIT_SECONDS = 120
MOST_PHRASES = {"customer": 3, "agent": 1}
# A last message like this expects no reply.
_FAREWELL = r"(?i)\b(bye|goodbye|thanks|thank you|thx|cheers|you too|take care|nice day)\b"


def review_list(candidates: pl.DataFrame, messages: pl.DataFrame, drivers: Drivers) -> pl.DataFrame:
    """The candidates' `session_id`, `started_at`, `score` and attributes, and a list of `_reasons`.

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

    long_waits = candidates.select("session_id", WAIT).filter(
        pl.col("log_wait") >= LONG_WAIT_SECONDS
    )
    for session, seconds in long_waits.rows():
        reasons[session].append(f"The customer waited {seconds / 60:,.0f} minutes for a reply")

    asks = pl.col("text").str.contains("?", literal=True)
    endings = messages.unique("session_id", keep="last").filter(
        FROM_CUSTOMER & (asks | ~pl.col("text").str.contains(_FAREWELL))
    )
    for session in endings["session_id"]:
        reasons[session].append("The customer's last message got no reply")

    return candidates.select("session_id", "started_at", "score", *attributes(candidates)).hstack(
        [pl.Series("_reasons", list(reasons.values()), pl.List(pl.String))]
    )


def _used(phrases: pl.DataFrame, said: pl.DataFrame) -> dict[str, list[str]]:
    """The phrases that each session uses, the most telling first."""
    wording = Wording.of(said["text"])
    used: dict[str, list[str]] = {}
    ranked = phrases.sort("rate", descending=True, maintain_order=True)
    for phrase, words in ranked.select("phrase", "words").rows():
        for session in set(said["session_id"].gather(wording.messages_with(words))):
            used.setdefault(session, []).append(phrase)
    return used
