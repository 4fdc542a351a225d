"""Results on standard output, for people or as JSON."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from unheard.cli.terminal import harmless

GROUPS = {"raters": "Raters", "non_raters": "Non-raters", "overall": "Overall"}


def show_json(result: object) -> None:
    print(json.dumps(result, indent=2, allow_nan=False))


def show_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*columns, title=title, title_justify="left", box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*("" if cell is None else str(cell) for cell in row))
    Console(markup=False, emoji=False, width=None if sys.stdout.isatty() else 120).print(table)


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def with_range(figure: Mapping[str, Any]) -> str:
    span = f"{percent(figure['low'])} to {percent(figure['high'])}"
    return span if figure["estimate"] is None else f"{percent(figure['estimate'])} ({span})"


def show_estimate(summary: Mapping[str, Any], title: str = "Share dissatisfied") -> None:
    groups = GROUPS | {"gap": "Gap"}
    rows = [(name, with_range(summary[key])) for key, name in groups.items()]
    show_table(title, ["", "Estimate (range)"], rows)
    print(f"Verdict: {summary['verdict']} (basis: {summary['basis']})")


def show_night(summary: Mapping[str, Any], reports: Path, as_json: bool) -> None:
    if as_json:
        show_json(summary)
        return
    now = summary.get("recent", summary)  # format 1 has no window
    lines = []
    for alert in (it for it in summary.get("alerts", []) if it["status"] == "open"):
        chats = ", ".join(chat["session_id"] for chat in alert["chats"])
        lines += [
            "",
            f"Alert. {alert['text']}",
            *([f"Chats that show it: {chats}"] if chats else []),
        ]
    lines += ["", *now["headline"].splitlines(), *now.get("findings", []), *summary["notes"], ""]
    print("\n".join(map(harmless, lines)))
    is_part = now["period"] != summary["period"]
    show_estimate(
        now, f"Dissatisfied, last {now['days']:,} days" if is_part else "Share dissatisfied"
    )
    print(f"Report: {reports / 'latest' / 'report.html'}")
