"""Sizes far above real use. Beyond them a file is refused rather than left to exhaust memory."""

from collections import Counter

import polars as pl

from unheard.errors import InputError

MESSAGE_CHARACTERS = 1_000_000
SESSION_MESSAGES = 100_000
COLUMNS = 2_000
ROW_BYTES = 8 << 20
JSON_DOCUMENT_BYTES = 256 << 20
WORKBOOK_BYTES = 2 << 30
# Chats shrink to between a third and a thirtieth.
GZIP_RATIO = 200
GZIP_FREE_BYTES = 64 << 20


def check_message_lengths(rows: pl.DataFrame, column: str, file: object) -> None:
    """Refuse a table with an overlong text."""
    text = pl.col(column).str
    suspects = rows.filter(text.len_bytes() > MESSAGE_CHARACTERS)
    for row in suspects.filter(text.len_chars() > MESSAGE_CHARACTERS)["_row"]:
        raise InputError(
            f"{file}, row {row}: a message is longer than the limit of "
            f"{MESSAGE_CHARACTERS:,} characters. Shorten it, or look for an unclosed quote."
        )


def check_session_lengths(messages: pl.DataFrame, so_far: Counter[str], file: object) -> None:
    """Refuse an overlong session. `so_far` carries the long ones from batch to batch."""
    sizes = messages.group_by("session_id").len()
    so_far.update(dict(sizes.filter(pl.col("len") > SESSION_MESSAGES // 1000).iter_rows()))
    for session, size in so_far.most_common(1):
        if size > SESSION_MESSAGES:
            raise InputError(
                f"{file}: session {session[:40]!r} has more than the limit of "
                f"{SESSION_MESSAGES:,} messages. Name the column that tells one chat from "
                "another in the source setting `columns`, as `session_id`."
            )
