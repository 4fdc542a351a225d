"""A child process that serves Prefect or MLflow on a socket it inherits.

It stops when its standard input closes, so it cannot outlive its parent, even after `kill -9`.
"""

import base64
import gc
import os
import secrets
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import cast

import uvicorn
from filelock import FileLock
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send


def main(kind: str, descriptor: str) -> None:
    gc.disable()  # start-up makes millions of lasting objects, and collecting finds nothing
    listener = socket.socket(fileno=int(descriptor))
    auth = os.environ.get("UNHEARD_SERVERS__AUTH")
    with ExitStack() as starting:
        if kind == "mlflow":
            app = _with_password(_mlflow_app(), auth) if auth else _mlflow_app()
        else:
            from prefect.server.api.server import create_app

            starting.enter_context(_migrating(Path(os.environ["PREFECT_HOME"])))
            app = create_app(ephemeral=kind == "private-prefect", final=True)
        if not auth:
            address = listener.getsockname()[0]
            # Keeps out web pages that point their own name at this machine.
            app = TrustedHostMiddleware(app, ["localhost", address, f"[{address}]"])
        server = _Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=3))
        server.starting = starting
        threading.Thread(target=_stop_with_parent, args=[server], daemon=True).start()
        server.run([listener])
    os._exit(0)  # all is saved, and the interpreter would take another half second to wind down


class _Server(uvicorn.Server):
    starting: ExitStack

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            self.starting.close()
        gc.freeze()
        gc.enable()


def _stop_with_parent(server: uvicorn.Server) -> None:
    sys.stdin.read()
    server.should_exit = True


@contextmanager
def _migrating(home: Path) -> Iterator[None]:
    """One server at a time sets up the database, and a first set-up that was killed starts over."""
    with FileLock(home / "setup.lock"):
        unfinished, database = home / "setup.unfinished", home / "prefect.db"
        if unfinished.exists() or not database.exists():
            unfinished.touch()
            for leftover in [*home.glob("prefect.db*"), *home.glob("memo_store.toml")]:
                leftover.unlink()
        yield
        unfinished.unlink(missing_ok=True)


def _mlflow_app() -> ASGIApp:
    from mlflow.server import constants

    os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = os.environ["MLFLOW_TRACKING_URI"]
    from mlflow.server.fastapi_app import app

    return cast(ASGIApp, app)


def _with_password(app: ASGIApp, auth: str) -> ASGIApp:
    expected = b"Basic " + base64.b64encode(auth.encode())
    refusal = PlainTextResponse("Sign in.", 401, {"WWW-Authenticate": 'Basic realm="MLflow"'})

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await app(scope, receive, send)
        headers = dict(scope["headers"])
        if not secrets.compare_digest(headers.get(b"authorization", b""), expected):
            return await refusal(scope, receive, send)
        # Under any name but localhost, MLflow takes its own pages for another site's.
        if headers.get(b"origin", b"").partition(b"://")[2] == headers.get(b"host"):
            scope["headers"] = [pair for pair in scope["headers"] if pair[0] != b"origin"]
        return await app(scope, receive, send)

    return guarded


if __name__ == "__main__":
    main(*sys.argv[1:])
