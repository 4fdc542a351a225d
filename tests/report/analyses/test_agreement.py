import numpy as np
import polars as pl
import pytest
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats import inter_rater

from unheard import InputError
from unheard.report.analyses.agreement import fleiss_kappa, reader_agreement


@pytest.fixture
def study(help_desk):
    """Three readers and a model on 100 unrated chats, beside raters of whom 25% are unhappy."""
    rng = np.random.default_rng(0)
    truth = rng.random(100) < 0.4
    votes = truth[:, None] ^ (rng.random((100, 3)) < 0.2)
    scores = np.clip(0.2 + 0.1 * truth + rng.normal(0, 0.12, 100), 0, 1)
    sessions, _ = help_desk([{"score": s} for s in scores] + [{"rating": r} for r in (1, 3, 4, 5)])
    labels = pl.DataFrame(
        {
            "session_id": np.repeat(sessions["session_id"].to_list()[:100], 3),
            "reader": ["a", "b", "c"] * 100,
            "dissatisfied": votes.ravel(),
        }
    )
    return labels, sessions, votes, scores


def test_kappas_agree_with_statsmodels_and_scikit_learn(study):
    labels, sessions, votes, scores = study
    agreement = reader_agreement(labels, sessions)
    fleiss = inter_rater.fleiss_kappa(inter_rater.aggregate_raters(votes.astype(int))[0])
    assert agreement.readers == 3
    assert agreement.between_readers.value == pytest.approx(fleiss)

    majority, model = votes.sum(axis=1) >= 2, scores > 0.25
    table = np.bincount(2 * majority + model).reshape(2, 2)
    assert agreement.with_model.value == pytest.approx(cohen_kappa_score(majority, model))
    assert agreement.with_model.p_value == pytest.approx(
        inter_rater.cohens_kappa(table).pvalue_two_sided
    )
    assert agreement == reader_agreement(pl.concat([labels, labels]).reverse(), sessions.reverse())


def test_uneven_readers_who_guess_are_significant_one_time_in_twenty():
    rng = np.random.default_rng(0)
    readers = rng.integers(2, 6, 200)
    kappas = [fleiss_kappa(rng.binomial(readers, 0.3), readers) for _ in range(2_000)]
    assert np.mean([kappa.value for kappa in kappas]) == pytest.approx(0, abs=0.005)
    assert np.mean([kappa.p_value < 0.05 for kappa in kappas]) == pytest.approx(0.05, abs=0.015)


def test_ties_are_left_out_of_the_comparison_with_the_model(study):
    labels, sessions, votes, _ = study
    agreement = reader_agreement(labels.filter(pl.col("reader") != "c"), sessions)
    assert agreement.between_readers.sessions == 100
    assert agreement.with_model.sessions == (votes[:, 0] == votes[:, 1]).sum()


def test_each_kappa_is_skipped_for_its_own_reason(study):
    labels, sessions, _, _ = study
    alone = reader_agreement(labels.filter(reader="a"), sessions)
    assert "two or more readers" in alone.between_readers.reason
    assert alone.with_model.sessions == 100
    unscored = reader_agreement(labels, sessions.with_columns(score=None))
    assert "No model" in unscored.with_model.reason
    unanimous = reader_agreement(labels.with_columns(dissatisfied=True), sessions)
    assert "the same" in unanimous.between_readers.reason
    assert "same label" in unanimous.with_model.reason


def test_bad_labels_are_named(study):
    labels, sessions, _, _ = study
    with pytest.raises(InputError, match="`reader`"):
        reader_agreement(labels.drop("reader"), sessions)
    with pytest.raises(InputError, match="s0000 both ways"):
        reader_agreement(labels.vstack(labels[0].with_columns(~pl.col("dissatisfied"))), sessions)
