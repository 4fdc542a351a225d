import ast
import os
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent


TOP_FOLDERS = ("unheard", "flows", "tasks", "lightning_modules", "conf")


def source_files():
    found = (file for name in TOP_FOLDERS for file in (ROOT / name).rglob("*"))
    return [file for file in found if "__pycache__" not in file.parts and not file.is_dir()]


def test_the_tree_has_no_links_and_declares_all_that_it_imports():
    assert [
        path for name in TOP_FOLDERS for path in (ROOT / name).rglob("*") if path.is_symlink()
    ] == []
    imported = {
        name.split(".")[0]
        for file in source_files()
        if file.suffix == ".py"
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for name in (
            [node.module] if isinstance(node, ast.ImportFrom) else [it.name for it in node.names]
        )
    }
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needs = project["dependencies"] + project["optional-dependencies"]["dask"]
    declared = {canonicalize_name(Requirement(need).name) for need in needs}
    providers = packages_distributions()
    assert [
        name
        for name in sorted(imported - sys.stdlib_module_names - {"unheard"})
        if declared.isdisjoint(map(canonicalize_name, providers.get(name, [name])))
    ] == []


def test_a_built_wheel_is_whole_and_runs_the_demo_beside_a_users_own_flows_and_tasks(tmp_path):
    source, site, project = tmp_path / "source", tmp_path / "site", tmp_path / "project"
    for name in TOP_FOLDERS:
        shutil.copytree(ROOT / name, source / name)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index"]
    subprocess.run([*pip, "--no-build-isolation", "--target", site, source], check=True)
    assert {path.name.split("-")[0] for path in site.iterdir()} == {"bin", "unheard"}
    places = (file.relative_to(ROOT).as_posix().removeprefix("unheard/") for file in source_files())
    assert [place for place in places if not (site / "unheard" / place).exists()] == []

    (project / "flows").mkdir(parents=True)
    for own in ("flows/__init__.py", "tasks.py"):
        (project / own).write_text("raise SystemExit('the wrong module was imported')")
    (project / "quick.yaml").write_text("grids: [{model: role_linear}]")
    variables = os.environ | {
        "PYTHONPATH": f"{project}:{site}",
        "UNHEARD_TRAIN__SEARCH": "quick.yaml",
    }
    where = [sys.executable, "-c", "import unheard.flows; print(unheard.flows.__file__)"]
    assert subprocess.check_output(where, cwd=project, env=variables, text=True).startswith(
        str(site)
    )
    subprocess.run(
        [site / "bin/unheard", "demo", "--sessions", "2500"], cwd=project, env=variables, check=True
    )
    assert "RoleLinear" in (project / "demo/reports/latest/report.html").read_text()
