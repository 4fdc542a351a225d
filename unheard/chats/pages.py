"""The served pages. Their links are relative, so that a proxy may put them under any path."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from html import unescape
from urllib.parse import quote

import polars as pl
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from unheard.chats.chat import Chat
from unheard.chats.listing import MAIN_GROUPS, Listing
from unheard.report import formats
from unheard.report.selection import Selection, groupings

MOST_LISTED = 1_000
_SESSION_ID = re.compile(r"(?s)<code><bdi>(.*?)</bdi></code>")
_MOST_CHOICES = 200


@dataclass(frozen=True)
class Menu:
    """One grouping in the filter form: the label of each NAME=VALUE, and the one that is chosen."""

    name: str
    choices: dict[str, str]
    chosen: str | None


def linked_report(html: str) -> str:
    """A published report in which each session id leads to its chat."""
    linked = _SESSION_ID.sub(lambda it: f'<a href="{_chat_url(unescape(it[1]))}">{it[0]}</a>', html)
    return linked.replace("<body>", f"<body>\n{_render('navigation', here='report')}", 1)


def chat_page(chat: Chat) -> str:
    return _render("chat", here=None, chat=chat, entry=chat.entry)


def review_page(
    sessions: pl.DataFrame, selection: Selection, limit: int, result: Listing | str
) -> str:
    """`result` may be what is wrong with the selection, which the form can then mend."""
    menus = _menus(sessions, selection.where)
    chosen = {menu.chosen for menu in menus}
    return _render(
        "filtered",
        here="review",
        main_menus=[menu for menu in menus if menu.name in MAIN_GROUPS],
        other_menus=[menu for menu in menus if menu.name not in MAIN_GROUPS],
        typed=[condition for condition in selection.where if condition not in chosen],
        has_times=bool(sessions["started_at"].count()),
        selection=selection,
        limit=limit,
        result=result,
        MOST_LISTED=MOST_LISTED,
    )


def notice_page(title: str, text: str) -> str:
    return _render("notice", here=None, title=title, text=text)


def _menus(sessions: pl.DataFrame, where: Sequence[str]) -> list[Menu]:
    """A grouping with too many values for a menu can still be typed."""
    menus = []
    for name in groupings(sessions):
        values = sessions[name].unique().cast(pl.String).sort(nulls_last=True)
        if 1 < len(values) <= _MOST_CHOICES:
            words = {"true": "yes", "false": "no"} if sessions[name].dtype == pl.Boolean else {}
            choices = {f"{name}={it or ''}": words.get(it, it or "(not given)") for it in values}
            menus.append(Menu(name, choices, next((it for it in where if it in choices), None)))
    return menus


def _chat_url(session_id: str) -> str:
    """The id goes in the query, since a browser would tidy the dots and slashes of a path."""
    return f"chat?id={quote(session_id, safe='')}"


def _render(name: str, **values: object) -> str:
    return _templates().get_template(f"{name}.html.jinja").render(values)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=ChoiceLoader([PackageLoader("unheard.chats"), PackageLoader("unheard.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"percent": formats.percent, "day": formats.day, "chat_url": _chat_url}
    return templates
