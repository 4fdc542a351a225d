"""What customers wrote, as terms: stems, and pairs of characters in scripts without spaces."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
import Stemmer
from numpy.typing import NDArray
from scipy import sparse

from unheard.features.tokens import UNSPACED
from unheard.features.wording import Codes, Wording
from unheard.profiles.lexicon import NO_SUBJECT, listed
from unheard.turns import FROM_CUSTOMER, OPENS_SESSION

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

_LONGEST_MESSAGE = 2_000  # characters
# Customers come to the point early: after this many terms, a term counts half.
_HALF_WEIGHT_AT = 16
_MOST_TERMS = 100


@dataclass(frozen=True)
class Terms:
    """The customers' messages of some chats, and their words end to end."""

    session_ids: pl.Series  # of every chat, also one in which the customer wrote nothing
    text: pl.Series
    chat_of_message: Codes
    wording: Wording
    vocabulary: pl.Series
    term: Codes  # for each word of `wording`; -1 for one that can be no part of a subject

    @classmethod
    def of(cls, messages: pl.DataFrame) -> Self:
        """`messages` keeps each session's rows together and in order."""
        said = messages.select(
            "speaker",
            pl.col("text").str.head(_LONGEST_MESSAGE),
            chat=OPENS_SESSION.cum_sum().cast(pl.Int64) - 1,
        ).filter(FROM_CUSTOMER)
        wording = Wording.of(said["text"])
        ids = messages.filter(OPENS_SESSION)["session_id"]
        return cls(ids, said["text"], said["chat"].to_numpy(), wording, *_terms(wording))

    def __len__(self) -> int:
        return len(self.session_ids)

    def is_listed(self, *kinds: str, language: str | None = None) -> Flags:
        """For each word, whether it is in one of these lists of the lexicon."""
        return _is_listed(self.wording, listed(*kinds, language=language))

    @cached_property
    def is_word(self) -> Flags:
        """False for emoji, punctuation and the breaks between clauses."""
        return per_word(self.wording.vocabulary.str.contains(r"^\w"), self.wording)

    @cached_property
    def chat_of_word(self) -> Codes:
        return self.chat_of_message[self.wording.message]

    @cached_property
    def emphasis(self) -> sparse.csr_array:
        """Chats by terms, in rows of unit length. A term weighs more the earlier it first comes."""
        kept = np.flatnonzero(self.term >= 0)
        chat, term = self.chat_of_word[kept], self.term[kept]
        place = places_within(chat)
        _, first = np.unique(chat * len(self.vocabulary) + term, return_index=True)
        first = first[place[first] < _MOST_TERMS]
        cells = 1 / (1 + place[first] / _HALF_WEIGHT_AT), (chat[first], term[first])
        return unit_rows(sparse.csr_array(cells, shape=(len(self), len(self.vocabulary))))


def places_within(group: Codes) -> Codes:
    """Each element's place in its group, for groups that are numbered in order."""
    sizes = np.bincount(group)
    return np.asarray(np.arange(len(group)) - np.repeat(sizes.cumsum() - sizes, sizes))


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    return sparse.diags_array(1 / np.maximum(lengths, 1e-12)) @ matrix


def per_word(values: pl.Series, wording: Wording) -> Flags:
    """Spreads a flag for each entry of the vocabulary over the words. False between clauses."""
    return np.append(values.to_numpy(), False)[wording.codes]


def stems_of(words: pl.Series) -> pl.Series:
    return pl.Series(Stemmer.Stemmer("english", 0).stemWords(words.to_list()), dtype=pl.String)


def _terms(wording: Wording) -> tuple[pl.Series, Codes]:
    words, codes = wording.vocabulary, wording.codes
    stems = stems_of(words)
    # In any language with an alphabet, a word of one letter is a function word.
    is_spelt = words.str.contains(r"^(\p{L}.|\p{Lo})")
    usable = per_word(is_spelt, wording) & ~_is_listed(wording, listed(*NO_SUBJECT))
    term = np.where(usable, codes, -1)

    if (is_character := words.str.contains(f"^[{UNSPACED}]")).any():
        character = per_word(is_character, wording) & usable
        starts = np.flatnonzero(character[:-1] & character[1:])
        pairs, pair = np.unique(codes[starts] * len(words) + codes[starts + 1], return_inverse=True)
        term[character] = -1
        term[starts] = len(stems) + pair
        stems.append(words.gather(pairs // len(words)) + words.gather(pairs % len(words)))

    numbers = stems.rank("dense").cast(pl.Int64).to_numpy() - 1
    return stems.unique().sort(), np.append(numbers, -1)[term]


def _is_listed(wording: Wording, words: list[str]) -> Flags:
    found = per_word(wording.vocabulary.is_in(words), wording)
    if wording.vocabulary.str.contains(f"^[{UNSPACED}]").any():
        code = {word: number for number, word in enumerate(wording.vocabulary)}
        for word in unspaced(words):
            starts = np.flatnonzero(wording.codes == code.get(word[0], -2))
            for place, character in enumerate(word):
                starts = starts[wording.codes[starts + place] == code.get(character, -2)]
            found[starts[:, None] + np.arange(len(word))] = True
    return found


def unspaced(words: list[str]) -> list[str]:
    series = pl.Series(words, dtype=pl.String)
    return series.filter(series.str.contains(f"^[{UNSPACED}]")).to_list()
