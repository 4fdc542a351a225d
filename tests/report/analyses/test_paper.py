import numpy as np
import polars as pl
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics.pairwise import cosine_distances

from unheard.features.transcripts import Transcripts
from unheard.report.analyses.paper import paper_analyses
from unheard.report.analyses.sampling import sample_sessions
from unheard.report.analyses.skipped import Skipped


def analysed(sessions, messages):
    sample = messages.filter(pl.col("session_id").is_in(sample_sessions(sessions).implode()))
    return paper_analyses(sessions, Transcripts.from_messages(sample))


def test_tables_and_histogram_match_worked_values(help_desk):
    paper = analysed(
        *help_desk(
            [
                {"texts": ["a b", "c", "d", "e"], "gap": 20, "rating": 5},
                {"texts": ["a", "b", "c", "d", "e f g", "h"], "gap": 60, "rating": 1},
                {"texts": ["a"] * 11, "gap": 120},
                {"texts": ["a", "b"], "gap": 999, "rating": 2, "status": "too_short"},
            ]
        )
    )
    assert paper.lengths.rows() == [
        ("minutes", pytest.approx(26 / 3), 1, 5, 20),
        ("messages", 7, 4, 6, 11),
        ("words", 8, 5, 8, 11),
    ]
    assert paper.gaps.rows() == [("agent", 5, 20, 60, 60, 60), ("customer", 3, 40, 60, 60, 60)]
    assert paper.ratings["share"].to_list() == [0.5, 0, 0, 0, 0.5]
    assert (paper.sessions, paper.sampled) == (3, 2)


def test_what_the_data_cannot_support_is_skipped_with_its_reason(help_desk):
    paper = analysed(*help_desk([{"gap": None, "rating": 1}, {"gap": None, "rating": 5}]))
    assert paper.lengths["measure"].to_list() == ["messages", "words"]
    assert "no times" in paper.gaps.reason
    assert "Average" in paper.average.reason
    assert "No labels" in paper.agreement.between_readers.reason

    unrated = analysed(*help_desk([{"status": "too_short"}]))
    for part in (unrated.lengths, unrated.gaps, unrated.ratings, unrated.average):
        assert isinstance(part, Skipped)


@pytest.mark.parametrize(
    ("average_leaning", "side"), [(0.3, "satisfied"), (0.7, "dissatisfied"), (0.5, "cannot_tell")]
)
def test_average_distances_agree_with_scikit_learn(help_desk, average_leaning, side):
    rng = np.random.default_rng(0)
    leanings = {1: 0.8, 2: 0.8, 3: average_leaning, 4: 0.2, 5: 0.2}
    ratings = np.repeat(list(leanings), 30)
    texts = [
        " ".join(f"w{rng.integers(5) + 5 * (rng.random() < leanings[r])}" for _ in range(40))
        for r in ratings
    ]
    chats = [{"texts": [text], "rating": int(r)} for text, r in zip(texts, ratings, strict=True)]
    check = analysed(*help_desk(chats)).average

    counts = CountVectorizer().fit_transform(texts)
    for rating, _, distance, low, high in check.distances.rows():
        pairs = cosine_distances(counts[ratings == 3], counts[ratings == rating])
        assert distance == pytest.approx(pairs.mean())
        assert low < distance < high
    assert check.distances["rating"].to_list() == [1, 2, 4, 5]
    assert check.closer_to == side


def test_the_sample_is_bounded_rated_and_steady(help_desk):
    sessions, _ = help_desk([{"rating": 4 if number % 2 else None} for number in range(400)])
    sample = sample_sessions(sessions, 50)
    assert len(sample) == 50
    assert set(sample) <= set(sessions.filter(status="rated")["session_id"])
    assert sample.equals(sample_sessions(sessions.reverse(), 50))
    assert len(set(sample) - set(sample_sessions(sessions.head(396), 50))) <= 2
