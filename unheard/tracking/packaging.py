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
    (script := folder / "mlflow_model.py").write_text(_ENTRY_SCRIPT)
    for name in _CARRIED:
        spec = find_spec(name)
        assert spec is not None
        assert spec.origin is not None
        shutil.copytree(
            Path(spec.origin).parent,
            folder.joinpath(*name.split(".")),
            ignore=shutil.ignore_patterns("__pycache__"),
            dirs_exist_ok=True,
        )
    mlflow.pyfunc.save_model(
        folder / "model",
        python_model=str(script),
        artifacts={"committee": str(folder / "committee")},
        code_paths=[str(folder / "unheard")],
        signature=False,  # the readers check the input, and take more than a schema could state
        pip_requirements=[need for need in requires("unheard") or [] if "extra ==" not in need],
    )
    return folder / "model"
