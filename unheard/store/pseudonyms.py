"""Stand-ins for ids that are contact addresses or names, wherever ids are published."""

import re
import secrets
from hashlib import blake2b

import polars as pl

from unheard.files import write_text
from unheard.store.tables import Store
from unheard.workspace.settings import Settings

_ADDRESS = r"[^\s@]@[^\s@]+\.\w|(^|:)\s*\+\d[\d\s()./-]{6,}$|(?i:whatsapp|tel|sms):\d{7}"
# These shapes are common among ticket numbers, so they count for customers only.
_NUMBER_OR_NAME = (
    r"(^|:)(\(?\d{2,5}\)?[ .-]?\d{3,4}[ .-]\d{3,7}|\d{2,5} \d{6,8}|(\d\d[ .]){4}\d\d|0[1-9]\d{8,10}"
    r"|\p{L}[\p{L}.',-]*( \p{L}[\p{L}.'-]*){1,4})$"
)
_PERSONAL_HEADER = re.compile("(?i)phone|mobile|msisdn|whatsapp|wa_id|^tel|mail|name")
_PSEUDONYM = "^private-[0-9a-f]{16}$"
WITHHELD = "[private]"


def is_private(session_ids: pl.Expr) -> pl.Expr:
    """Whether each id is a contact address, or stands for one."""
    return session_ids.str.contains(f"{_ADDRESS}|{_PSEUDONYM}") | (session_ids == WITHHELD)


class Pseudonyms:
    """They are keyed, since a plain hash of a phone number is soon guessed."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._key_file = store.folder / "pseudonym.key"
        # A bare number may be anything, unless the column that it came from says what it is.
        self._personal_sources = [
            name
            for name, source in {"": settings.source, **settings.sources}.items()
            if _PERSONAL_HEADER.search(source.columns.get("customer_id", ""))
        ]

    def applied(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows with their `session_id`, and any `customer_id`, as they may be published."""
        personal = {"session_id": pl.col("session_id").str.contains(_ADDRESS)}
        if "customer_id" in rows:
            personal["customer_id"] = pl.col("customer_id").str.contains(
                f"{_ADDRESS}|{_NUMBER_OR_NAME}"
            ) | pl.col("source").fill_null("").is_in(self._personal_sources)
        for column, is_personal in personal.items():
            ids = rows.select(pl.col(column).filter(is_personal).drop_nulls().unique()).to_series()
            ids = ids.filter(~ids.str.contains(_PSEUDONYM))
            if len(ids):
                rows = rows.with_columns(pl.col(column).replace(ids, self._stand_ins(ids)))
        return rows

    def shown(self, session_ids: pl.Series) -> pl.Series:
        """The ids as `applied` gives them, for a reader that may not make the key.

        Without the key, no pseudonym has been published, and an address is simply withheld.
        """
        if self._key_file.exists():
            return self.applied(session_ids.to_frame("session_id")).to_series()
        return session_ids.set(session_ids.str.contains(_ADDRESS), WITHHELD)

    def _stand_ins(self, ids: pl.Series) -> list[str]:
        if not self._key_file.exists():
            write_text(self._key_file, secrets.token_hex())
        key = self._key_file.read_bytes()[:64]
        return [f"private-{blake2b(it.encode(), key=key, digest_size=8).hexdigest()}" for it in ids]
