"""Messages as runs of surface words, and the phrases that many sessions share."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from unheard.features.tokens import encode_words, words

Codes = NDArray[np.int64]

LONGEST_PHRASE = 6
# No phrase runs across the end of a clause, a masked detail, an address or a long number.
_BREAK = r"[.,;:!?()。、！？，]|^[-–—]+$|[<\[]\w+[>\]]"  # noqa: RUF001
_PERSONAL = r"@|://|^www\.|\d{5}|^(\W*\d){3}"
_STOP = "!"


@dataclass(frozen=True)
class Wording:
    """The words of some messages end to end. A code of -1 stands between clauses."""

    vocabulary: pl.Series
    codes: Codes
    message: Codes  # of each word

    @classmethod
    def of(cls, text: pl.Series) -> "Wording":
        vocabulary = pl.Series(dtype=pl.String)

        def clauses(piece: pl.Expr) -> pl.Expr:
            public = pl.when(piece.str.contains(_PERSONAL)).then(pl.lit(_STOP)).otherwise(piece)
            return words(public.str.replace_all(_BREAK, _STOP))

        def number(found: pl.Series) -> Codes:
            distinct = found.to_arrow().dictionary_encode()
            vocabulary.append(pl.Series(distinct.dictionary, dtype=pl.String))
            return np.where(
                (found == _STOP).to_numpy(), -1, distinct.indices.to_numpy().astype(np.int64)
            )

        codes, offsets = encode_words(text.fill_null("") + f" {_STOP}", clauses, number)
        return cls(vocabulary, codes, np.repeat(np.arange(len(text)), np.diff(offsets)))

    def messages_with(self, phrase: list[str]) -> Codes:
        """The messages that use the phrase."""
        starts = np.arange(len(self.codes))
        for place, word in enumerate(phrase):
            code = self.vocabulary.index_of(word)
            starts = starts[:0] if code is None else starts[self.codes[starts + place] == code]
        return np.unique(self.message[starts])


@dataclass(frozen=True)
class Phrases:
    """A row a phrase, shortest first."""

    words: list[tuple[str, ...]]
    uses: sparse.csr_array  # a 1 for each message that has the phrase


def common_phrases(wording: Wording, messages: int, min_uses: int) -> Phrases:
    """Every phrase used this often. Only a common phrase is tried with one more word."""
    vocabulary = np.array(wording.vocabulary.to_list(), object)
    starts = np.flatnonzero(wording.codes >= 0)
    stems = np.zeros(len(starts), np.int64)
    found: list[tuple[str, ...]] = []
    uses = []
    for length in range(1, LONGEST_PHRASE + 1):
        last_word = wording.codes[starts + length - 1]
        goes_on = last_word >= 0
        starts, keys = starts[goes_on], (stems * len(vocabulary) + last_word)[goes_on]
        phrase = pa.array(keys).dictionary_encode().indices.to_numpy()
        common = np.bincount(phrase) >= min_uses
        kept = common[phrase]
        starts, stems = starts[kept], (common.cumsum() - 1)[phrase[kept]]
        example = np.zeros(common.sum(), np.int64)
        example[stems] = starts
        found += map(tuple, vocabulary[wording.codes[example[:, None] + np.arange(length)]])
        cells = np.ones(len(stems), bool), (stems, wording.message[starts])
        uses.append(sparse.csr_array(cells, shape=(len(example), messages)))
    return Phrases(found, sparse.vstack(uses, "csr", dtype=np.float32))


def as_written(phrase: list[str], texts: pl.Series) -> str:
    """The commonest spelling of the phrase in these texts, with their capitals and spacing."""
    spelt = r"[ -]?".join(re.sub("'", "['\u2019]", pl.escape_regex(word)) for word in phrase)
    spellings = texts.str.extract(f"(?i)({spelt})").drop_nulls()
    return str(spellings.mode().max()) if len(spellings) else " ".join(phrase)
