"""Pointing this process at a Prefect. It must happen before Prefect is imported."""

import atexit
import os
import secrets
from contextlib import ExitStack
from pathlib import Path
from urllib.request import getproxies

from filelock import BaseFileLock, FileLock, Timeout

from unheard.servers import prefect_database
from unheard.servers.launch import address_of, listen, server
from unheard.workspace.layout import Workspace


def enter_workspace(workspace: Workspace, config: Path | None) -> None:
    """Sets what this process and its children read: the workspace, and Prefect's home in it."""
    os.environ.update(
        UNHEARD_WORKSPACE=str(workspace.root),
        UNHEARD_CONFIG=str(config.resolve()) if config else "",
        PREFECT_HOME=str(workspace.prefect),
        PREFECT_LOGGING_EXTRA_LOGGERS="unheard",
        PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW="ignore",
        PREFECT_RESULTS_PERSIST_BY_DEFAULT="false",
        PREFECT_SERVER_EPHEMERAL_ENABLED="false",
        # A proxy must not be asked for our own servers.
        no_proxy=f"{getproxies().get('no', '')},127.0.0.1,localhost".lstrip(","),
    )
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")  # it would spoil --json
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "WARNING")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    if auth := workspace.settings.servers.auth:
        os.environ["PREFECT_API_AUTH_STRING"] = auth.get_secret_value()
        os.environ["UNHEARD_SERVERS__AUTH"] = auth.get_secret_value()


def connect(workspace: Workspace) -> None:
    """To the team's Prefect, else to a running `unheard serve`, else to a server of our own."""
    url = workspace.settings.servers.prefect_url or served_url(workspace)
    if url is None:
        prefect_database.prepare(workspace.prefect)
        listener, password = listen("127.0.0.1", 0), f"unheard:{secrets.token_hex()}"
        url = f"{address_of(listener)}/api"
        os.environ["PREFECT_API_AUTH_STRING"] = password
        variables = prefect_variables(url, password)
        stack = ExitStack()
        stack.enter_context(server("private-prefect", listener, variables, workspace.prefect))
        # Registered before Prefect's own exit hooks, so it runs after they have sent the last logs.
        atexit.register(stack.close)
        os.environ["PREFECT_API_REQUEST_TIMEOUT"] = "300"  # the first request waits for start-up
    os.environ["PREFECT_API_URL"] = url


def prefect_variables(url: str, auth: str | None) -> dict[str, str]:
    """The settings of a Prefect server whose database is in the folder that it starts in."""
    return {
        "PREFECT_API_URL": url,
        **prefect_database.ADDRESS,
        "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": url.removesuffix("/api"),
        **({"PREFECT_SERVER_API_AUTH_STRING": auth} if auth else {}),
    }


def serving_lock(workspace: Workspace) -> BaseFileLock:
    return FileLock(workspace.prefect / "serve.lock", blocking=False)


def served_url_file(workspace: Workspace) -> Path:
    return workspace.prefect / "serve.url"


def served_url(workspace: Workspace) -> str | None:
    """The file counts only while its writer holds the lock, so a killed server leaves no trap."""
    file = served_url_file(workspace)
    if not file.exists():
        return None
    try:
        with serving_lock(workspace):
            file.unlink(missing_ok=True)
            return None
    except Timeout:
        return file.read_text() if file.exists() else None
