"""What the tests of the flows share, apart from fixtures."""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path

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


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=180, pause=0.2):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return result
