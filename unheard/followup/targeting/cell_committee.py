"""A committee that knows a visitor only by their feature cell."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

_MEMBERS = 6  # of each model family
_HUNCH = 8  # made-up labels for each level of an attribute, at least
_LEAF = 20  # labels


def cell_votes(
    grid: NDArray[np.int64], counts: NDArray[np.int64], rng: np.random.Generator
) -> NDArray[np.float64]:
    """Each member's chance of dissatisfaction in each cell. `counts` has a row for each class.

    Linear members add the attributes up, and forests let them interact. All learn from counts of
    cells, so their cost does not grow with the number of sessions.
    """
    # Slow to import, and only a night with invitations needs it.
    from sklearn.ensemble import ExtraTreesClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import OneHotEncoder

    features = OneHotEncoder(sparse_output=False).fit_transform(grid)
    rows, labels = np.tile(features, (2, 1)), np.repeat([0, 1], len(grid))

    def weights() -> NDArray[np.float64]:
        # Resampling alone leaves members agreed where nobody has rated. So each also starts from
        # a random hunch of its own, which real labels soon outweigh.
        effects = features @ rng.normal(size=features.shape[1])
        hunch = expit(logit(counts[1].sum() / counts.sum()) + effects)
        made_up = np.stack([1 - hunch, hunch]) * _HUNCH * (grid.max() + 1) / len(grid)
        return np.asarray(rng.gamma(counts) + made_up).ravel()

    leaf = min(_LEAF / counts.sum(), 0.25)
    votes = []
    for member in range(_MEMBERS):
        forest = ExtraTreesClassifier(10, min_weight_fraction_leaf=leaf, random_state=member)
        for model in (LogisticRegression(max_iter=500, tol=1e-6), forest):
            votes.append(model.fit(rows, labels, weights()).predict_proba(features)[:, 1])
    return np.column_stack(votes)
