import numpy as np
import pytest

from unheard import InputError
from unheard.followup.committee import mean_kl, vote_entropy


def test_both_measures_agree_with_scikit_activeml():
    from skactiveml import pool

    votes = np.random.default_rng(0).beta(0.5, 0.5, (200, 5))
    votes[0], votes[1] = [0, 1, 0, 1, 1], 0.3

    by_member = np.stack([1 - votes.T, votes.T], axis=2)
    assert mean_kl(votes) == pytest.approx(
        pool.average_kl_divergence(by_member), abs=1e-5
    )  # it clips
    assert vote_entropy(votes) == pytest.approx(pool.vote_entropy((votes > 0.5) * 1, [0, 1]))


def test_shared_doubt_is_no_disagreement():
    assert mean_kl([[0.5] * 3, [0.1] * 3, [1.0] * 3]).tolist() == [0, 0, 0]


@pytest.mark.parametrize("votes", [[0.1, 0.2], [[0.1, 2.0]], [[np.nan, 0.5]], np.empty((3, 0))])
def test_votes_must_be_a_table_of_probabilities(votes):
    with pytest.raises(InputError, match="probabilities"):
        mean_kl(votes)
