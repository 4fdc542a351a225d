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

from unheard.files import replacing, write_text
from unheard.spreadsheet import to_csv

PAGE, SUMMARY, SESSIONS = "report.html", "summary.json", "sessions.parquet"


@dataclass(frozen=True)
class Publication:
    folder: Path

    @classmethod
    def latest(cls, reports: Path) -> Self | None:
        folder = (reports / "latest").resolve()
        return cls(folder) if (folder / SUMMARY).exists() else None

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
            write_parquet(draft / f"{name}.parquet", table)
            write_text(draft / f"{name}.csv", to_csv(table))
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    if latest.is_dir() and not latest.is_symlink():  # some ways of copying turn a link into a copy
        shutil.rmtree(latest)
    with replacing(latest) as link:
        link.symlink_to(folder.name, target_is_directory=True)
    return Publication(folder)


def write_parquet(path: Path, table: pl.DataFrame) -> None:
    with replacing(path) as draft:
        table.write_parquet(draft)
