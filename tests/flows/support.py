"""What the tests of the flows share, apart from fixtures."""

import json
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import yaml

from unheard.workspace.layout import Workspace

QUICK_SEARCH = {"grids": [{"model": "role_linear", "l2": [1.0, 3.0]}, {"model": "ngram"}]}
FIGURES = [
    "sessions",
    "rated",
    "raters",
    "non_raters",
    "overall",
    "gap",
    "verdict",
    "methods",
    "model",
]
# Runs a command, and does something nasty just before the nth call of one function.
SABOTEUR = """
import itertools, os, pkgutil, resource, signal, sys
from unheard import cli
from unheard.servers import connect

(target, nth, deed), sys.argv[1:] = sys.argv[1:4], sys.argv[4:]
really_connect, calls = connect.connect, itertools.count(1)

def connect_then_tamper(workspace):
    really_connect(workspace)
    owner, name = target.rsplit(".", 1)
    owner = pkgutil.resolve_name(owner)
    original = getattr(owner, name)

    def tampered(*args, **kwargs):
        if next(calls) == int(nth):
            exec(deed)
        return original(*args, **kwargs)

    setattr(owner, name, tampered)

connect.connect = connect_then_tamper
cli.main()
"""
KILL = "os.kill(os.getpid(), signal.SIGKILL)"


class Desk:
    """A workspace, as a user and the flows see it."""

    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        if not (root / "unheard.yaml").exists():
            self.search(QUICK_SEARCH)
            self.configure()

    def configure(self, **sections):
        defaults = {"train": {"search": "quick.yaml"}, "followup": {"max_age_days": None}}
        (self.root / "unheard.yaml").write_text(yaml.safe_dump(defaults | sections))

    def search(self, content):
        (self.root / "quick.yaml").write_text(yaml.safe_dump(content))

    def command(self, *arguments):
        return [
            Path(sys.executable).with_name("unheard"),
            *map(str, arguments),
            "--workspace",
            self.root,
        ]

    def cli(self, *arguments, status=0):
        done = subprocess.run(self.command(*arguments), capture_output=True, text=True, timeout=600)
        assert done.returncode == status, done.stderr
        return done

    @property
    def workspace(self):
        return Workspace.at(self.root)

    @property
    def latest(self):
        return self.root / "reports/latest"

    @property
    def summary(self):
        return json.loads((self.latest / "summary.json").read_text())

    @property
    def figures(self):
        return {name: self.summary[name] for name in FIGURES}

    @property
    def sessions(self):
        return pl.read_parquet(self.latest / "sessions.parquet")


def files_holding(root, *needles):
    """Every file of a workspace is searched, as bytes and as what it decodes to."""
    found = []
    for file in (path for path in root.rglob("*") if path.is_file()):
        content = file.read_bytes()
        if content.startswith(b"PAR1"):
            content += pl.read_parquet(content).write_ndjson().encode()
        elif file.suffix == ".npz":
            content += str(
                [array.tolist() for array in np.load(file).values() if array.dtype.kind in "US"]
            ).encode()
        if any(needle.encode() in content for needle in needles):
            found.append(file.relative_to(root))
    return found


def sabotage(desk, stage, deed, *arguments):
    command = [
        sys.executable,
        "-c",
        SABOTEUR,
        *map(str, stage),
        deed,
        *desk.command(*arguments)[1:],
    ]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def kill_at(desk, stage, *arguments):
    killed = sabotage(desk, stage, KILL, *arguments)
    assert killed.returncode == -signal.SIGKILL, (stage, killed.stderr)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=180, pause=0.2):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return result
