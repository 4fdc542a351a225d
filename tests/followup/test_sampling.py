import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unheard.followup.priorities import EVEN_SHARE, priorities
from unheard.followup.sampling import draw


@given(
    st.lists(st.tuples(st.floats(0.3, 50), st.integers(0, 12)), min_size=1, max_size=40),
    st.integers(1, 15),
)
def test_a_draw_spends_the_budget_on_distinct_customers(sessions, budget):
    weights, owners = map(np.array, zip(*sessions, strict=True))
    customers = np.unique(owners, return_inverse=True)[1]

    chance, invited = draw(weights, customers, budget, np.random.default_rng(0))

    size = min(budget, len(set(owners)))
    assert invited.sum() == len(set(customers[invited])) == size
    assert chance.sum() == pytest.approx(size)
    assert ((chance > 0) & (chance <= 1)).all()


def test_the_stated_chances_are_the_real_ones():
    weights = np.array([9, 3, 1, 1, 2, 0.3, 1, 0.5, 0.5])
    customers = np.array([0, 0, 0, 1, 2, 3, 4, 4, 5])
    rng = np.random.default_rng(0)

    chances, invited = zip(*(draw(weights, customers, 3, rng) for _ in range(6000)), strict=True)

    assert chances[0][:3].sum() == pytest.approx(1)
    assert np.mean(invited, axis=0) == pytest.approx(chances[0], abs=0.02)


def test_doubt_and_disagreement_raise_a_chance_above_an_even_floor():
    sure, doubtful, disputed = priorities(np.array([0, 0.5, 0.5]), np.array([0, 0, 0.1]))

    assert sure == pytest.approx(EVEN_SHARE)
    assert sure < doubtful < disputed
