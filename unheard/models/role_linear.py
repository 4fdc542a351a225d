"""Logistic regression that knows who said what, and how the chat ended."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import Field
from scipy import sparse
from scipy.special import logit
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from unheard.features.ngrams import BUCKETS, count_ngrams, ngram_buckets
from unheard.features.tokens import tokenise
from unheard.features.transcripts import Indices, Transcripts, offsets_of
from unheard.models.base import FitData, Floats, Model, Options

# Four bags a session: all that the agent and the customer said, then each one's last messages.
_BAG_WEIGHTS = np.array([1.0, 1.0, 0.7, 0.7], np.float32)
_BAGS = len(_BAG_WEIGHTS)
_LAST_MESSAGES = 2
# Of the numbers, the counts of messages and tokens. A gap depends on what came before it.
_CUSTOMERS_BAGS, _CUSTOMERS_NUMBERS = np.array([False, True, False, True]), slice(1, 4, 2)
# A standardised number counts about as much as one n-gram of a short bag.
_NUMBER_SCALE = 0.12


@dataclass(frozen=True)
class Bags:
    """Which n-grams each bag holds, scaled to unit length, beside lengths and gaps."""

    ngrams: sparse.csr_array
    numbers: Floats

    def __getitem__(self, rows: Indices) -> Self:
        return type(self)(self.ngrams[rows], self.numbers[rows])


class RoleLinearOptions(Options):
    l2: float = Field(2.0, gt=0, description="Penalty on the squared weights")
    graded: float = Field(0.0, ge=0, le=1, description="Weight of the 1-5 rating in the target")


class RoleLinear(Model[Bags]):
    options_type = RoleLinearOptions

    @staticmethod
    def encode(transcripts: Transcripts) -> Bags:
        speaker = 2 * transcripts.session_of_message + transcripts.from_customer
        return Bags(_ngrams(transcripts, speaker), _numbers(transcripts, speaker))

    def fit(self, data: FitData[Bags]) -> None:
        from sklearn.linear_model import LogisticRegression  # slow, and scoring needs none

        bags, target = data.sessions, data.labels.target(self.options.graded)
        columns, ngrams = _shared_columns(bags.ngrams)
        contrast = _contrast(ngrams, target)
        lexicon = _lexicon()[columns]
        numbers = np.hstack([(ngrams @ lexicon).toarray(), bags.numbers])
        known = np.ma.masked_invalid(numbers)
        centre, spread = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
        scale = np.divide(_NUMBER_SCALE, spread, np.zeros_like(spread), where=spread > 1e-6)
        ngrams.data *= contrast[ngrams.indices]
        standard = sparse.csr_array(np.nan_to_num((numbers - centre) * scale), dtype=np.float32)
        design = sparse.hstack([ngrams, standard], format="csr")

        # A graded target is two rows: one of each class, weighted by its share.
        shares = np.concatenate([1 - target, target]) * np.tile(data.labels.repeats, 2)
        classes, rows = np.divmod(np.flatnonzero(shares), len(target))
        regression = LogisticRegression(
            C=1 / self.options.l2, solver="liblinear", dual=True, tol=0.1, random_state=data.seed
        ).fit(design[rows], classes, shares[shares > 0])

        # Tone is linear in the n-grams, so it folds into their weights and costs no scoring time.
        word_weights, number_weights = np.split(regression.coef_[0], [len(columns)])
        tone_weights, number_weights = np.split(number_weights * scale, [lexicon.shape[1]])
        tone_centre, number_centre = np.split(centre, [lexicon.shape[1]])
        self.state = {
            "columns": columns.astype(np.int32),
            "ngram_weights": (word_weights * contrast + lexicon @ tone_weights).astype(np.float32),
            "number_weights": number_weights,
            "number_centre": number_centre,
            "intercept": regression.intercept_ - tone_centre @ tone_weights,
        }

    def logits(self, sessions: Bags) -> Floats:
        return self._weighed(sessions, np.ones(_BAGS, np.bool_), slice(None))

    def own_words_logits(self, sessions: Bags) -> Floats:
        return self._weighed(sessions, _CUSTOMERS_BAGS, _CUSTOMERS_NUMBERS)

    def _weighed(self, sessions: Bags, bags: NDArray[np.bool_], numbers: slice) -> Floats:
        columns, weights = self.state["columns"], np.zeros(_BAGS * BUCKETS, np.float32)
        weights[columns] = self.state["ngram_weights"] * bags[columns // BUCKETS]
        centred = np.nan_to_num(sessions.numbers - self.state["number_centre"])
        from_numbers = (centred * self.state["number_weights"])[:, numbers].sum(axis=1)
        return np.asarray(sessions.ngrams @ weights + from_numbers + self.state["intercept"])


def _ngrams(transcripts: Transcripts, speaker: Indices) -> sparse.csr_array:
    order = np.argsort(speaker, kind="stable")
    ends = offsets_of(np.bincount(speaker, minlength=2 * len(transcripts)))[1:]
    last = order[ends[speaker[order]] - np.arange(len(order)) <= _LAST_MESSAGES]
    messages = np.concatenate([order, last])
    bag = _BAGS * transcripts.session_of_message[messages] + transcripts.from_customer[messages]
    bag[len(order) :] += 2
    counts = count_ngrams(
        transcripts.tokens,
        transcripts.token_offsets,
        messages[np.argsort(bag, kind="stable")],
        offsets_of(np.bincount(bag, minlength=_BAGS * len(transcripts))),
    )
    sizes = np.diff(counts.indptr)
    kind = np.arange(len(sizes), dtype=np.int32) % _BAGS
    values = _BAG_WEIGHTS[kind] / np.sqrt(np.maximum(sizes, 1), dtype=np.float32)
    counts.indices += np.repeat(kind * BUCKETS, sizes)
    return sparse.csr_array(
        (np.repeat(values, sizes), counts.indices, counts.indptr[::_BAGS].copy()),
        shape=(len(transcripts), _BAGS * BUCKETS),
    )


def _numbers(transcripts: Transcripts, speaker: Indices) -> Floats:
    """Each role's messages, tokens and typical gap (NaN without times), and who spoke last."""

    def by_role(values: Floats | Indices | None) -> Floats:
        return np.bincount(speaker, values, 2 * len(transcripts)).reshape(-1, 2).astype(np.float64)

    gap = np.log1p(transcripts.column("gap"))
    replies = by_role(np.isfinite(gap).astype(np.int64))
    return np.column_stack(
        [
            np.log1p(by_role(None)),
            np.log1p(by_role(np.diff(transcripts.token_offsets))),
            by_role(np.nan_to_num(gap)) / np.where(replies > 0, replies, np.nan),
            transcripts.from_customer[transcripts.session_offsets[1:] - 1],
        ]
    )


