"""The workspace's MLflow, or the team's."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run

from unheard.tracking.storage import mlflow_uri
from unheard.workspace.layout import Workspace


@dataclass(frozen=True)
class Tracker:
    """An experiment's address. It holds no connection, so it can go to a worker."""

    uri: str
    experiment_id: str

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        servers, artifacts = workspace.settings.servers, (workspace.mlflow / "artifacts").as_uri()
        with FileLock(workspace.mlflow / "setup.lock"):
            uri = mlflow_uri(workspace)
            client = MlflowClient(uri, uri)
            if experiment := client.get_experiment_by_name(servers.model_name):
                if experiment.lifecycle_stage == "deleted":
                    client.restore_experiment(experiment.experiment_id)
                return cls(uri, experiment.experiment_id)
            location = None if servers.mlflow_url else artifacts
            return cls(uri, client.create_experiment(servers.model_name, location))

    @property
    def client(self) -> MlflowClient:
        return MlflowClient(self.uri, self.uri)

    def find(self, **tags: str) -> list[Run]:
        """The runs with these tags, oldest first. The values are our own, never a user's."""
        condition = " and ".join(f"tags.{name} = '{value}'" for name, value in tags.items())
        order = ["attributes.start_time ASC"]
        return list(
            self.client.search_runs(
                [self.experiment_id], condition, order_by=order, max_results=50_000
            )
        )

    @contextmanager
    def run(self, name: str, tags: Mapping[str, str], resume: str | None = None) -> Iterator[str]:
        """A run's id. The run ends as finished or failed with the block."""
        client = self.client
        run_id = (
            resume
            or client.create_run(self.experiment_id, tags=dict(tags), run_name=name).info.run_id
        )
        status = "FAILED"
        try:
            yield run_id
            status = "FINISHED"
        finally:
            client.set_terminated(run_id, status)

    def log(
        self,
        run_id: str,
        metrics: Mapping[str, float | None] | None = None,
        params: Mapping[str, object] | None = None,
        step: int = 0,
    ) -> None:
        now = int(time.time() * 1000)
        self.client.log_batch(
            run_id,
            [
                Metric(k, value, now, step)
                for k, value in (metrics or {}).items()
                if value is not None
            ],
            [Param(name, str(value)) for name, value in (params or {}).items()],
        )
