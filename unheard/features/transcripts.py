"""Tokenised sessions: the one input that every model reads."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from unheard.features.tokens import is_word, tokenise
from unheard.features.valence import valence
from unheard.turns import FROM_CUSTOMER, GAP, OPENS_SESSION, OPENS_TURN

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Transcripts:
    """Sessions as tokens. Nothing in here is fitted.

    `messages` has a row a message: `session_id`, `sent_at`, `from_customer`, `opens_session`,
    `opens_turn`, `gap` (seconds before a reply, else null), `tokens` and, on request, `valence`.
    Bots count as agents.
    """

    messages: pl.DataFrame

    @classmethod
    def from_messages(cls, messages: pl.DataFrame, *, with_valence: bool = False) -> Self:
        """`messages` keeps each session's rows together and in order."""
        tokens, offsets = tokenise(messages["text"])
        table = messages.select(
            "session_id",
            "sent_at",
            from_customer=FROM_CUSTOMER,
            opens_session=OPENS_SESSION,
            opens_turn=OPENS_TURN,
            gap=GAP,
        ).with_columns(tokens=_token_lists(tokens, offsets))
        if with_valence:
            table = table.with_columns(valence=valence(messages["text"]))
        return cls(table)

    def __len__(self) -> int:
        return len(self.session_offsets) - 1

    def __getitem__(self, sessions: Indices) -> Self:
        """The sessions at these positions, in this order."""
        return type(self)(self.messages[positions(self.session_offsets, sessions)])

    def words_only(self) -> Self:
        """Without emoji and punctuation, as the paper's models read a chat."""
        keep = is_word(self.tokens)
        kept = _token_lists(self.tokens[keep], offsets_of(keep)[self.token_offsets])
        return type(self)(self.messages.with_columns(tokens=kept))

    def customers_only(self) -> Self:
        """The sessions `with_customer_messages`, as if nobody else had written or taken time."""
        own = self.messages.filter("from_customer")
        return type(self)(
            own.with_columns(opens_session=OPENS_SESSION, gap=pl.lit(None, pl.Float64))
        )

    @cached_property
    def with_customer_messages(self) -> Indices:
        return np.flatnonzero(np.bincount(self.session_of_message, self.from_customer))

    def column(self, name: str) -> NDArray[np.float64]:
        return self.messages[name].to_numpy()

    @cached_property
    def session_ids(self) -> pl.Series:
        return self.messages["session_id"].gather(self.session_offsets[:-1])

    @cached_property
    def session_offsets(self) -> Indices:
        """Session i is messages [offsets[i], offsets[i + 1])."""
        return np.append(np.flatnonzero(self.column("opens_session")), self.messages.height)

    @cached_property
    def session_of_message(self) -> Indices:
        return np.repeat(np.arange(len(self)), np.diff(self.session_offsets))

    @cached_property
    def from_customer(self) -> NDArray[np.bool_]:
        return self.messages["from_customer"].to_numpy()

    @cached_property
    def tokens(self) -> NDArray[np.uint32]:
        """The tokens of all messages, end to end."""
        return np.asarray(self.messages["tokens"].rechunk().to_arrow().flatten())

    @cached_property
    def token_offsets(self) -> Indices:
        """Message i is tokens [offsets[i], offsets[i + 1])."""
        return offsets_of(self.messages["tokens"].list.len().to_numpy())


def _token_lists(tokens: NDArray[np.uint32], offsets: Indices) -> pl.Series:
    return pl.Series(pa.LargeListArray.from_arrays(offsets, tokens))


def offsets_of(lengths: NDArray[np.integer | np.bool_]) -> Indices:
    """Where each of several runs laid end to end begins, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def positions(offsets: Indices, runs: Indices, longest: int | None = None) -> Indices:
    """The positions that the chosen runs cover, end to end, each cut to `longest`."""
    lengths = np.clip(offsets[runs + 1] - offsets[runs], None, longest)
    packed = offsets_of(lengths)
    return np.arange(packed[-1]) + np.repeat(offsets[runs] - packed[:-1], lengths)
