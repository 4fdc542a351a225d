"""Text to tokens. A token is the hash of a stem, which a word list turns back: guard it as text."""

import zlib
from collections.abc import Callable
from typing import TypeVar

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import Stemmer
from numpy.typing import NDArray

Code = TypeVar("Code", bound=np.integer)

# Scripts written without spaces give a token a character; bigrams then stand in for words.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_LETTER = rf"[\p{{L}}\p{{N}}--[{UNSPACED}]]"
_SYMBOL = r"[?!\p{Extended_Pictographic}]"
_WORD = rf"{_LETTER}(?:'?[{_LETTER}\p{{M}}])*|[{UNSPACED}]|{_SYMBOL}"


def words(text: pl.Expr) -> pl.Expr:
    """The lower-cased words, emoji, question marks and exclamation marks of a text."""
    # An export may give names for raters alone, so their mask must not become a word.
    plain = (
        text.str.normalize("NFKC").str.to_lowercase().str.replace_all("[name]", " ", literal=True)
    )
    return plain.str.replace_all("\N{RIGHT SINGLE QUOTATION MARK}", "'").str.extract_all(_WORD)


def is_word(tokens: NDArray[np.uint32]) -> NDArray[np.bool_]:
    """False for emoji and punctuation, which the paper's models leave out."""
    return np.asarray((tokens & 1) == 0)


def tokenise(text: pl.Series) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """All tokens of the texts end to end, and the offset at which each text's tokens begin."""
    return encode_words(text, words, _hash_stems)


def encode_words(
    text: pl.Series,
    split: Callable[[pl.Expr], pl.Expr],
    encode: Callable[[pl.Series], NDArray[Code]],
) -> tuple[NDArray[Code], NDArray[np.int64]]:
    """A code for each word of the texts, end to end, and the offset at which each text begins.

    Cutting at spaces is cheap, so `split` and `encode` see each distinct piece only once.
    """
    pieces = pc.ascii_split_whitespace(text.fill_null("").rechunk().to_arrow())
    distinct = pieces.values.dictionary_encode()
    piece = pl.lit(pl.Series(distinct.dictionary, dtype=pl.String))
    piece_words = pl.select(split(piece)).to_series().to_arrow()
    piece_codes = pa.LargeListArray.from_arrays(
        piece_words.offsets, encode(pl.Series(piece_words.values, dtype=pl.String))
    )
    codes = piece_codes.take(distinct.indices)
    return codes.values.to_numpy(), codes.offsets.to_numpy()[pieces.offsets.to_numpy()]


def _hash_stems(distinct: pl.Series) -> NDArray[np.uint32]:
    # Long numbers name an order or a person, and are all alike to a model.
    stems = Stemmer.Stemmer("english", 0).stemWords(
        distinct.str.replace(r"^\d{3,}$", "000").cast(pl.Binary).to_list()
    )
    hashes = np.fromiter(map(zlib.crc32, stems), np.uint32, len(stems))
    return np.asarray((hashes << 1) | distinct.str.contains(f"^{_SYMBOL}").to_numpy())
