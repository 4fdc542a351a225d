"""A committee as an MLflow model that carries our code, so it runs without unheard installed."""

import shutil
from importlib.metadata import requires
from importlib.util import find_spec
from pathlib import Path

import mlflow

from unheard.models.committee import Committee

# Where unheard is imported already, this runs against that release and not the carried code. So
# it names one class and nothing else, and every release must keep that name.
_ENTRY_SCRIPT = """\
from mlflow.models import set_model

from unheard.tracking.scorer import ChatScorer

set_model(ChatScorer())
"""
# In a checkout, the last two stand beside the package's own folder.
_CARRIED = ("unheard", "unheard.lightning_modules", "unheard.conf")


def package(committee: Committee, folder: Path) -> Path:
    """Builds the model in an empty folder, and gives its place."""
    committee.save(folder / "committee")
    script = _write_code(folder, folder)
    mlflow.pyfunc.save_model(
        folder / "model",
        python_model=str(script),
        artifacts={"committee": str(folder / "committee")},
        code_paths=[str(folder / "unheard")],
        signature=False,  # the readers check the input, and take more than a schema could state
        pip_requirements=[need for need in requires("unheard") or [] if "extra ==" not in need],
    )
    return folder / "model"


def renew_code(model: Path) -> None:
    """Gives a stored model this release's code. Its own may name modules that have since moved."""
    shutil.rmtree(model / "code", ignore_errors=True)
    _write_code(model, model / "code")


def _write_code(script_folder: Path, package_folder: Path) -> Path:
    for name in _CARRIED:
        spec = find_spec(name)
        assert spec is not None
        assert spec.origin is not None
        shutil.copytree(
            Path(spec.origin).parent,
            package_folder.joinpath(*name.split(".")),
            ignore=shutil.ignore_patterns("__pycache__"),
            dirs_exist_ok=True,
        )
    (script := script_folder / "mlflow_model.py").write_text(_ENTRY_SCRIPT)
    return script
