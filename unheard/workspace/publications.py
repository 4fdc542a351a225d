"""The dated report folders. `latest` points at the newest whole one."""

import json
import secrets
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import polars as pl

from unheard.files import replacing, sync, write_text
from unheard.spreadsheet import to_csv

PAGE, SUMMARY, SESSIONS = "report.html", "summary.json", "sessions.parquet"
REVIEW = "review.parquet"
# In a report's folder, this file spares its sessions from the nightly pruning.
KEEP = "keep-sessions"


@dataclass(frozen=True)
class Publication:
    folder: Path

    @classmethod
    def latest(cls, reports: Path) -> Self | None:
        """None also if it has been damaged since: no old report may stop a new one."""
        latest = cls((reports / "latest").resolve())
        try:
            latest.table("trend")
            return latest if latest.summary else None
        except (OSError, ValueError, pl.exceptions.PolarsError):
            return None

    @cached_property
    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = json.loads((self.folder / SUMMARY).read_bytes())
        return summary

    def table(self, name: str) -> pl.DataFrame:
        return pl.read_parquet(self.folder / f"{name}.parquet", glob=False)


def new_run_id() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H%M%SZ}-{secrets.token_hex(2)}"


def publish(
    reports: Path,
    summary: Mapping[str, Any],
    page: str,
    sessions: pl.DataFrame,
    tables: Mapping[str, pl.DataFrame],
) -> Publication:
    """The folder appears whole, under the run's id, or not at all. Needs the store's lock."""
    draft, folder, latest = reports / ".draft", reports / summary["run_id"], reports / "latest"
    shutil.rmtree(draft, ignore_errors=True)
    try:
        write_text(draft / PAGE, page)
        write_text(draft / SUMMARY, json.dumps(summary, indent=2, allow_nan=False) + "\n")
        write_parquet(draft / SESSIONS, sessions)
        for name, table in tables.items():
            write_table(draft / f"{name}.parquet", table)
        draft.rename(folder)
        sync(reports)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    if latest.is_dir() and not latest.is_symlink():  # some ways of copying turn a link into a copy
        shutil.rmtree(latest)
    with replacing(latest) as link:
        link.symlink_to(folder.name, target_is_directory=True)
    return Publication(folder)


def surplus_sessions(reports: Path, keep: int | None) -> list[Path]:
    """The session tables of all reports but the newest `keep`."""
    newest = (reports / "latest").resolve()
    folders = [folder for folder in reports.glob("????-??-??T*Z-*/") if folder != newest]
    older = sorted(folders, reverse=True)[keep - 1 :] if keep else []
    return [folder / SESSIONS for folder in older if (folder / SESSIONS).exists()]


def prune(reports: Path, keep: int | None, *, even_if_kept: bool = False) -> list[int]:
    """Deletes those tables, and gives their sizes. The figures stay. Needs the store's lock."""
    sizes = []
    for table in surplus_sessions(reports, keep):
        if even_if_kept or not table.with_name(KEEP).exists():
            sizes.append(table.stat().st_size)
            table.unlink()
            table.with_name(KEEP).unlink(missing_ok=True)
    return sizes


def write_table(parquet: Path, table: pl.DataFrame) -> None:
    """With a copy as CSV beside it."""
    write_text(parquet.with_suffix(".csv"), to_csv(table))
    write_parquet(parquet, table)


def write_parquet(path: Path, table: pl.DataFrame) -> None:
    with replacing(path) as draft:
        table.write_parquet(draft)
