import polars as pl
import pytest

from unheard.flows.run import run
from unheard.simulation import simulate
from unheard.tracking.registry import Registry


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("small"), sessions=800, days=30)


def test_few_ratings_give_scores_and_changes_and_a_better_model_later(empty, small):
    empty.configure(train={"search": "default"})
    summary = run([small.messages_path], [small.ratings_path])
    assert (summary["reason"]["cause"], summary["non_raters"]["estimate"]) == (
        "too_few_ratings",
        None,
    )
    assert pl.read_csv(empty.latest / "review.csv").height > 20
    assert "scores" in pl.read_csv(empty.latest / "changes.csv")["rests_on"]
    tried = Registry(empty.workspace).champion().committee.provenance.leaderboard
    assert {row["model"] for row in tried} == {"RoleLinear", "Ngram"}

    assert run([small.messages_path], [small.ratings_path])["model"]["version"] == 1
    more = simulate(small.messages_path.parent / "more", sessions=600, days=30, first_id=800)
    empty.configure()
    assert run([more.messages_path], [more.ratings_path])["model"]["version"] == 2


def test_a_model_that_cannot_beat_chance_scores_nothing(empty, small, tmp_path):
    shuffled = pl.read_csv(small.ratings_path).with_columns(pl.col("rating").shuffle(0))
    shuffled.write_csv(ratings := tmp_path / "shuffled.csv")
    assert run([small.messages_path], [ratings])["model"]["version"] is None
    assert len(Registry(empty.workspace).versions()) == 1
    assert empty.sessions["p_dissatisfied"].count() == 0
