"""Publishing a report: to the workspace, to MLflow and to Prefect."""

import polars as pl
from prefect.artifacts import create_markdown_artifact, create_table_artifact

from unheard.models.committee import Version
from unheard.report import outputs
from unheard.report.assembly import build_report
from unheard.report.content import Report
from unheard.report.page import render
from unheard.report.summary import markdown
from unheard.store.tables import Store
from unheard.tasks.steps import step
from unheard.tracking.tracker import Tracker
from unheard.workspace.layout import Workspace
from unheard.workspace.publications import SUMMARY, Publication, new_run_id, publish
from unheard.workspace.settings import Settings

_GROUPS = ("raters", "non_raters", "overall", "gap")


@step
def make_report(
    store: Store,
    settings: Settings,
    sessions: pl.DataFrame,
    champion: Version | None,
    previous: Publication | None,
) -> Report:
    return build_report(store, settings, sessions, champion, previous, new_run_id())


@step
def publish_report(workspace: Workspace, store: Store, report: Report) -> Publication:
    return publish(
        workspace.reports,
        outputs.summary(report) | {"table_versions": store.data_versions},
        render(report),
        outputs.session_rows(report),
        outputs.figure_tables(report),
    )


@step
def record_night(tracker: Tracker, report: Report, publication: Publication) -> None:
    """Aggregates only: the page and the session table name sessions, so they stay at home."""
    summary = publication.summary
    ranges = {name: summary[name] for name in _GROUPS} | summary["methods"]
    metrics = {
        f"{name}_{end}": value for name, figure in ranges.items() for end, value in figure.items()
    }
    metrics |= {"sessions": summary["sessions"], "rated": summary["rated"], "auc": summary["auc"]}
    described = {name: summary[name] for name in ("verdict", "basis", "data_through")}
    with tracker.run(f"nightly {report.run_id}", {"kind": "nightly"}) as run:
        tracker.log(run, metrics, described | {"model_version": summary["model"]["version"]})
        tracker.client.log_artifact(run, publication.folder / SUMMARY)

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
