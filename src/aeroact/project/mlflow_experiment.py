"""The connection to MLflow, and what any kind of run logs."""

import logging
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import mlflow
from mlflow.entities import Metric, Param

from aeroact.addresses import redact_address
from aeroact.errors import AeroactError
from aeroact.project import paths
from aeroact.recognition.registry import DATABASE_FILE, describe_mlflow_error
from aeroact.utils.hashing import compute_cache_key

_MAX_METRIC_NAME_LENGTH, _SUFFIX_LENGTH = 250, 8


def escape_metric_name(name: str) -> str:
    """Return `name` if MLflow accepts it on every platform, or else a similar name that ends in a digest of `name`."""
    escaped = "/".join(re.sub(r"[^\w. -]|^\.|[. ]$", "_", part) or "_" for part in name.split("/"))
    if escaped == name and len(name) <= _MAX_METRIC_NAME_LENGTH:
        return name
    return f"{escaped[: _MAX_METRIC_NAME_LENGTH - _SUFFIX_LENGTH - 1]}_{compute_cache_key(name)[:_SUFFIX_LENGTH]}"


class MlflowExperiment:
    """The experiment at `MLFLOW_TRACKING_URI`, or in the project's mlflow.db."""

    def __init__(self) -> None:
        logging.getLogger("mlflow").setLevel(logging.WARNING)
        os.environ["MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT"] = "true"  # MLflow prints it with its password
        os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
        self._configured_uri = os.environ.get("MLFLOW_TRACKING_URI", "")
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME", "aeroact")
        artifact_uri = None if self._configured_uri else (paths.get_root() / "mlruns").as_uri()
        self._tracking_uri = self._configured_uri or f"sqlite:///{paths.get_root() / DATABASE_FILE}"
        with self._translate_errors(Exception):  # from MLflow, the database or the network
            self._client = client = mlflow.MlflowClient(self._tracking_uri)
            existing = client.get_experiment_by_name(name)
            if existing and existing.lifecycle_stage == "deleted":
                client.restore_experiment(existing.experiment_id)
            self._experiment_id = existing.experiment_id if existing else client.create_experiment(name, artifact_uri)

    @contextmanager
    def open_run(self, name: str, parameters: Mapping[str, object]) -> Iterator[str]:
        """Yield the id of a new run with `name` and `parameters`, which ends with the block."""
        with self._translate_errors():
            run_id = self._client.create_run(self._experiment_id, run_name=name).info.run_id
            status = "FAILED"
            try:
                self._client.log_batch(run_id, params=[Param(key, str(value)) for key, value in parameters.items()])
                yield run_id
                status = "FINISHED"
            finally:
                self._client.set_terminated(run_id, status)

    def log_files(self, run_id: str, file_paths: Iterable[Path]) -> None:
        """Log the files or directories at `file_paths` to `run_id`."""
        for path in file_paths:
            self._client.log_artifact(run_id, str(path))

    def log_metrics(
        self, run_id: str, metrics: Mapping[str, float], step: int = 0, model_id: str | None = None
    ) -> None:
        """Log `metrics` at `step` to `run_id`, and to the model `model_id`."""
        timestamp = int(time.time() * 1000)
        batch = [Metric(escape_metric_name(key), x, timestamp, step, model_id=model_id) for key, x in metrics.items()]
        self._client.log_batch(run_id, batch)

    def _get_url(self, run_id: str) -> str | None:
        if not self._configured_uri.startswith(("http://", "https://")):
            return None
        return f"{redact_address(self._configured_uri).rstrip('/')}/#/experiments/{self._experiment_id}/runs/{run_id}"

    @contextmanager
    def _translate_errors(self, error_type: type[Exception] = mlflow.MlflowException) -> Iterator[None]:
        try:
            yield
        except error_type as error:
            source = "MLFLOW_TRACKING_URI" if self._configured_uri else DATABASE_FILE  # the URI may contain a password
            raise AeroactError(f"{source}: MLflow cannot be used ({describe_mlflow_error(error)})") from None
