"""Finding the committee behind the stored scores, without MLflow where its files are at hand."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING
from zipfile import BadZipFile

from unheard.errors import InputError, damaged
from unheard.workspace.layout import Workspace

if TYPE_CHECKING:
    from unheard.models.committee import Committee

_COMMITTEES = "artifacts/*/artifacts/model/artifacts/committee"


def scoring_committee(workspace: Workspace, model_id: str | None) -> "Committee | None":
    """The committee with this provenance, or else the champion, if there is one.

    Each import waits until it is needed, since it takes longer than all else that `show` does.
    """
    is_remote = workspace.settings.servers.mlflow_url is not None
    folders = [] if is_remote else sorted(workspace.mlflow.glob(_COMMITTEES))
    if not (folders or is_remote):
        return None

    from unheard.models.committee import Committee, provenance_in
    from unheard.models.families import family_named

    for folder in folders:
        with suppress(OSError, ValueError):  # half written, or damaged: the registry can tell
            if provenance_in(folder).id == model_id:
                try:
                    return Committee.load(folder, family_named)
                except (BadZipFile, EOFError):
                    raise damaged(folder, "gives up that model version") from None
    return _from_registry(workspace, model_id)


def _from_registry(workspace: Workspace, model_id: str | None) -> "Committee | None":
    from mlflow.exceptions import MlflowException
    from sqlalchemy.exc import SQLAlchemyError

    from unheard.tracking.registry import Registry

    # Someone is waiting, and MLflow would go on trying for minutes.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "15")
    try:
        registry = Registry(workspace)
        version = (registry.from_search(model_id) if model_id else None) or registry.champion()
    except (MlflowException, SQLAlchemyError):  # their words may hold a password
        raise InputError("MLflow did not give the model. `unheard champion` shows why.") from None
    return version.committee if version else None
