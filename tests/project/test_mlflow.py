"""Logging, registering and running a model, with a real tracking server on loopback."""

import json
import os
import shutil
import signal
import sys
from dataclasses import dataclass, replace

import mlflow
import pytest

import aeroact
from aeroact import AeroactError
from aeroact.evaluation.metric_names import list_metric_names
from aeroact.params import EventParams, Params
from aeroact.project import paths
from aeroact.project.lineage import Lineage
from aeroact.project.mlflow_logger import MlflowLogger
from aeroact.recognition.bundle import Bundle
from aeroact.utils.yaml_files import read_yaml
from tests.support.programs import Process, find_free_port, is_listening, wait_until
from tests.support.projects import Project, run_command

ALIAS_URI = "models:/my postures@champion"
PASSWORD = "s3cret"


@dataclass
class Registration:
    tracking_uri: str
    project: Project
    run: mlflow.entities.Run
    output: str


@pytest.fixture(scope="module")
def registration(project, tmp_path_factory):
    """The result of `project`, logged to a server and registered there. The server ignores the URI's password."""
    directory, port = tmp_path_factory.mktemp("server"), find_free_port()
    tracking_uri, project = f"http://pilot:{PASSWORD}@127.0.0.1:{port}", project.copy_to(directory / "project")
    shutil.copy(project.directory / "mlflow.db", directory)  # creating its tables takes seconds
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_MODEL_CATALOG_URI": ""}
    options = f"--host 127.0.0.1 --port {port} --workers 1 --backend-store-uri sqlite:///mlflow.db"
    with Process(
        "mlflow", "server", *options.split(), cwd=directory, env=environment, start_new_session=True
    ) as server:
        try:
            wait_until(lambda: is_listening(port), timeout=200)
            project.env = project.env | {"MLFLOW_TRACKING_URI": tracking_uri, "MLFLOW_EXPERIMENT_NAME": "team"}
            result = run_command(sys.executable, "pipeline/report.py", cwd=project.directory, env=project.env)
            with pytest.MonkeyPatch.context() as monkeypatch:
                monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_uri)
                [run] = mlflow.search_runs(experiment_names=["team"], output_format="list")
                version = mlflow.register_model(f"runs:/{run.info.run_id}/model", "my postures")
                mlflow.MlflowClient().set_registered_model_alias("my postures", "champion", version.version)
            yield Registration(tracking_uri, project, run, result.stdout + result.stderr)
        finally:
            os.killpg(server.pid, signal.SIGKILL)


@pytest.fixture
def client(registration, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", registration.tracking_uri)
    return mlflow.MlflowClient()


def test_logger_keeps_one_run_per_result(registration, client, monkeypatch):
    monkeypatch.chdir(registration.project.directory)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "lifecycle")

    def create_logger(recall):
        return MlflowLogger(Lineage.from_project(Params(events=EventParams(recall=recall))))

    def list_runs():
        runs = mlflow.search_runs(experiment_names=["lifecycle"], output_format="list")
        return [(run.data.params["events.recall"], run.info.status) for run in runs]

    with create_logger(0.5).open_training_run(paths.CHECKPOINT, "key") as training_id:
        assert list_runs() == [("0.5", "RUNNING")]
        assert len(client.get_run(training_id).inputs.dataset_inputs) == 4
    with pytest.raises(KeyError), create_logger(0.6).open_result_run("key"):
        raise KeyError
    assert list_runs() == [("0.6", "FAILED")], "the parameters of the training run are outdated"
    with create_logger(0.6).open_result_run("key") as first:
        assert not first.is_complete
    with create_logger(0.6).open_result_run("key") as second:
        assert second == replace(first, is_complete=True)
    assert list_runs() == [("0.6", "FINISHED")]


def test_run_has_lineage_and_is_named_by_bundle_and_report(registration, client):
    project, run = registration.project, client.get_run(registration.run.info.run_id)
    run_key = project.read_json("data/bundle/bundle.json")["provenance"]["mlflow_run_key"]
    assert run.data.tags["aeroact.run_key"] == run_key
    assert run.info.run_name == f"msg_gcn on my clips, frames=8, epochs=20, batch_size=16 [{run_key}]"
    assert run.data.tags["mlflow.source.git.commit"] == project.run_git("rev-parse", "HEAD").strip()
    digests = {x.tags[0].value: x.dataset.digest for x in run.inputs.dataset_inputs}
    assert set(digests) == {"all", "train", "validation", "test"}
    assert digests["all"] == run.data.params["digest.dataset"]
    assert project.read_json("reports/metrics.json").items() <= run.data.metrics.items()
    report = (project.directory / "reports/index.html").read_text()
    host = registration.tracking_uri.rpartition("@")[2]
    assert f"http://{host}/#/experiments/{run.info.experiment_id}/runs/{run.info.run_id}" in report
    assert PASSWORD not in report + registration.output
    assert "WARNING" not in registration.output


