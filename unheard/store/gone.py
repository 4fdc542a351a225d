"""Recognising the id of a session or customer that has gone, with only its hash to go by."""

import re
from collections.abc import Container
from functools import cache, cached_property

import polars as pl

from unheard.identity import digest
from unheard.store.schemas import EXPIRED, STORED_FACTS, SUMMARIES, TOMBSTONES
from unheard.store.tables import Store
from unheard.workspace.settings import Settings

MASK = "[forgotten]"

_WORD = re.compile(r"[^\s/\\'\"<>,;|()\[\]{}]+")
_PART = re.compile(r"[^\W_]+|\+")
_FILE_NAME = re.compile(r".+\.[A-Za-z]{2,7}[.:]?")
_DATE = re.compile(r"\d{4}[-_.]\d\d[-_.]\d\d")
_MOST_PARTS = 12
# A shorter id could be any number, so it counts only in a column of ids or a file's name.
_DISTINCTIVE = 5
_MOST_DIGITS = 20


class Gone:
    """What was forgotten, deleted in the help desk, or has expired and not come back."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._prefixes = ["", *(f"{name}:" for name in settings.sources)]
        tombstones = store.read("forgotten", TOMBSTONES)
        is_customer = tombstones["kind"] == "customer_id"
        self._customers = set(tombstones["digest"].filter(is_customer))
        self._sessions = set(tombstones["digest"].filter(~is_customer))
        self._expired = set(store.read("expired", EXPIRED)["digest"])
        self._scrubbed = cache(self._scrub_word)

    def __bool__(self) -> bool:
        return bool(self._customers or self._sessions or self._expired)

    def has_session(self, session_id: str) -> bool:
        hashed = digest(session_id)
        return hashed in self._sessions or (
            hashed in self._expired and session_id not in self._stored
        )

    def has_customer(self, customer_id: str) -> bool:
        return digest(customer_id) in self._customers

    def spellings(self, cell: str) -> list[str]:
        """The ids that a cell may stand for, after a spreadsheet has dropped its leading zeros."""
        plain = re.sub(r'^\'|^="(.*)"$|^(\d+)[.,]0+$', r"\1\2", cell.strip())
        ids = [cell.strip(), plain]
        if plain.isdigit() and plain not in self._stored:
            ids += [plain.zfill(length) for length in range(len(plain) + 1, _MOST_DIGITS)]
        return ids if plain in self._stored else [p + it for it in ids for p in self._prefixes]

    def scrub(self, text: str, spare: Container[str] = ()) -> str:
        """The text with each such id masked, also within a file's name, but for `spare` words."""
        if not self:
            return text
        return _WORD.sub(lambda it: it[0] if it[0] in spare else self._scrubbed(it[0]), text)

    def is_named_by(self, cell: str) -> bool:
        return len(cell) >= _DISTINCTIVE and self._has(cell)

    @cached_property
    def _stored(self) -> set[str]:
        return set(stored_ids(self._store)["session_id"])

    def _has(self, one_id: str) -> bool:
        ids = [prefix + one_id for prefix in self._prefixes]
        return any(self.has_session(it) or self.has_customer(it) for it in ids)

    def _scrub_word(self, word: str) -> str:
        parts = list(_PART.finditer(word))
        short_ids = _PART.findall(_DATE.sub(" ", word)) if _FILE_NAME.fullmatch(word) else []
        for first, part in enumerate(parts):
            for last in reversed(parts[first : first + _MOST_PARTS]):
                candidate = word[part.start() : last.end()]
                if (len(candidate) >= _DISTINCTIVE or candidate in short_ids) and self._has(
                    candidate
                ):
                    return word[: part.start()] + MASK + self._scrub_word(word[last.end() :])
        return word


def stored_ids(store: Store) -> pl.DataFrame:
    facts = store.read("facts", STORED_FACTS).select("session_id", "customer_id", "source")
    sessions = store.read("sessions", SUMMARIES).select("session_id")
    return sessions.join(facts, "session_id", "full", coalesce=True)
