"""What the webhook has been told, and what it is still owed.

`forget` does not reach this file, so it holds no session id and nothing from a chat.
"""

from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Self

from pydantic import AwareDatetime, BaseModel

from unheard.files import write_text

_KEPT = timedelta(days=7)
_MOST_FAILURES = 20


class Failure(BaseModel):
    flow: str
    run: str
    at: AwareDatetime


class Reading(BaseModel):
    """The overall share dissatisfied in one report's window."""

    estimate: float
    rated: int
    through: date | None
    yardstick: str  # whatever moves the figure without a change in the chats, such as the model


class Outbox(BaseModel):
    alerts_sent: set[str] = set()
    alerts_owed: dict[str, AwareDatetime] = {}  # when each was last seen open
    failures: dict[str, Failure] = {}  # by the run's id, oldest first
    last_sent: dict[str, AwareDatetime] = {}  # by event
    baseline: Reading | None = None  # the last one told, else the first one seen
    last_reading: Reading | None = None

    @classmethod
    def read(cls, file: Path) -> Self:
        return cls.model_validate_json(file.read_bytes()) if file.exists() else cls()

    def write(self, file: Path) -> None:
        write_text(file, self.model_dump_json(indent=2) + "\n")

    def expire(self, now: datetime) -> None:
        """Old news would only bury the new, once the webhook works again."""
        self.alerts_owed = {key: at for key, at in self.alerts_owed.items() if now - at < _KEPT}
        fresh = [(key, it) for key, it in self.failures.items() if now - it.at < _KEPT]
        self.failures = dict(fresh[-_MOST_FAILURES:])

    def mark_sent(self, event: str, key: str, now: datetime) -> None:
        self.last_sent[event] = now
        if event == "alert":
            self.alerts_sent.add(key)
            del self.alerts_owed[key]
        elif event == "failed":
            del self.failures[key]
        elif event == "estimate_changed":
            self.baseline = self.last_reading
