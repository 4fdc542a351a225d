"""Commands that lead to single chats."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from unheard.cli import display
from unheard.cli.options import (
    DEFAULT_WORKSPACE,
    ConfigOption,
    FromOption,
    JsonOption,
    ToOption,
    WhereOption,
    WorkspaceOption,
    app,
)
from unheard.cli.terminal import print_lines
from unheard.report.formats import day, percent

if TYPE_CHECKING:
    from unheard.chats.chat import Chat
    from unheard.chats.listing import Entry, Listing

_PANEL = "Reading chats"
_MOVES = {"up": "▲ raised the score", "down": "▼ lowered the score"}


@app.command(rich_help_panel=_PANEL)
def show(
    session: Annotated[str, typer.Argument(help="Its id in the report, or in the help desk.")],
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print one chat, masked, with its rating or score and the messages that moved the score."""
    from unheard.chats.chat import read_chat
    from unheard.servers.connect import enter_workspace
    from unheard.workspace.layout import Workspace

    opened = Workspace.at(workspace, config).require()
    enter_workspace(opened, config)
    chat = read_chat(opened, session)
    if as_json:
        fields = _as_json(chat)
        display.show_json(fields.pop("entry") | fields)
    else:
        print_lines(_chat_lines(chat))


@app.command(rich_help_panel=_PANEL)
def review(
    where: WhereOption = None,
    first_day: FromOption = None,
    last_day: ToOption = None,
    limit: Annotated[int, typer.Option(min=1, help="The most chats to list.")] = 20,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the unrated chats that read worst: of the data's last week, or of a period."""
    from unheard.chats.listing import require_reported_sessions, worst_chats
    from unheard.report.selection import Selection
    from unheard.workspace.layout import Workspace

    opened = Workspace.at(workspace, config).require()
    selection = Selection(where or (), first_day, last_day)
    listing = worst_chats(opened, require_reported_sessions(opened), selection, limit)
    if as_json:
        display.show_json(_as_json(listing))
    else:
        print_lines(_listing_lines(listing))


def _as_json(result: "Chat | Listing") -> dict[str, Any]:
    def with_iso_times(fields: list[tuple[str, Any]]) -> dict[str, Any]:
        return {name: it.isoformat() if isinstance(it, datetime) else it for name, it in fields}

    return asdict(result, dict_factory=with_iso_times)


def _chat_lines(chat: "Chat") -> Iterator[str]:
    entry = chat.entry
    facts = [
        ("Chat", entry.session_id),
        ("Started", entry.started_at and f"{_moment(entry.started_at)} ({chat.timezone})"),
        ("Status", chat.status_words),
        ("Rating", chat.rating and f"{chat.rating} of 5"),
        ("Follow-up", chat.followup_rating and f"{chat.followup_rating} of 5"),
        ("Score", entry.score is not None and f"{percent(entry.score)} chance of a low rating"),
        *entry.groups.items(),
        ("Signs", ", ".join(entry.signs)),
        ("Link", entry.link),
        ("Note", chat.note),
    ]
    width = max(len(name) for name, value in facts if value)
    yield from (f"{name:{width}}  {value}" for name, value in facts if value)

    for message, new_day, is_first_late in chat.with_breaks():
        if is_first_late:
            yield from ("", "-- The chat was closed here. What follows counts in no score. --")
        if new_day:
            yield from ("", f"-- {day(new_day)} --")
        heading = [f"{message.sent_at:%H:%M:%S}"] if message.sent_at else []
        heading.append(message.speaker.capitalize())
        if message.moved:
            without = percent(message.score_without)
            heading.append(f"{_MOVES[message.moved]} ({without} without these words)")
        yield from ("", "  ".join(heading))
        # Indented, so that no text can pass for another message.
        yield from (f"    {line}" for line in message.text.replace("\r\n", "\n").split("\n"))


def _listing_lines(listing: "Listing") -> Iterator[str]:
    yield listing.description
    for entry in listing.chats:
        started = f"  {_moment(entry.started_at)}" if entry.started_at else ""
        yield from ("", f"{percent(entry.score):>6}  {entry.session_id}{started}")
        yield from (f"{'':8}{line}" for line in _details(entry) if line)
    if listing.chats:
        yield from ("", "The figure is the chance of a low rating. To read one: unheard show ID")


def _details(entry: "Entry") -> list[str | None]:
    groups = ", ".join(f"{name}={value}" for name, value in entry.main_groups.items())
    return [groups, ", ".join(entry.signs), entry.link]


def _moment(moment: datetime) -> str:
    return f"{day(moment)}, {moment:%H:%M}"
