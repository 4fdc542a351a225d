"""The paper's Valence baseline: a random forest on each role's sentiment in each quarter."""

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.special import logit

from unheard.features.transcripts import Transcripts, offsets_of
from unheard.features.valence import valence_quarters
from unheard.models.base import FitData, Floats, Model, Options

Quarters = NDArray[np.float32]


class ValenceOptions(Options):
    trees: int = Field(100, gt=0, description="Trees in the forest")
    leaf: int = Field(5, gt=0, description="Fewest sessions in a leaf")


class Valence(Model[Quarters]):
    """The trees are kept as arrays, since a pickled forest opens in one scikit-learn only."""

    options_type = ValenceOptions
    reads_valence = True

    @staticmethod
    def encode(transcripts: Transcripts) -> Quarters:
        return valence_quarters(transcripts.messages)

    def fit(self, data: FitData[Quarters]) -> None:
        from sklearn.ensemble import RandomForestClassifier  # slow, and scoring needs none

        forest = RandomForestClassifier(
            self.options.trees, min_samples_leaf=self.options.leaf, random_state=data.seed
        ).fit(data.sessions, data.labels.dissatisfied, data.labels.repeats)
        trees = [estimator.tree_ for estimator in forest.estimators_]
        self.state = {
            "roots": offsets_of(np.array([tree.node_count for tree in trees]))[:-1],
            "children": np.vstack([np.c_[t.children_left, t.children_right] for t in trees]),
            "feature": np.concatenate([tree.feature for tree in trees]),
            "threshold": np.concatenate([tree.threshold for tree in trees]),
            "share": np.concatenate([tree.value[:, 0, 1] for tree in trees]),
        }

    def logits(self, sessions: Quarters) -> Floats:
        roots, feature = self.state["roots"], self.state["feature"]
        node = np.tile(roots, (len(sessions), 1))
        while (branching := feature[node] >= 0).any():
            right = np.take_along_axis(sessions, feature[node], 1) > self.state["threshold"][node]
            node = np.where(
                branching, roots + self.state["children"][node, right.astype(int)], node
            )
        return np.asarray(logit(self.state["share"][node].mean(axis=1).clip(0.001, 0.999)))
