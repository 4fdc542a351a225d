"""Asking one question of the latest report's chats."""

from collections.abc import Iterator, Mapping
from datetime import date
from typing import Annotated, Any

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
    parse_day,
)
from unheard.cli.terminal import harmless
from unheard.errors import InputError
from unheard.report import sentences
from unheard.report.formats import counted, percent

Result = Mapping[str, Any]


@app.command(rich_help_panel="Reading chats")
def compare(
    at: Annotated[
        date | None,
        typer.Option(parser=parse_day, metavar="DATE", help="From this day on, against before."),
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(
            metavar="ATTRIBUTE",
            help="Each group against the rest on the same days; with --at, against its own past.",
        ),
    ] = None,
    where: WhereOption = None,
    first_day: FromOption = None,
    last_day: ToOption = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare before and after a day, or groups. It shows a difference, and not its cause."""
    if at is None and by is None:
        raise InputError("Say what to compare, with --at DATE or --by ATTRIBUTE.")
    from unheard.chats.listing import require_reported_sessions
    from unheard.chats.wording import changed_wording
    from unheard.report.comparing import Comparer
    from unheard.report.selection import Selection
    from unheard.workspace.layout import Workspace

    opened = Workspace.at(workspace, config).require()
    selection = Selection(where or (), first_day, last_day)
    comparer = Comparer.of(require_reported_sessions(opened), opened.settings, selection, by)
    if at is None:
        result = comparer.groups()
    else:
        result = comparer.before_and_after(at)
        is_reworded = result["only_wording"] or result["rests_on"] == "own_words"
        result["phrases"] = changed_wording(opened, *comparer.ids_around(at)) if is_reworded else []

    if as_json:
        display.show_json(result)
        return
    if at:
        print("\n".join(map(harmless, _change_lines(result))))
    if by:
        _show_groups(result)
    print(f"Points are of the share dissatisfied, so plus is worse. {result['note']}")


def _change_lines(result: Result) -> Iterator[str]:
    yield f"From {result['at']} on: {sentences.verdict(result)[1].lower()}."
    yield from sentences.sizes(result) + sentences.mix(result)
    yield from sentences.new_wording(result["phrases"])
    yield ""
    for name in ("before", "after"):
        side = result[name]
        raters = f", {percent(side['raters'])} of them dissatisfied" if side["rated"] else ""
        yield (
            f"{name.capitalize():6}  {side['start']} to {side['end']}: "
            f"{counted(side['sessions'], 'chat')}, {side['rated']:,} rated{raters}"
        )
    yield ""


def _show_groups(result: Result) -> None:
    def cells(group: Result) -> tuple[str, ...]:
        side, answer = group.get("after", group), sentences.verdict(group)[1]
        if not group["compared"]:
            answer = "No chats on one side" if "at" in result else "No days in common"
        everyone = "" if sentences.speaks_of_raters(group) else sentences.all_chats(group)
        chats = f"{side['sessions']:,} ({side['rated']:,})"
        return harmless(group["value"]), chats, answer, everyone, sentences.survey_alone(group)

    title = "Each group against its own past"
    if "at" not in result:
        days = f", {result['start']} to {result['end']}" if result["start"] else ""
        title = f"Each group against the rest, on the days that they share{days}"
    columns = [harmless(result["by"]), "Chats (rated)", "", "All chats", "Survey alone"]
    display.show_table(title, columns, map(cells, result["groups"]))
