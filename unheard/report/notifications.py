"""What about a night is worth telling the team."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from unheard.workspace.publications import Publication
from unheard.workspace.settings import NotifySettings


def events(
    settings: NotifySettings, tonight: Publication, previous: Publication | None
) -> Iterator[tuple[str, str]]:
    """Each event's name, and its sentence."""
    if through := tonight.summary["data_through"]:
        days = (datetime.now(UTC) - datetime.fromisoformat(through)) / timedelta(days=1)
        if days > settings.stale_days:
            yield "stale_data", f"The newest chat is {days:.1f} days old."
    now = tonight.summary["overall"]["estimate"]
    before = previous.summary["overall"]["estimate"] if previous else None
    if now is not None and before is not None and 100 * abs(now - before) >= settings.change_points:
        yield "estimate_changed", f"The share dissatisfied went from {before:.1%} to {now:.1%}."
