"""Batches of sessions of about the same length, so that little work goes into padding."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from lightning.pytorch import LightningDataModule
from torch import Tensor

from unheard.features.transcripts import Indices
from unheard.models.base import Labels

Inputs = dict[str, Tensor]
Batch = tuple[Inputs, Tensor]

_SCORING_BATCH = 256
# Sorting within pools of this many batches keeps batches even in length, yet new each epoch.
_POOL = 16
# A batch is padded to its longest session, so longer ones than this go in smaller batches.
_STEPS_A_SESSION = 512


@dataclass(frozen=True)
class Sequences:
    """Sessions as a network reads them: their numbers of steps, and the tensors for any few."""

    lengths: Indices
    inputs: Callable[[Indices], Inputs]

    def by_length(self, rows: Indices, size: int = _SCORING_BATCH) -> list[Indices]:
        """Batches of at most `size` sessions, within a budget of padded steps."""
        ordered = rows[np.argsort(self.lengths[rows], kind="stable")]
        batches = []
        while len(ordered):
            lengths = self.lengths[ordered[:size]]
            padded = lengths * np.arange(1, len(lengths) + 1)
            fitting = int((padded <= size * _STEPS_A_SESSION).sum())
            batch, ordered = np.split(ordered, [max(fitting, 1)])
            batches.append(batch)
        return batches


class Batches:
    """One epoch for each iteration. With `rng`, in a new order each time."""

    def __init__(
        self,
        sequences: Sequences,
        labels: Labels,
        graded: float,
        size: int = _SCORING_BATCH,
        rng: np.random.Generator | None = None,
    ) -> None:
        self._sequences, self._size, self._rng = sequences, size, rng
        self._rows = np.repeat(np.arange(len(labels.repeats)), labels.repeats)
        self._target = torch.tensor(labels.target(graded), dtype=torch.float32)

    def __iter__(self) -> Iterator[Batch]:
        for rows in self._epoch():
            yield self._sequences.inputs(rows), self._target[rows]

    def _epoch(self) -> list[Indices]:
        if self._rng is None:
            return self._sequences.by_length(self._rows, self._size)
        rows, pool = self._rng.permutation(self._rows), _POOL * self._size
        batches = [
            batch
            for start in range(0, len(rows), pool)
            for batch in self._sequences.by_length(rows[start : start + pool], self._size)
        ]
        return [batches[index] for index in self._rng.permutation(len(batches))]


class SessionData(LightningDataModule):
    def __init__(self, train: Batches, validation: Batches) -> None:
        super().__init__()
        self._train, self._validation = train, validation

    def train_dataloader(self) -> Batches:
        return self._train

    def val_dataloader(self) -> Batches:
        return self._validation
