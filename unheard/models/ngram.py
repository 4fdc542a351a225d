"""The paper's Ngram baseline: L1 logistic regression on the commonest unigrams and bigrams."""

import numpy as np
from pydantic import Field
from scipy import sparse

from unheard.features.ngrams import count_ngrams
from unheard.features.transcripts import Transcripts
from unheard.models.base import FitData, Floats, Model, Options


class NgramOptions(Options):
    ngrams: int = Field(1000, gt=0, description="How many of the commonest n-grams to use")
    l1: float = Field(10.0, gt=0, description="Penalty on the weights' absolute values")


class Ngram(Model[sparse.csr_array]):
    options_type = NgramOptions

    @staticmethod
    def encode(transcripts: Transcripts) -> sparse.csr_array:
        words = transcripts.words_only()
        messages = np.arange(words.messages.height)
        return count_ngrams(words.tokens, words.token_offsets, messages, words.session_offsets)

    def fit(self, data: FitData[sparse.csr_array]) -> None:
        from sklearn.linear_model import LogisticRegression  # slow, and scoring needs none

        columns = np.argsort(-data.sessions.sum(axis=0), kind="stable")[: self.options.ngrams]
        regression = LogisticRegression(
            C=1 / self.options.l1,
            l1_ratio=1,
            solver="liblinear",
            tol=0.01,
            random_state=data.seed,
        ).fit(data.sessions[:, columns], data.labels.dissatisfied, data.labels.repeats)
        self.state = {
            "columns": columns,
            "weights": regression.coef_[0],
            "intercept": regression.intercept_,
        }

    def logits(self, sessions: sparse.csr_array) -> Floats:
        counts = sessions[:, self.state["columns"]]
        return np.asarray(counts @ self.state["weights"] + self.state["intercept"])
