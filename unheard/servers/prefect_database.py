"""Getting the workspace's Prefect database ready for a server."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from unheard.workspace.databases import Database

# The database is in the folder that the process starts in, so no path has to fit into an address.
ADDRESS = {"PREFECT_SERVER_DATABASE_CONNECTION_URL": "sqlite+aiosqlite:///prefect.db"}
_UNFINISHED = "setup.unfinished"


def prepare(home: Path) -> None:
    """Before a server starts, since that would migrate in place, and could not say what failed."""
    with FileLock(home / "setup.lock"):
        if is_set_up(home):
            Database(home, "prefect").migrate(_upgrade)


def is_set_up(home: Path) -> bool:
    return Database(home, "prefect").file.exists() and not (home / _UNFINISHED).exists()


@contextmanager
def setting_up(home: Path) -> Iterator[None]:
    """Around a server's start. One at a time, and a first set-up that was killed starts over."""
    with FileLock(home / "setup.lock"):
        database, is_new = Database(home, "prefect"), not is_set_up(home)
        if is_new:
            (home / _UNFINISHED).touch()
            database.delete()
        yield
        if is_new:
            database.mark_current()
            (home / _UNFINISHED).unlink()


def _upgrade(copy: Path) -> None:
    done = subprocess.run(
        [sys.executable, "-P", "-m", "prefect", "server", "database", "upgrade", "--yes"],
        env=os.environ | ADDRESS | {"PREFECT_HOME": str(copy.parent)},
        cwd=copy.parent,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(" ".join(done.stdout.strip().splitlines()[-2:]))
