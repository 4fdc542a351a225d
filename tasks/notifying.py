"""Telling the team, through a Prefect webhook block, when a night needs a look."""

import asyncio

from prefect.blocks.webhook import Webhook

from unheard.report.notifications import events
from unheard.tasks.steps import log
from unheard.workspace.publications import Publication
from unheard.workspace.settings import NotifySettings


def notify_of_night(
    settings: NotifySettings, tonight: Publication, previous: Publication | None
) -> None:
    for event, text in events(settings, tonight, previous):
        notify(settings, event, text)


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
