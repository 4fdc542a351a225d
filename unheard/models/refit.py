"""Quick retraining on any subset of the ratings, for backtests."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import expit

from unheard.features.transcripts import Transcripts
from unheard.models.base import FitData, Floats, Labels
from unheard.models.crossfit import FOLDS, folds_of
from unheard.models.role_linear import Bags, RoleLinear, RoleLinearOptions


class LinearRefit:
    """Cross-fits the role-aware linear model on the known ratings, and scores every session.

    `sessions` has a row for each transcript, in the same order.
    """

    def __init__(self, transcripts: Transcripts, sessions: pl.DataFrame) -> None:
        self._bags = RoleLinear.encode(transcripts)
        self._labels = Labels.of(sessions)
        self._folds = folds_of(sessions)
        self._by_fold = [self._bags[np.flatnonzero(self._folds == k)] for k in range(FOLDS)]

    def __call__(self, known: NDArray[np.bool_]) -> Floats:
        """Each session's probability, from the member that never saw its fold."""
        logits = np.empty(len(known))
        for fold, member in enumerate(self.members(known)):
            logits[self._folds == fold] = member.logits(self._by_fold[fold])
        return np.asarray(expit(logits))

    def members(self, known: NDArray[np.bool_]) -> list[RoleLinear]:
        members = [RoleLinear(RoleLinearOptions()) for _ in range(FOLDS)]
        for fold, member in enumerate(members):
            rows = np.flatnonzero(known & (self._folds != fold))
            member.fit(FitData[Bags](self._bags[rows], self._labels[rows], seed=fold))
        return members
