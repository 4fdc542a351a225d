from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from unheard.features.ngrams import count_ngrams
from unheard.features.transcripts import Transcripts
from unheard.features.valence import valence_quarters
from unheard.features.vocabulary import RARE, fit_gap_cuts, fit_vocabulary, time_tokens, token_ids
from unheard.ingestion.summaries import summarise
from unheard.schema import MESSAGES
from unheard.store.sessions import with_circumstances

START = datetime(2026, 3, 1, 23, tzinfo=UTC)
CHAT = [
    ("a", 0, "customer", "I hate this"),
    ("a", 5, "customer", "hello hello"),
    ("a", 15, "agent", "wonderful"),
    ("a", 45, "customer", "ok"),
    ("a", 95, "bot", "bye"),
    ("b", 1000, "agent", "hello"),
    ("b", 1090, "customer", "I love it"),
    ("b", 1120, "agent", ""),
    ("b", 1180, "customer", "thanks"),
]


@pytest.fixture
def messages():
    rows = [(s, None, START + timedelta(seconds=t), who, text) for s, t, who, text in CHAT]
    return pl.DataFrame(rows, MESSAGES, orient="row")


def test_gaps_stand_only_where_the_speaker_changes(messages):
    gaps = Transcripts.from_messages(messages).messages["gap"]
    assert gaps.to_list() == [None, None, 10, 30, 50, None, 90, 30, 60]


def test_the_six_time_tokens_are_cut_at_each_roles_quartiles(messages):
    transcripts = Transcripts.from_messages(messages)
    cuts = fit_gap_cuts(transcripts)
    assert cuts.tolist() == [[20, 40], [45, 75]]
    assert time_tokens(transcripts, cuts).tolist() == [0, 0, 1, 4, 3, 0, 6, 2, 5]


def test_without_times_there_are_no_time_tokens(messages):
    timed = Transcripts.from_messages(messages)
    untimed = Transcripts.from_messages(
        messages.with_columns(sent_at=pl.lit(None, MESSAGES["sent_at"]))
    )
    assert not time_tokens(untimed, fit_gap_cuts(timed)).any()
    assert not time_tokens(timed, fit_gap_cuts(untimed)).any()


def test_rare_words_become_one_token(messages):
    tokens = Transcripts.from_messages(messages).tokens
    ids = token_ids(tokens, fit_vocabulary(tokens, min_count=2, most=10))
    assert ids[:5].tolist() == [2, RARE, RARE, 1, 1]


def test_taking_sessions_equals_reading_them_alone(messages):
    taken = Transcripts.from_messages(messages)[np.array([1])]
    assert taken.messages.equals(
        Transcripts.from_messages(messages.filter(session_id="b")).messages
    )


def test_bigrams_do_not_cross_messages():
    def counts(*texts):
        rows = [("a", None, None, "agent", text) for text in texts]
        chat = Transcripts.from_messages(pl.DataFrame(rows, MESSAGES, orient="row"))
        return count_ngrams(
            chat.tokens, chat.token_offsets, np.arange(len(texts)), chat.session_offsets
        )

    assert (counts("not", "good") != counts("good", "not")).nnz == 0
    assert (counts("not good") != counts("good not")).nnz > 0


def test_valence_falls_in_the_quarter_and_role_where_it_was_said(messages):
    quarters = valence_quarters(Transcripts.from_messages(messages, with_valence=True).messages)
    assert np.sign(quarters).tolist() == [[1, 0, 0, 0, -1, 1, 0, 0], [0, 0, 0, 0, 0, 0, 1, 1]]


def test_circumstances(messages):
    first = with_circumstances(summarise(messages), "Asia/Tokyo").row(0, named=True)
    assert (first["messages"], first["words"], first["customer_last"]) == (5, 8, False)
    assert np.expm1([first["log_duration"], first["log_wait"]]) == pytest.approx([95, 50])
    assert first["time_of_day"] == "morning"
