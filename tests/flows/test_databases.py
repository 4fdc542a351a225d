"""Databases with the schema of an older MLflow, Optuna or Prefect."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from alembic import command
from mlflow.store.db.utils import _get_alembic_config

from unheard.errors import InputError
from unheard.flows.nightly import nightly
from unheard.flows.train import train
from unheard.servers.prefect_database import ADDRESS

# Is killed when a migration has changed its copy, and not yet written it back.
KILLED_MIDWAY = """
import os, signal, sys
from pathlib import Path
from mlflow.db import upgrade
from unheard.workspace.databases import Database

def upgrade_and_die(copy):
    upgrade.main([f"sqlite:///{copy}"], standalone_mode=False)
    os.kill(os.getpid(), signal.SIGKILL)

Database(Path(sys.argv[1]), "mlflow").migrate(upgrade_and_die)
"""


def sql(file, statement):
    with closing(sqlite3.connect(file)) as connection, connection:
        return connection.execute(statement).fetchall()


def revision(file):
    return sql(file, "SELECT version_num FROM alembic_version")


@pytest.fixture
def older_mlflow(trained):
    file = trained.root / "mlflow/mlflow.db"
    current = revision(file)
    command.downgrade(_get_alembic_config(f"sqlite:///{file}"), "-1")
    assert revision(file) != current
    return file


def test_mlflows_database_migrates_by_itself_even_after_a_kill(trained, first_run, older_mlflow):
    before, names = older_mlflow.read_bytes(), set(os.listdir(older_mlflow.parent))  # noqa: PTH208
    killed = subprocess.run([sys.executable, "-c", KILLED_MIDWAY, older_mlflow.parent])
    assert (killed.returncode, older_mlflow.read_bytes()) == (-signal.SIGKILL, before)
    nightly(full=True)
    assert trained.figures == first_run.figures
    assert revision(older_mlflow) == revision(first_run.root / "mlflow/mlflow.db")
    assert {file.name for file in older_mlflow.parent.iterdir()} == names


def test_a_teams_database_is_never_migrated(trained, older_mlflow):
    before = older_mlflow.read_bytes()
    trained.configure(servers={"mlflow_url": f"sqlite:///{older_mlflow}"})
    with pytest.raises(InputError, match="does not migrate"):
        nightly()
    assert older_mlflow.read_bytes() == before


def test_a_database_from_a_newer_library_is_refused_unchanged(trained):
    sql(
        file := trained.root / "mlflow/mlflow.db", "UPDATE alembic_version SET version_num = 'next'"
    )
    with pytest.raises(InputError, match="If a newer mlflow wrote it"):
        nightly()
    assert revision(file) == [("next",)]


def test_optunas_database_migrates_by_itself(trained):
    file = trained.root / "optuna/optuna.db"
    current, studies = revision(file), sql(file, "SELECT * FROM studies")
    sql(file, "DROP INDEX ix_trials_study_id")  # what this revision lacks
    sql(file, "UPDATE alembic_version SET version_num = 'v3.0.0.d'")
    trained.search({"grids": [{"model": "role_linear"}]})
    trained.configure(servers={"optuna_url": f"sqlite:///{file}"})
    with pytest.raises(InputError, match="does not migrate"):
        train()
    assert revision(file) != current
    trained.configure()
    assert train()["version"] == 2
    assert (revision(file), sql(file, "SELECT * FROM studies")[:-1]) == (current, studies)


def test_prefects_database_migrates_by_itself(trained):
    trained.cli("features")
    file = trained.workspace.prefect / "prefect.db"
    current = revision(file)
    downgrade = [sys.executable, "-m", "prefect", "server", "database", "downgrade", "--yes"]
    subprocess.run(downgrade, env=os.environ | ADDRESS, cwd=file.parent, check=True)
    assert revision(file) != current
    trained.cli("features")
    assert (revision(file), sql(file, "SELECT count(*) FROM flow_run")) == (current, [(2,)])
    assert list(file.parent.glob(".migrating*")) == []
