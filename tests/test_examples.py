"""The docstrings' examples, the benchmarks' imports, and how the command starts."""

import doctest
import os
import pkgutil
import subprocess
import sys
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import pytest

import benchmarks
import unheard
from unheard import cli
from unheard.backtest import backtest
from unheard.estimation import analyse, check_health
from unheard.models.base import Model

PUBLIC = [unheard.estimate_bias, unheard.CellMatcher, analyse, check_health, backtest, Model]


@pytest.mark.parametrize("public", PUBLIC)
def test_a_public_name_has_an_example_that_holds(public):
    runner = doctest.DocTestRunner()
    for example in doctest.DocTestFinder().find(public):
        runner.run(example)
    assert runner.tries > 0
    assert runner.failures == 0


def test_the_version_is_printed():
    command = [Path(sys.executable).with_name("unheard"), "--version"]
    assert subprocess.check_output(command, text=True) == f"unheard {version('unheard')}\n"


def test_windows_is_pointed_to_wsl(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(SystemExit, match="WSL"):
        cli.main()


@pytest.mark.parametrize(("module", "switched_off"), [("tasks", "None"), ("flows", "1")])
def test_only_an_entry_point_changes_the_environment(module, switched_off):
    script = f"import os, unheard.{module}; print(os.environ.get('DO_NOT_TRACK'))"
    variables = {name: value for name, value in os.environ.items() if name != "DO_NOT_TRACK"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=variables, text=True)
    assert printed.strip() == switched_off


def test_every_benchmark_imports():
    pytest.importorskip("gensim")
    names = [it.name for it in pkgutil.walk_packages(benchmarks.__path__, "benchmarks.")]
    names.remove("benchmarks.__main__")
    assert all(map(import_module, names))
    assert "benchmarks.peers.tfidf" in names
