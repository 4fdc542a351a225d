"""What a report publishes beside its page, as `docs/outputs.md` gives it."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import polars as pl

from unheard.estimation import restatements
from unheard.report.content import Report
from unheard.report.opening import headline
from unheard.schema import Status, attributes


def figure_tables(report: Report) -> dict[str, pl.DataFrame]:
    analysis, restated = report.analysis, report.restatements
    if restated is None:
        restated = restatements(analysis.trend, analysis.trend, model_changed=False)
    return {
        "trend": analysis.trend,
        "changes": analysis.changes,
        "segments": analysis.segments,
        "restatements": restated,
    }


def summary(report: Report) -> dict[str, Any]:
    analysis, champion = report.analysis, report.champion
    counts = dict(report.sessions["status"].value_counts().iter_rows())
    first, last = [day.isoformat() for day in report.period] if report.period else (None, None)
    return analysis.bias.to_dict() | {
        "csat": analysis.csat and asdict(analysis.csat),
        "funnel": {"all": report.sessions.height} | {s.value: counts.get(s, 0) for s in Status},
        "model": {
            field: champion and getattr(champion, field) for field in ("name", "version", "auc")
        },
        "health": champion and champion.health and champion.health.to_dict(),
        "planner": report.outlook and asdict(report.outlook),
        "dissatisfied_up_to": report.dissatisfied_up_to,
        "period": {"start": first, "end": last, "timezone": report.timezone},
        "data_through": report.data_through and report.data_through.isoformat(),
        "synthetic": report.synthetic,
        "headline": headline(report),
        "notes": [*left_out_note(report.left_out), *report.notes],
        "left_out": list(report.left_out),
        "run_id": report.run_id,
    }


def left_out_note(files: Sequence[str]) -> list[str]:
    return [f"Left out of the drop folder, as unreadable: {', '.join(files)}"] if files else []


def session_rows(report: Report) -> pl.DataFrame:
    version = pl.lit(report.champion and report.champion.version, pl.Int32)
    return report.sessions.select(
        "session_id",
        "rating",
        "dissatisfied",
        pl.col("score").alias("p_dissatisfied"),
        pl.when(pl.col("score").is_not_null()).then(version).alias("model_version"),
        pl.col("status").cast(pl.String),
        "customer_id",
        "source",
        "started_at",
        "messages",
        "followup_rating",
        *attributes(report.sessions),
    )
