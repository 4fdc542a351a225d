from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from unheard.ingestion.summaries import summarise
from unheard.schema import MESSAGES, SESSIONS
from unheard.store.sessions import with_circumstances

START = datetime(2026, 3, 2, 9, tzinfo=UTC)


@pytest.fixture(scope="session")
def help_desk():
    """Builds the session table and the messages from chats given as dicts.

    A chat's `texts` alternate between customer and agent, `gap` seconds apart (None: no times).
    Its other keys become columns.
    """

    def build(chats):
        rows, facts = [], []
        for number, chat in enumerate(chats):
            fact = {"session_id": f"s{number:04}", "customer_id": None, "rating": None} | chat
            texts, gap = fact.pop("texts", ["hello", "hi"]), fact.pop("gap", 10)
            start = START + timedelta(days=fact.pop("day", 0))
            for place, text in enumerate(texts):
                sent_at = None if gap is None else start + timedelta(seconds=place * gap)
                speaker = ("customer", "agent")[place % 2]
                rows.append((fact["session_id"], None, sent_at, speaker, text))
            facts.append(
                {"status": "rated" if fact["rating"] else "unanswered", "score": None} | fact
            )
        messages = pl.DataFrame(rows, MESSAGES, orient="row")
        sessions = with_circumstances(summarise(messages), "UTC").join(
            pl.DataFrame(facts, infer_schema_length=None), "session_id", maintain_order="left"
        )
        sessions = sessions.cast(
            {name: kind for name, kind in SESSIONS.items() if name in sessions}
        )
        return sessions.with_columns(dissatisfied=pl.col("rating") <= 2), messages

    return build