def _shared_columns(ngrams: sparse.csr_array) -> tuple[Indices, sparse.csr_array]:
    """Only the n-grams of two sessions or more: the rest teach nothing."""
    columns = np.flatnonzero(np.bincount(ngrams.indices) > 1)
    return columns, ngrams[:, columns]


def _contrast(ngrams: sparse.csr_array, target: Floats) -> Floats:
    """Lightens the penalty on n-grams that lean to one class (after Wang and Manning 2012)."""
    present = sparse.csr_array(
        (np.ones_like(ngrams.data), ngrams.indices, ngrams.indptr), ngrams.shape
    )
    prior, strength = target.mean(), 5
    leaning = (target @ present + strength * prior) / (present.sum(axis=0) + strength)
    return np.asarray(np.sqrt(0.6 + 2 * np.abs(logit(leaning) - logit(prior))))


@cache
def _lexicon() -> sparse.csr_array:
    """Two columns a bag: how warm and how cold each word is in VADER's word list."""
    tone = {word: v for word, v in SentimentIntensityAnalyzer().lexicon.items() if word.isalpha()}
    tokens, offsets = tokenise(pl.Series(list(tone)))
    stems = pl.DataFrame(
        {"row": ngram_buckets(tokens, offsets)[offsets[:-1], 0], "tone": list(tone.values())}
    )
    rows, values = stems.group_by("row", maintain_order=True).mean()
    one_bag = sparse.csr_array(
        (values.abs().to_numpy(), (rows.to_numpy(), (values < 0).cast(pl.Int32).to_numpy())),
        shape=(BUCKETS, 2),
    )
    return sparse.block_diag([one_bag] * _BAGS, format="csr")
