"""What can happen to the simulated help desk on a date: a bot launch, and an incident."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time

import numpy as np
from numpy.typing import NDArray

from unheard.errors import InputError
from unheard.simulation.phrasebook import topics

BOT_SHARE = 0.3
# An incident brings this many more chats on its topic, and touches this share of the usual ones.
INCIDENT_EXTRA = 0.4
INCIDENT_REACH = 0.4
# How much worse a touched chat goes, in standard deviations of the hidden `trouble`.
BOT_TROUBLE = 0.55
INCIDENT_TROUBLE = 1.0


@dataclass(frozen=True)
class Touched:
    """What the events do to a batch of sessions, an array element each."""

    topic: NDArray[np.int64]
    by_bot: NDArray[np.bool_]
    by_incident: NDArray[np.bool_]

    @property
    def trouble(self) -> NDArray[np.float64]:
        return np.asarray(BOT_TROUBLE * self.by_bot + INCIDENT_TROUBLE * self.by_incident)


@dataclass(frozen=True)
class Events:
    """Each event begins at midnight UTC and lasts. Without a date it never happens."""

    bot_from: date | None
    incident_from: date | None
    incident_topic: str

    def __post_init__(self) -> None:
        if self.incident_topic not in topics():
            raise InputError(
                f"There is no topic '{self.incident_topic}'. Choose from {', '.join(topics())}."
            )

    def touch(
        self, started_at: NDArray[np.float64], topic: NDArray[np.int64], rng: np.random.Generator
    ) -> Touched:
        # A stream of its own leaves every other chat the feeling that it would have had.
        routed, added, reached = rng.spawn(1)[0].random((3, len(topic)))
        struck = list(topics()).index(self.incident_topic)
        share = topics()[self.incident_topic]["share"]
        by_incident = (started_at >= _midnight(self.incident_from)) & np.where(
            topic == struck, reached < INCIDENT_REACH, added < INCIDENT_EXTRA * share / (1 - share)
        )
        by_bot = (started_at >= _midnight(self.bot_from)) & (routed < BOT_SHARE)
        return Touched(np.where(by_incident, struck, topic), by_bot, by_incident)


def _midnight(day: date | None) -> float:
    return datetime.combine(day, time(), UTC).timestamp() if day else np.inf
