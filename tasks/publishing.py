"""Publishing a report: to the workspace, to MLflow and to Prefect."""

from collections.abc import Sequence

import polars as pl
from prefect.artifacts import create_markdown_artifact, create_table_artifact

from unheard.models.committee import Version
from unheard.report import outputs
from unheard.report.assembly import build_report
from unheard.report.content import Report
from unheard.report.page import render
from unheard.report.summary import markdown
from unheard.store.tables import Store
from unheard.tasks.steps import log, step
from unheard.tracking.tracker import Tracker
from unheard.workspace.layout import Workspace
from unheard.workspace.publications import (
    SUMMARY,
    Publication,
    new_run_id,
    prune,
    publish,
    surplus_sessions,
)
from unheard.workspace.settings import Settings

_GROUPS = ("raters", "non_raters", "overall", "gap")


@step
def make_report(
    store: Store,
    settings: Settings,
    sessions: pl.DataFrame,
    champion: Version | None,
    previous: Publication | None,
    left_out: Sequence[str],
) -> Report:
    return build_report(store, settings, sessions, champion, previous, new_run_id(), left_out)


@step
def publish_report(workspace: Workspace, store: Store, report: Report) -> Publication:
    publication = publish(
        workspace.reports,
        outputs.summary(report) | {"table_versions": store.data_versions},
        render(report),
        outputs.session_rows(report),
        outputs.figure_tables(report),
    )
    keep = workspace.settings.report.keep_sessions
    prune(workspace.reports, keep)
    if kept := surplus_sessions(workspace.reports, keep):
        log.info(f"{len(kept):,} older reports keep their sessions. `unheard prune` deletes those.")
    return publication


@step
def record_night(tracker: Tracker, report: Report, publication: Publication) -> None:
    """Aggregates only: the page and the session table name sessions, so they stay at home."""
    summary = publication.summary
    ranges = {name: summary[name] for name in _GROUPS} | summary["methods"]
    metrics = {
        f"{name}_{end}": value for name, figure in ranges.items() for end, value in figure.items()
    }
    metrics |= {f"recent_overall_{end}": it for end, it in summary["recent"]["overall"].items()}
    metrics |= {"sessions": summary["sessions"], "rated": summary["rated"], "auc": summary["auc"]}
    described = {name: summary[name] for name in ("verdict", "basis", "data_through")}
    with tracker.run(f"nightly {report.run_id}", {"kind": "nightly"}) as run:
        tracker.log(run, metrics, described | {"model_version": summary["model"]["version"]})
        # A file may be named after a chat.
        nameless = summary | {"notes": list(report.notes), "left_out": len(report.left_out)}
        nameless["alerts"] = [alert | {"chats": []} for alert in summary["alerts"]]
        tracker.client.log_dict(run, nameless, SUMMARY)

    create_markdown_artifact(markdown(report), key="report", description="The night's findings")
    rows = [
        {
            "figure": name.replace("_", "-"),
            **{end: _percent(value) for end, value in figure.items()},
        }
        for name, figure in ranges.items()
    ]
    about = "Shares dissatisfied, then each method for non-raters"
    create_table_artifact(rows, key="estimate", description=about)


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"
