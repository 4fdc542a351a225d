"""Telling the team, through a Prefect webhook block, when a night needs a look."""

import asyncio
from datetime import UTC, datetime, timedelta

from prefect.blocks.webhook import Webhook

from unheard.tasks.steps import log
from unheard.workspace.publications import Publication
from unheard.workspace.settings import NotifySettings


def notify_of_night(
    settings: NotifySettings, tonight: Publication, previous: Publication | None
) -> None:
    if through := tonight.summary["data_through"]:
        age = datetime.now(UTC) - datetime.fromisoformat(through)
        if age > timedelta(days=settings.stale_days):
            notify(
                settings,
                "stale_data",
                f"The newest chat is {age / timedelta(days=1):.1f} days old.",
            )
    now = tonight.summary["overall"]["estimate"]
    before = previous.summary["overall"]["estimate"] if previous else None
    if now is not None and before is not None and 100 * abs(now - before) >= settings.change_points:
        notify(
            settings,
            "estimate_changed",
            f"The share dissatisfied went from {before:.1%} to {now:.1%}.",
        )


def notify(settings: NotifySettings, event: str, text: str) -> None:
    if settings.webhook is None:
        return

    async def call(name: str) -> None:
        webhook: Webhook = await Webhook.aload(name)
        (await webhook.call({"event": event, "text": f"unheard: {text}"})).raise_for_status()

    try:
        asyncio.run(call(settings.webhook))
    except Exception as error:  # the report stands whether or not the message got through
        # Only the kind of error, since its text can hold the webhook's secret address.
        log.warning(
            f"Could not notify through the block {settings.webhook}: {type(error).__name__}."
        )