def test_pyfunc_model_returns_events_of_recognize(project, client, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())  # MLflow adds the model's code
    model, video = mlflow.pyfunc.load_model(ALIAS_URI), project.data / "lean/6.mp4"
    [events] = model.predict([str(video)])
    expected = [json.loads(event.to_json()) for event in aeroact.recognize(video, project.directory / "data/bundle")]
    assert [event.model_dump() for event in events] == expected
    assert [event["label"] for event in expected] == ["lean"]
    assert len(model.predict(model.input_example)) == 1
    assert "label" in model.metadata.signature.outputs.to_json()
    assert "python_model" not in model.metadata.flavors["python_function"], "that would be a pickle"
    with pytest.raises(AeroactError, match="expected the path of a video"):
        model.predict(["0"])


def test_recognize_accepts_registered_model(project, client):
    store = project.directory / "data/skeletons.parquet"
    expected = [event.to_json() for event in aeroact.recognize(store, project.directory / "data/bundle")]
    assert expected
    assert run_command("aeroact", "recognize", store, "--model", ALIAS_URI).stdout.splitlines() == expected


def test_cached_bundle_is_reused_and_repaired(project, client):
    bundle = Bundle.from_name("models:/my postures/1")
    intact_path, damaged_path = bundle.directory / "pose.onnx", bundle.directory / "classifier.onnx"
    inode = intact_path.stat().st_ino
    damaged_path.write_bytes(b"damaged")
    assert Bundle.from_name(ALIAS_URI).directory == bundle.directory
    assert damaged_path.read_bytes() == (project.directory / "data/bundle/classifier.onnx").read_bytes()
    assert intact_path.stat().st_ino == inode
    assert bundle.is_read_only


def test_moved_alias_selects_other_bundle_which_is_verified(project, client, gesture_bundle, tmp_path):
    def register_bundle(directory):
        run = client.create_run("0").info
        client.log_artifacts(run.run_id, directory, "model/artifacts/bundle")
        version = client.create_model_version("my postures", f"{run.artifact_uri}/model", run.run_id)
        client.set_registered_model_alias("my postures", "moved", version.version)
        return Bundle.from_name("models:/my postures@moved")

    client.set_registered_model_alias("my postures", "moved", 1)
    assert Bundle.from_name("models:/my postures@moved").metadata.labels == ["lean", "stand"]
    (shutil.copytree(gesture_bundle, tmp_path / "damaged") / "classifier.onnx").write_bytes(b"damaged")
    with pytest.raises(AeroactError, match=r"classifier\.onnx: modified or damaged"):
        register_bundle(tmp_path / "damaged")
    assert register_bundle(gesture_bundle).metadata == Bundle(gesture_bundle).metadata
    (tmp_path / "damaged/bundle.json").unlink()
    with pytest.raises(AeroactError, match=r"cannot download artifacts/bundle/bundle\.json"):
        register_bundle(tmp_path / "damaged")


def test_registry_errors_name_uri_and_cause_without_password(project, client, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    for uri, cause in {"models:/absent@champion": "absent", "models:/my postures/99": "version=99"}.items():
        with pytest.raises(AeroactError, match=f"^{uri}: cannot be read .*{cause}"):
            Bundle.from_name(uri)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://pilot:{PASSWORD}@127.0.0.1:{find_free_port()}")
    with pytest.raises(AeroactError, match=r"registry \(ConnectionError\)$"):
        Bundle.from_name(ALIAS_URI)


def test_model_uri_uses_database_of_project(project, tmp_path):
    project = project.copy_to(tmp_path / "project")
    [run], client = project.list_runs(), project.mlflow
    [model] = client.search_logged_models([run.info.experiment_id])
    assert {metric.key: metric.value for metric in model.metrics}["accuracy"] == run.data.metrics["accuracy"]
    client.create_registered_model("local")
    client.create_model_version("local", model.artifact_location, run.info.run_id)
    assert Bundle.from_name("models:/local/1", project.directory).metadata.labels == ["lean", "stand"]


def test_metric_names_equal_those_of_real_run(project):
    params = read_yaml(Params, project.directory / "params.yaml")
    assert list_metric_names(params, ["lean", "stand"]) == set(project.read_json("reports/metrics.json"))
