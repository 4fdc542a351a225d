"""What an analysis returns when the data cannot support it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Skipped:
    reason: str  # a plain sentence


NO_RATINGS = Skipped("No chat has a rating yet.")
NO_TIMES = Skipped("The messages have no times.")
