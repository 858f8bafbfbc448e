"""MLflow: one complete run for each distinct result.

`train` opens a run, so that its parameters and curves can be watched. `report` completes it, or creates a new run from
the files on disk if training was skipped: DVC may have restored its outputs, or only a later parameter changed.
"""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path
from typing import Any

import mlflow
import polars as pl
from mlflow.entities import Param, Run

from aeroact.project import paths
from aeroact.project.lineage import SWEEP_PREFIX, Lineage
from aeroact.project.mlflow_experiment import MlflowExperiment
from aeroact.utils.hashing import compute_cache_key, hash_file

_TRAINING_TAG, _CHECKPOINT_TAG, _RESULT_TAG = "aeroact.training", "aeroact.checkpoint", "aeroact.result"
_RUN_KEY_TAG = "aeroact.run_key"
_ARTIFACTS = (paths.BUNDLE, paths.REPORT, paths.PREDICTIONS, paths.EVENTS, paths.SPANS, paths.CLASSES)


@dataclass(frozen=True)
class ResultRun:
    """The run of a result. It has a `url` if it is on a tracking server."""

    id: str
    name: str
    url: str | None
    is_complete: bool


class MlflowLogger(MlflowExperiment):
    """Logs the runs of `lineage`."""

    def __init__(self, lineage: Lineage) -> None:
        super().__init__()
        mlflow.set_tracking_uri(self._tracking_uri)  # only the fluent API logs models; a stage is its own process
        self._lineage = lineage

    def log_epoch(self, run_id: str, row: Mapping[str, Any]) -> None:
        """Log the metrics in `row` to `run_id`, with `row["epoch"]` as their step."""
        self.log_metrics(run_id, {key: value for key, value in row.items() if key != "epoch"}, row["epoch"])

    @contextmanager
    def open_training_run(self, checkpoint: Path, key: str) -> Iterator[str]:
        """Yield the id of a run that is to write `checkpoint`; it is deleted if another run has the same checkpoint.

        Unfinished runs with the same `key` are marked as killed, and their epochs are logged again.
        """
        with self._translate_errors():
            for run in self._find_runs(_TRAINING_TAG, key):
                if _CHECKPOINT_TAG not in run.data.tags:
                    self._client.set_terminated(run.info.run_id, "KILLED")
            with mlflow.start_run(run_id := self._create_run({_TRAINING_TAG: key})):
                yield run_id
            if self._find_runs(_CHECKPOINT_TAG, digest := hash_file(checkpoint)):
                self._client.delete_run(run_id)
            else:
                self._client.set_tag(run_id, _CHECKPOINT_TAG, digest)

    @contextmanager
    def open_result_run(self, run_key: str) -> Iterator[ResultRun]:
        """Yield the run of the bundle with `run_key`. Unless it `is_complete`, the block must call `log_result`."""
        result_key = compute_cache_key(run_key, self._lineage.parameters, hash_file(paths.PREDICTIONS))
        with self._translate_errors():
            if run := next(filter(_is_complete, self._find_runs(_RESULT_TAG, result_key)), None):
                yield ResultRun(run.info.run_id, run.info.run_name, self._get_url(run.info.run_id), is_complete=True)
                return
            run_id, name = self._claim_training_run(), self._lineage.run_name
            name = name if name.startswith(SWEEP_PREFIX) else f"{name} [{run_key}]"
            with mlflow.start_run(run_id, run_name=name):
                yield ResultRun(run_id, name, self._get_url(run_id), is_complete=False)
                mlflow.set_tags({_RUN_KEY_TAG: run_key, _RESULT_TAG: result_key})

    def log_result(
        self,
        run_id: str,
        model_id: str,
        metrics: dict[str, float],
        timings: dict[str, float],
        figures: dict[str, bytes],
    ) -> None:
        """Log to `run_id` the `metrics` of `model_id`, the stage `timings`, the PNG `figures` and the output files."""
        self.log_metrics(run_id, metrics, model_id=model_id)
        self.log_metrics(run_id, {f"seconds.{stage}": seconds for stage, seconds in timings.items()})
        with tempfile.TemporaryDirectory() as directory:
            for name, png in figures.items():
                Path(directory, f"{name}.png").write_bytes(png)
            self._client.log_artifacts(run_id, directory)
        self.log_files(run_id, _ARTIFACTS)

    def _claim_training_run(self) -> str:
        """Return the id of the run that trained the checkpoint with these parameters, or of a new one with its curves.

        Parameters are immutable, so the new run replaces one whose parameters are outdated, or whose report failed.
        """
        digest = hash_file(paths.CHECKPOINT)
        for run in filterfalse(_is_complete, self._find_runs(_CHECKPOINT_TAG, digest)):
            has_same_parameters = run.data.params == self._lineage.parameters
            if has_same_parameters and run.info.status == "FINISHED":
                return str(run.info.run_id)
            if has_same_parameters or run.info.status != "RUNNING":  # else a parallel experiment is completing it
                self._client.delete_run(run.info.run_id)
        run_id = self._create_run({_CHECKPOINT_TAG: digest})
        for row in pl.read_csv(paths.CURVES).iter_rows(named=True):
            self.log_epoch(run_id, row)
        return run_id

    def _create_run(self, tags: dict[str, str]) -> str:
        lineage = self._lineage
        run = self._client.create_run(self._experiment_id, tags=lineage.tags | tags, run_name=lineage.run_name)
        self._client.log_batch(run.info.run_id, params=[Param(*item) for item in lineage.parameters.items()])
        self._client.log_inputs(run.info.run_id, lineage.datasets)
        return str(run.info.run_id)

    def _find_runs(self, tag: str, value: str) -> list[Run]:
        return list(self._client.search_runs([self._experiment_id], f"tags.`{tag}` = '{value}'"))


def _is_complete(run: Run) -> bool:
    return _RESULT_TAG in run.data.tags and run.info.status == "FINISHED"
