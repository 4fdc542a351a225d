"""The SQLite files in which Prefect, MLflow and Optuna keep a workspace's records."""

import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from unheard.errors import InputError, damaged
from unheard.files import replacing, write_text

Library = Literal["prefect", "mlflow", "optuna"]

LOST_WITH: dict[Library, str] = {
    "prefect": "the history of runs, and any blocks such as a webhook",
    "mlflow": "the record of experiments and models, so `unheard train` must follow",
    "optuna": "the finished trials of past searches",
}
_BUSY_SECONDS = 120
_QUICKLY_CHECKED_BYTES = 32 << 20
_REVISION = "SELECT version_num FROM alembic_version ORDER BY 1"


@dataclass(frozen=True)
class Database:
    """Whoever creates or migrates one must hold a lock on it."""

    folder: Path
    library: Library

    @property
    def file(self) -> Path:
        return self.folder / f"{self.library}.db"

    def connect(self) -> "closing[sqlite3.Connection]":
        return closing(sqlite3.connect(self.file, timeout=_BUSY_SECONDS))

    def create(self, build: Callable[[Path], object]) -> None:
        """Built aside, since a half-made schema never opens."""
        with replacing(self.file) as draft:
            build(draft)
        self.mark_current()

    def migrate(self, upgrade: Callable[[Path], object]) -> None:
        """Brings the schema to that of the installed library, unless it is known to be there.

        The libraries' migrations are not atomic. So a copy is migrated, and SQLite writes it back
        in one transaction.
        """
        for left_by_a_kill in self.folder.glob(".migrating-*"):
            shutil.rmtree(left_by_a_kill, ignore_errors=True)
        is_current = self._mark.exists() and self._mark.read_bytes() == self._state().encode()
        if not is_current or self.file.stat().st_size < _QUICKLY_CHECKED_BYTES:
            self.check()
        if is_current:
            return
        with TemporaryDirectory(prefix=".migrating-", dir=self.folder) as aside:
            draft = Path(aside, self.file.name)
            with self.connect() as live, closing(sqlite3.connect(draft)) as copy:
                live.backup(copy)
            try:
                upgrade(draft)
            except Exception as error:
                raise InputError(
                    f"{self.file} cannot be migrated to {self.library} {version(self.library)}, "
                    f"and is unchanged. If a newer {self.library} wrote it, install that again. "
                    f"The cause: {error}"
                ) from None
            with self.connect() as live, closing(sqlite3.connect(draft)) as copy:
                if _revision(copy) != _revision(live):
                    copy.backup(live)
        self.mark_current()

    def mark_current(self) -> None:
        write_text(self._mark, self._state())

    def check(self) -> None:
        """Reads every page."""
        self._state()
        if self._ask("PRAGMA quick_check") != ["ok"]:
            raise self._damaged()

    def delete(self) -> None:
        for file in sorted(self.folder.glob(f"{self.file.name}*"), reverse=True):
            file.unlink()  # the journals first: they must never meet another database

    @property
    def _mark(self) -> Path:
        return self.folder / f"{self.file.name}.checked"

    def _state(self) -> str:
        """The library's release and the schema's revision. A file that is cut short fails here."""
        revision = self._ask(_REVISION)
        if not revision or self.file.stat().st_size % int(self._ask("PRAGMA page_size")[0]):
            raise self._damaged()
        return f"{self.library} {version(self.library)}, schema {' '.join(revision)}\n"

    def _ask(self, query: str) -> list[str]:
        try:
            with self.connect() as connection:
                return [answer for (answer,) in connection.execute(query)]
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERR")):
                raise self._damaged() from None
            raise OSError(f"{self.file}: {error}") from None

    def _damaged(self) -> InputError:
        return damaged(self.file, f"starts it afresh, and loses {LOST_WITH[self.library]}")


def _revision(connection: sqlite3.Connection) -> list[object]:
    return connection.execute(_REVISION).fetchall()
