"""Telling the team what is new, once, and keeping for the next run what does not get through."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from zoneinfo import ZoneInfo

from filelock import FileLock

from unheard.report import notifications
from unheard.report.estimate_watch import follow_estimate
from unheard.report.notifications import Message
from unheard.tasks.steps import log
from unheard.tasks.webhook import Courier, RefusedError, UnreachableError
from unheard.workspace.layout import Workspace
from unheard.workspace.outbox import Failure, Outbox
from unheard.workspace.publications import Publication


def notify_of_night(workspace: Workspace, previous: Publication | None) -> None:
    settings = workspace.settings
    if (webhook := settings.notify.webhook) is None:
        return
    with _never_failing(), _opened(workspace) as (outbox, now):
        messages = _owed(workspace, outbox, now)
        # Not tonight's own report: a run that began later may have had its turn already.
        if latest := Publication.latest(workspace.reports):
            if previous and not outbox.baseline:
                follow_estimate(outbox, previous.summary)
            follow_estimate(outbox, latest.summary)
            messages += notifications.stale_data(outbox, latest.summary, settings.notify, now)
            messages += notifications.estimate_changed(outbox, latest.summary, settings.notify)
            messages += notifications.digest(outbox, latest.summary, settings.notify, now)
        _send(workspace, webhook, outbox, messages, now)


def notify_of_failed_run(workspace: Workspace, flow: str, run: str, run_id: str) -> None:
    if (webhook := workspace.settings.notify.webhook) is None:
        return
    with _never_failing(), _opened(workspace) as (outbox, now):
        outbox.failures[run_id] = Failure(flow=flow, run=run, at=now)
        _send(workspace, webhook, outbox, _owed(workspace, outbox, now), now)


def _owed(workspace: Workspace, outbox: Outbox, now: datetime) -> list[Message]:
    """What goes with any run, since it does not need tonight's figures."""
    outbox.expire(now)
    latest = Publication.latest(workspace.reports)
    return [
        *notifications.alerts(outbox, latest.summary if latest else {}, now),
        *notifications.failures(outbox, ZoneInfo(workspace.settings.timezone)),
    ]


def _send(
    workspace: Workspace, webhook: str, outbox: Outbox, messages: list[Message], now: datetime
) -> None:
    _save(workspace, outbox)
    if not messages:
        return
    sent, fault = 0, ""
    try:
        courier = Courier.for_block(webhook)
        for message in messages:
            try:
                courier.deliver(message.payload)
            except RefusedError as refusal:
                fault = str(refusal)
                continue
            sent += 1
            outbox.mark_sent(message.event, message.id, now)
            _save(workspace, outbox)
    except UnreachableError as error:
        fault = str(error)
    if fault:
        log.warning(
            f"Could not notify: {fault}. Left for the next run: "
            f"{len(messages) - sent} of {len(messages)} messages."
        )
    else:
        log.info(f"Notified: {', '.join(message.event for message in messages)}.")


@contextmanager
def _opened(workspace: Workspace) -> Iterator[tuple[Outbox, datetime]]:
    """The outbox, for one run at a time, and the time in the workspace's zone."""
    with ExitStack() as turn:
        with suppress(OSError):  # a run that failed for a full disk must still be able to say so
            turn.enter_context(FileLock(workspace.outbox.with_suffix(".lock")))
        try:
            outbox = Outbox.read(workspace.outbox)
        except (OSError, ValueError):
            log.warning(f"{workspace.outbox} is damaged, so open alerts are sent again.")
            outbox = Outbox()
        yield outbox, datetime.now(ZoneInfo(workspace.settings.timezone))


def _save(workspace: Workspace, outbox: Outbox) -> None:
    try:
        outbox.write(workspace.outbox)
    except OSError as error:
        log.warning(f"{workspace.outbox}: {error.strerror}. Messages may be sent again.")


@contextmanager
def _never_failing() -> Iterator[None]:
    """The report stands whether or not anyone was told."""
    try:
        yield
    except Exception:
        log.exception("Could not notify, through a fault in unheard. The details are in Prefect.")
