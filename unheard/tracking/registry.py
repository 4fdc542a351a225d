"""The registered model's versions, and which of them is the champion."""

from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote, urlparse
from zipfile import BadZipFile

import mlflow
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException
from pydantic import ValidationError

from unheard.errors import InputError, damaged
from unheard.files import sync
from unheard.models.committee import Committee, Version
from unheard.models.families import family_named
from unheard.tracking.packaging import package
from unheard.tracking.tracker import Tracker
from unheard.workspace.layout import Workspace

ALIAS = "champion"


class Registry:
    def __init__(self, workspace: Workspace) -> None:
        self.tracker = Tracker.of(workspace)
        self._client, self._name = self.tracker.client, workspace.settings.servers.model_name

    @property
    def champion_number(self) -> int | None:
        model = self._model()
        return int(model.aliases[ALIAS]) if model and ALIAS in model.aliases else None

    @property
    def pinned(self) -> bool:
        model = self._model()
        return bool(model and model.tags.get("pinned") == str(self.champion_number))

    def champion(self) -> Version | None:
        number = self.champion_number
        return None if number is None else self.load(number)

    def versions(self) -> list[ModelVersion]:
        found = self._client.search_model_versions(f"name = '{self._name}'")
        return sorted(found, key=lambda version: int(version.version))

    def load(self, number: int) -> Version:
        version = self._version(number)
        try:
            with TemporaryDirectory() as folder:
                stored = mlflow.artifacts.download_artifacts(
                    run_id=version.run_id,
                    artifact_path="model/artifacts/committee",
                    dst_path=folder,
                    tracking_uri=self.tracker.uri,
                )
                return Version(number, Committee.load(Path(stored), family_named))
        except (BadZipFile, EOFError, FileNotFoundError, ValidationError, MlflowException):
            if not (source := version.source or "").startswith("file:"):
                raise
            raise damaged(_path(source), f"gives up model version {number}") from None

    def delete(self, number: int) -> None:
        self._client.delete_model_version(self._name, str(number))

    def from_search(self, search_id: str) -> Version | None:
        same = [v for v in self.versions() if v.tags.get("search_id") == search_id]
        return self.load(int(same[0].version)) if same else None

    def register(self, committee: Committee, run_id: str) -> Version:
        source = f"{self._client.get_run(run_id).info.artifact_uri}/model"
        with TemporaryDirectory() as folder:
            self._client.log_artifacts(run_id, str(package(committee, Path(folder))), "model")
        if source.startswith("file:"):
            sync(*_path(source).glob("artifacts/**/*"))
        if self._model() is None:
            self._client.create_registered_model(self._name)
        version = self._client.create_model_version(
            self._name,
            source,
            run_id,
            tags={
                "search_id": committee.provenance.id,
                "model": committee.title,
                "auc": f"{committee.provenance.metrics['auc']:.3f}",
            },
        )
        return Version(int(version.version), committee)

    def promote(self, number: int, *, pin: bool = False, remember: bool = True) -> None:
        """Gives a version the alias, and remembers whom it took over from."""
        holder = self.champion_number
        if remember and holder not in (None, number):
            self._client.set_model_version_tag(self._name, str(number), "succeeded", holder)
        # The pin names its version, so it holds only once the alias has followed.
        self._client.set_registered_model_tag(self._name, "pinned", number if pin else "no")
        self._client.set_registered_model_alias(self._name, ALIAS, str(number))

    def predecessor(self, number: int) -> int:
        if (before := self._version(number).tags.get("succeeded")) is None:
            raise InputError(f"Version {number} took over from no other, so there is no way back.")
        return int(before)

    def _model(self) -> RegisteredModel | None:
        found = self._client.search_registered_models(f"name = '{self._name}'")
        return self._client.get_registered_model(self._name) if found else None

    def _version(self, number: int) -> ModelVersion:
        for version in self.versions():
            if int(version.version) == number:
                return version
        raise InputError(f"There is no model version {number}. `unheard champion` lists them.")


def _path(uri: str) -> Path:
    return Path(unquote(urlparse(uri).path))
