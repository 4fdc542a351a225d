from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest
from scipy.sparse import hstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from unheard import InputError
from unheard.backtest import OPPOSING, RULES
from unheard.simulation import exports, simulate

PAPER_SESSIONS = 173_886


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("simulated"), sessions=6_000)


@pytest.fixture(scope="module")
def messages(simulated):
    return pl.read_csv(simulated.messages_path, try_parse_dates=True)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_files_agree_with_each_other_and_with_the_counts(simulated, messages):
    ratings, truth = pl.read_csv(simulated.ratings_path), pl.read_csv(simulated.truth_path)
    assert messages.columns == ["session_id", "timestamp", "speaker", "text"]
    assert messages.height == simulated.messages
    assert messages.null_count().sum_horizontal().item() == 0
    assert messages["session_id"].unique(maintain_order=True).equals(truth["session_id"])
    assert ratings.height == truth["rating"].count() == simulated.sessions
    assert (ratings["rating"] == truth["rating"]).sum() == ratings["rating"].count()
    assert ratings["rating"].count() == simulated.rated
    assert 0.6 < ratings["customer_id"].n_unique() / ratings.height < 0.9


def test_lengths_and_gaps_are_the_papers(simulated, messages):
    scale = PAPER_SESSIONS / simulated.sessions
    assert messages.height * scale == pytest.approx(5.6e6, rel=0.04)
    assert messages["text"].str.count_matches(r"\S+").sum() * scale == pytest.approx(78e6, rel=0.04)
    lengths = messages["session_id"].value_counts()["count"]
    assert (lengths < 4).mean() == pytest.approx(0.04, abs=0.01)
    replies = messages.with_columns(
        gap=pl.col("timestamp").diff().over("session_id").dt.total_seconds()
    ).filter(pl.col("speaker") != pl.col("speaker").shift())
    assert replies["gap"].min() > 0
    for speaker, quartiles in {"agent": [12, 26, 49], "customer": [13, 27, 51]}.items():
        gaps = replies.filter(speaker=speaker)["gap"].drop_nulls()
        assert np.percentile(gaps, [25, 50, 75]) == pytest.approx(quartiles, abs=2)


def test_the_survey_is_the_papers_j_shape(simulated):
    ratings = pl.read_csv(simulated.ratings_path)["rating"]
    assert ratings.count() / len(ratings) == pytest.approx(0.16, abs=0.015)
    shares = np.bincount(ratings.drop_nulls())[1:] / ratings.count()
    assert shares == pytest.approx([0.14, 0.063, 0.116, 0.231, 0.45], abs=0.04)


def test_wording_is_varied_and_contact_details_are_reserved_ones(messages):
    texts = messages.filter(speaker="customer")["text"].str.to_lowercase()
    assert texts.n_unique() / len(texts) > 0.85
    uses = texts.str.extract_all(r"[a-z]+").explode().value_counts()["count"]
    assert (uses == 1).mean() > 0.4
    assert set(texts.str.extract(r"@(\w+\.\w{3})").drop_nulls()) == {"example.com"}
    assert set(texts.str.extract(r"\d{3}-(\d{3}-\d\d)\d\d").drop_nulls()) == {"555-01"}
    assert texts.str.contains("👍").any()
    assert not messages["text"].str.contains(r"[{}|<>]").any()


def test_wording_tells_much_but_not_all(simulated, messages):
    def said_by(speaker):
        return pl.col("text").filter(pl.col("speaker") == speaker).str.join(" ").alias(speaker)

    chats = messages.group_by("session_id", maintain_order=True).agg(
        said_by("customer"), said_by("agent")
    )
    roles = [TfidfVectorizer(min_df=5).fit_transform(chats[role]) for role in ("customer", "agent")]
    features = hstack(roles).tocsr()
    dissatisfied = (pl.read_csv(simulated.truth_path)["rating"] <= 2).to_numpy()
    model = LogisticRegression().fit(features[::2], dissatisfied[::2])
    assert 0.83 < roc_auc_score(dissatisfied[1::2], model.decision_function(features[1::2])) < 0.91


def test_a_seed_repeats_and_another_differs(tmp_path):
    for name, seed in {"first": 1, "again": 1, "other": 2}.items():
        simulate(tmp_path / name, sessions=50, seed=seed)
    assert contents(tmp_path / "first") == contents(tmp_path / "again")
    assert contents(tmp_path / "first") != contents(tmp_path / "other")


def test_a_rule_changes_only_who_answers(tmp_path):
    runs = {
        r.name: simulate(tmp_path / r.name, sessions=600, rule=r.name) for r in (*RULES, OPPOSING)
    }
    assert len({run.messages_path.read_bytes() for run in runs.values()}) == 1
    assert len({run.truth_path.read_bytes() for run in runs.values()}) == 1
    surveyed = {name: pl.read_csv(run.ratings_path)["rating"].mean() for name, run in runs.items()}
    assert surveyed["unhappy"] < surveyed["anyone"] < surveyed["happy"]


def test_batches_join_into_one_later_day(tmp_path, monkeypatch):
    monkeypatch.setattr(exports, "BATCH_SESSIONS", 40)
    progress = []
    day = simulate(
        tmp_path,
        sessions=100,
        days=1,
        start=date(2027, 3, 1),
        first_id=500,
        on_progress=progress.append,
    )
    assert progress == [33, 66, 100]
    starts = pl.read_csv(day.messages_path, try_parse_dates=True).unique(
        "session_id", keep="first", maintain_order=True
    )
    assert starts["session_id"].to_list() == [f"S{number:08}" for number in range(500, 600)]
    assert starts["timestamp"].is_sorted()
    assert starts["timestamp"].min() >= datetime(2027, 3, 1, tzinfo=UTC)
    assert starts["timestamp"].max() < datetime(2027, 3, 2, tzinfo=UTC)


def test_a_session_without_a_customers_message_can_stand_alone(tmp_path, monkeypatch):
    monkeypatch.setattr("unheard.simulation.sessions.TOO_SHORT_SHARE", 1.0)
    lengths = [simulate(tmp_path, sessions=1, seed=seed).messages for seed in range(12)]
    assert min(lengths) == 1


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        ({"rule": "cheerful"}, "anyone, happy"),
        ({"sessions": 0}, "sessions"),
        ({"days": 0}, "days"),
        ({"seed": -1}, "seed"),
        ({"response": 16}, "between 0 and 1"),
        ({"incident_topic": "weather"}, "delivery, billing"),
        ({"bot_from": date(2027, 1, 1)}, "bot_from.*after the 365 days"),
    ],
)
def test_a_mistake_is_named_and_the_earlier_files_stand(tmp_path, mistake, named):
    simulate(tmp_path, sessions=5)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=named):
        simulate(tmp_path, **{"sessions": 10, **mistake})
    assert contents(tmp_path) == before


def test_real_exports_are_never_replaced(tmp_path):
    (tmp_path / "messages.csv").write_text("mine")
    with pytest.raises(InputError, match="did not write it"):
        simulate(tmp_path, sessions=5)
    with pytest.raises(InputError, match="cannot be a folder"):
        simulate(tmp_path / "messages.csv", sessions=5)
    (tmp_path / "truth.csv").write_text("mine too")
    with pytest.raises(InputError, match="did not write it"):
        simulate(tmp_path, sessions=5)
    assert contents(tmp_path) == {"messages.csv": b"mine", "truth.csv": b"mine too"}
