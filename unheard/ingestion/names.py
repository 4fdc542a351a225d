"""Masking the names that an export gives for a chat's participants in that chat's text.

The store keeps a hash of each word of a name. A later copy of the chat, which may come without
the names, is then masked alike and so recognised.
"""

import polars as pl

from unheard.identity import digests
from unheard.schema import attributes
from unheard.sources.attributes import participants

MASK = "[name]"

# These are written without spaces, so each two neighbouring characters count as a word.
_UNSPACED = r"\p{Han}\p{Hangul}\p{Katakana}"
_WORD = rf"[{_UNSPACED}]|[\p{{L}}\p{{M}}--[{_UNSPACED}]]+(?:['\x{{2019}}]t\b)?"
_PIECE = rf"{_WORD}|[^\p{{L}}\p{{M}}{_UNSPACED}]+"
# What stands in a name's place or around it, and the masks themselves.
_NO_NAMES = """
    admin agent anonymous assistant attachment bot card care chat client contact customer da de
    deleted del den der desk di dr du el email en false from guest help la le lead me member miss
    mr mrs ms my na name new no none not null of operator phone premium redacted returning sales
    service support system team test the to true unassigned unknown user van visitor von web yes
    """.split()  # noqa: SIM905
# Names that are everyday English too, and are masked only with a capital.
_EVERYDAY_WORDS = """
    an april art august best bill black blue bond book brown buck can case cash chance chase day
    do don drew early faith fast frank free go gold good grace grant gray green guy he hope ha
    hall hi hill house in jack job joy june key king lane large lee little long love low man many
    mark max may moon more nice page park pat pay penny pin post power price ray read rich rob
    rose sale say sharp short small so soon still strong sue summer sun ten than time top wait
    ward waters way weeks well west white will win wood young
    """.split()  # noqa: SIM905


def name_digests(participants: pl.DataFrame) -> pl.DataFrame:
    """The rows of the `names` table for these sessions and names."""
    names = participants.select(pl.col("name").unique())
    plain = names["name"].str.replace_all(r"\S+@\S+", "").str.head(200).str.normalize("NFC")
    pieces = _pieces(names.with_columns(text=plain)).filter(
        pl.col("key").str.len_chars() > 1, ~pl.col("key").is_in(_NO_NAMES)
    )
    named = participants.join(_with_digests(pieces.select("name", "key")), "name")
    return named.select("session_id", "digest").unique()


def names_in_attributes(sessions: pl.DataFrame) -> pl.DataFrame:
    """The same rows, from attributes that format 1 stored unmasked."""
    named = sessions.select(*attributes(sessions), _session="session_id")
    return name_digests(participants(named, speaker=None))


def without_names(messages: pl.DataFrame, names: pl.DataFrame) -> pl.DataFrame:
    """The messages, with each word masked whose digest `names` has for their session."""
    names = names.join(messages, "session_id", "semi")
    if names.is_empty():
        return messages
    theirs = messages.select("session_id", "text").with_row_index("row")
    theirs = theirs.join(names, "session_id", "semi", maintain_order="left")
    pieces = _with_digests(_pieces(_suspects(theirs, names)))
    pieces = pieces.join(
        names.with_columns(known=True), ["session_id", "digest"], "left", maintain_order="left"
    )
    piece, known = pl.col("piece"), pl.col("known").fill_null(False)
    is_name = known & (~pl.col("key").is_in(_EVERYDAY_WORDS) | piece.str.contains(r"^\p{Lu}"))
    ends_a_name = (known & pl.col("is_pair")).shift(fill_value=False)
    masked = (
        pieces.with_columns(
            piece=pl.when(is_name | ends_a_name).then(pl.lit(MASK)).otherwise(piece)
        )
        .group_by("row")
        .agg(piece.str.join(""))
        .with_columns(piece.str.replace_all(r"\[name\](?:[ -]?\[name\])+", MASK))
        .sort("row")
    )
    return messages.with_columns(messages["text"].clone().scatter(masked["row"], masked["piece"]))


def _suspects(messages: pl.DataFrame, names: pl.DataFrame) -> pl.DataFrame:
    """The few messages worth taking apart. Each distinct run between spaces is hashed once."""
    runs = messages.select("row", "session_id", run=pl.col("text").str.split(" ")).explode("run")
    distinct = runs.select(pl.col("run").unique()).with_columns(text="run")
    telling = _with_digests(_pieces(distinct)).join(names, "digest", "semi").select("run", "digest")
    hits = runs.join(telling, "run").join(names, ["session_id", "digest"], "semi")
    return messages.join(hits, "row", "semi", maintain_order="left")


def _pieces(rows: pl.DataFrame) -> pl.DataFrame:
    """A row for each word of each `text` and each stretch between, with the `key` to look up."""
    piece, following = pl.col("piece"), pl.col("piece").shift(-1)
    is_unspaced = piece.str.contains(f"^[{_UNSPACED}]")
    is_pair = is_unspaced & is_unspaced.shift(-1) & (pl.col("_text").shift(-1) == pl.col("_text"))
    plain = piece.str.to_lowercase().str.normalize("NFKD").str.replace_all(r"[\u0300-\u036f]", "")
    return (
        rows.with_row_index("_text")
        .with_columns(piece=pl.col("text").str.extract_all(_PIECE))
        .drop("text")
        .explode("piece")
        .with_columns(is_pair=is_pair.fill_null(False))
        .with_columns(
            key=pl.when("is_pair")
            .then(piece + following)
            .when(~is_unspaced & piece.str.contains(r"^\p{L}"))
            .then(plain)
            .otherwise(pl.lit(""))
        )
    )


def _with_digests(pieces: pl.DataFrame) -> pl.DataFrame:
    keys = pieces.select(pl.col("key").unique())
    return pieces.join(keys.with_columns(digest=digests(keys["key"])), "key", maintain_order="left")
