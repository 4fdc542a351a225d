"""Commands that set up and look after a workspace."""

from typing import Annotated, Any, Literal

import typer

from unheard.cli import display
from unheard.cli.options import DEFAULT_WORKSPACE, ConfigOption, JsonOption, WorkspaceOption, app
from unheard.errors import InputError

_PANEL = "Operating"


@app.command(rich_help_panel=_PANEL)
def init(
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a workspace, with a commented settings file."""
    from unheard.files import write_text
    from unheard.workspace.layout import SETTINGS_FILE, Workspace
    from unheard.workspace.settings import DEFAULTS

    file = (config or workspace / SETTINGS_FILE).resolve()
    if file.exists():
        raise InputError(f"{file} exists already. Edit it, or remove it to start again.")
    Workspace.at(workspace).create()
    write_text(file, DEFAULTS.read_text(encoding="utf-8"))
    if as_json:
        display.show_json({"settings": str(file)})
    else:
        print(file)


@app.command(rich_help_panel=_PANEL)
def status(
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what the workspace holds, and its last report."""
    from unheard.store.manifest import Manifest
    from unheard.workspace.layout import Workspace
    from unheard.workspace.publications import Publication

    opened = Workspace.at(workspace, config).require()
    manifest, last = Manifest.read(opened.store), Publication.latest(opened.reports)
    result: dict[str, Any] = {
        "workspace": str(opened.root),
        "sessions": manifest.sessions,
        "messages": manifest.messages,
        "synthetic": manifest.synthetic,
        "last_report": last and last.summary,
    }
    if as_json:
        display.show_json(result)
        return
    print(f"{opened.root}: {manifest.sessions:,} sessions, {manifest.messages:,} messages.")
    if last is None:
        print("No report yet. `unheard train`, then `unheard nightly`, makes one.")
        return
    model = last.summary["model"]
    scorer = f"{model['name']}, version {model['version']}" if model["version"] else "no model"
    print(f"Last report: {last.summary['run_id']}, with {scorer}.")
    display.show_night(last.summary, opened.reports, as_json=False)


@app.command(rich_help_panel=_PANEL)
def champion(
    action: Annotated[Literal["list", "pin", "unpin", "rollback"], typer.Argument()] = "list",
    version: Annotated[int | None, typer.Argument(help="To pin; default: the champion.")] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the model versions, pin one as champion, unpin it, or go back to the one before."""
    from unheard.servers.connect import enter_workspace
    from unheard.workspace.layout import Workspace

    opened = Workspace.at(workspace, config).require().create()
    enter_workspace(opened, config)
    from unheard.tracking.champion import appoint
    from unheard.tracking.registry import Registry

    registry = Registry(opened)
    if version is not None and action != "pin":
        raise InputError(
            f"`{action}` takes no version. To choose one: unheard champion pin {version}"
        )
    if action != "list":
        if (holder := registry.champion_number) is None:
            raise InputError("There is no champion yet. Run `unheard train`.")
        if action == "unpin":
            registry.promote(holder)
        elif action == "pin":
            appoint(opened, registry, holder if version is None else version, remember=True)
        else:
            appoint(opened, registry, registry.predecessor(holder), remember=False)

    holder, pinned = registry.champion_number, registry.pinned
    versions = [
        {"version": int(v.version), "model": v.tags.get("model"), "auc": v.tags.get("auc")}
        for v in registry.versions()
    ]
    if as_json:
        display.show_json({"champion": holder, "pinned": pinned, "versions": versions})
        return
    title = "champion, pinned" if pinned else "champion"
    rows = [(*row.values(), title if row["version"] == holder else "") for row in versions]
    display.show_table("Model versions", ["Version", "Model", "AUC", ""], rows)


@app.command(rich_help_panel=_PANEL)
def serve(workspace: WorkspaceOption = DEFAULT_WORKSPACE, config: ConfigOption = None) -> None:
    """Run Prefect and MLflow with their UIs, the deployments and the schedules."""
    from unheard.servers import serve as servers
    from unheard.servers.connect import enter_workspace
    from unheard.workspace.layout import Workspace

    opened = Workspace.at(workspace, config).create()
    enter_workspace(opened, config)
    servers.serve(opened)
