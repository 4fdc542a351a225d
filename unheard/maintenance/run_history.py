"""Editing what the workspace's own Prefect has on record: parameters, logs, errors, artifacts."""

import json
from collections.abc import Callable
from typing import Any

from unheard.workspace.databases import Database
from unheard.workspace.layout import Workspace

Edit = Callable[[str], str]

_TEXT = [("log", "message"), ("flow_run_state", "message"), ("task_run_state", "message")]
_JSON = [
    ("flow_run", "parameters", "true"),
    ("artifact", "data", "type = 'markdown'"),
    ("artifact_collection", "data", "type = 'markdown'"),
    # An event repeats the message of a state, which holds an error's text.
    ("events", "resource", "resource LIKE '%Error%'"),
    ("events", "payload", "payload LIKE '%Error%'"),
    ("event_resources", "resource", "resource LIKE '%Error%'"),
]


def edit_run_history(workspace: Workspace, edit: Edit, *, compact: bool = False) -> None:
    """Leaves no old bytes behind if anything changed, or if asked to `compact`."""
    database, log = Database(workspace.prefect, "prefect"), workspace.prefect / "server.log"
    if log.exists() and (edited := edit(text := log.read_text(errors="replace"))) != text:
        log.write_text(edited)  # in place, since a server may have it open
    if not database.file.exists():
        return

    def edit_json(stored: str) -> str:
        value = json.loads(stored)
        return stored if (edited := _each_string(value, edit)) == value else json.dumps(edited)

    places: list[tuple[str, str, str, Edit]] = [(*place, "true", edit) for place in _TEXT]
    places += [(*place, edit_json) for place in _JSON]
    with database.connect() as connection:
        for table, column, condition, change in places:
            query = f"SELECT rowid, {column} FROM {table} WHERE typeof({column}) = 'text'"
            rows = connection.execute(f"{query} AND {condition}").fetchall()
            changed = [(new, row) for row, old in rows if (new := change(old)) != old]
            with connection:
                connection.executemany(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", changed)
            compact |= bool(changed)
        if compact:
            connection.execute("VACUUM")
            if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise OSError("it is too busy to have its old pages overwritten; try again")


def _each_string(value: Any, edit: Edit) -> Any:
    if isinstance(value, dict):
        return {key: _each_string(item, edit) for key, item in value.items()}
    if isinstance(value, list):
        return [_each_string(item, edit) for item in value]
    return edit(value) if isinstance(value, str) else value
