"""The whole pipeline, with real DVC, MLflow, YOLO and CLIP."""

import json
import os
import shutil
import signal
import sys

import numpy as np
import polars as pl
import pytest
import yaml

from aeroact.datasets.manifest import SPLITS
from aeroact.evaluation.predictions import score_samples
from aeroact.models.classifier import ActionClassifier
from aeroact.recognition.bundle import Bundle
from aeroact.recognition.event_pipeline import EventPipeline
from aeroact.samples.sample_set import SampleSet
from aeroact.skeleton.store import StoreReader
from tests.support.programs import Process, require_program, wait_until
from tests.support.projects import ROOT, Project, list_executed_stages, run_command
from tests.support.synthetic_video import render_action, write_video
from tests.support.top_down_model import write_top_down_model

STAGES = list(yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"])


@pytest.fixture
def project_copy(project, tmp_path):
    return project.copy_to(tmp_path / "project")


def assert_run_is_complete(project, run):
    metrics = project.read_json("reports/metrics.json")
    params = yaml.safe_load((project.directory / "params.yaml").read_text())
    assert run.info.status == "FINISHED"
    assert metrics.items() <= run.data.metrics.items()
    assert {f"seconds.{stage}" for stage in STAGES[:-1]} <= set(run.data.metrics)
    assert float(run.data.params["train.learning_rate"]) == params["train"]["learning_rate"]
    assert float(run.data.params["events.recall"]) == params["events"]["recall"]
    curve = project.mlflow.get_metric_history(run.info.run_id, "validation_loss")
    expected_curve = pl.read_csv(project.directory / "reports/curves.csv")["validation_loss"]
    assert [point.value for point in curve] == expected_curve.to_list()
    artifacts = {artifact.path for artifact in project.mlflow.list_artifacts(run.info.run_id)}
    assert {"bundle", "confusion_matrix.png", "index.html"} <= artifacts


def test_repro_runs_every_stage_and_model_learns(project):
    assert sorted(list_executed_stages(project.first_output)) == sorted(STAGES)
    assert "is empty" not in project.first_output
    predictions = {row["clip"]: row for row in project.read_json("reports/predictions.json")}
    assert predictions.pop("empty.mp4")["predicted"] == "(nobody)"
    assert all(row["predicted"] == row["label"] for row in predictions.values())
    metrics = project.read_json("reports/metrics.json")
    assert (metrics["accuracy"], metrics["test_clips"], metrics["test_clips_with_nobody"]) == (0.8, 5, 1)
    [only_run] = project.list_runs()
    assert_run_is_complete(project, only_run)


def test_repro_with_cached_weights_opens_no_connection(project):
    require_program("strace")
    calls = (project.directory.parent / "connections.log").read_text().splitlines()
    assert calls, "nothing was traced"
    assert [call for call in calls if "AF_INET" in call] == []


def test_report_names_damaged_and_empty_clips(project):
    report = (project.directory / "reports/index.html").read_text()
    for name in ("broken.mp4", "empty.mp4"):
        assert name in project.first_output
        assert name in report


def test_dvc_shows_metrics_and_plots(project):
    assert "macro_f1" in project.run_dvc("metrics", "show").stdout
    plots = json.loads(project.run_dvc("plots", "show", "--json").stdout)
    assert set(plots["data"]) == {"loss", "accuracy", "confusion_matrix"}
    assert not plots.get("errors")


def test_event_pipeline_scores_same_windows_as_evaluation(project):
    data = project.directory / "data"
    rows = dict(StoreReader(data / "skeletons.parquet"))
    samples = SampleSet(data / "features")
    evaluated = score_samples(
        ActionClassifier.load(data / "model.safetensors").predict, samples.get_samples("test"), samples.get_windows
    )
    evaluated = [scored for scored in evaluated if scored.sample.track]
    assert len(evaluated) == 4
    for scored in evaluated:
        predictions, pipeline = [], EventPipeline.from_bundle(Bundle(data / "bundle"))
        pipeline.on_prediction = predictions.append
        list(pipeline.replay_clip("", rows[scored.sample.clip]))
        np.testing.assert_allclose(
            [r.scores for r in predictions if r.track == scored.sample.track], scored.scores, atol=1e-4
        )


def test_idle_repro_runs_only_ingest_and_leaves_git_clean(project_copy):
    project_copy.run_git("add", "--all")
    project_copy.run_git("commit", "--message", "First result")
    assert list_executed_stages(project_copy.run_repro()) == ["ingest"]
    assert project_copy.run_git("status", "--porcelain") == ""


def test_training_parameter_reruns_no_stage_before_train(project_copy):
    project_copy.set_params("train", learning_rate=0.002)
    assert list_executed_stages(project_copy.run_repro()) == [
        "ingest",
        "train",
        "evaluate",
        "export",
        "engine",
        "report",
    ]
    assert len(project_copy.list_runs()) == 2
    assert_run_is_complete(project_copy, project_copy.list_runs()[0])

    project_copy.set_params("train", learning_rate=0.003)
    assert "train" not in list_executed_stages(project_copy.run_repro()), "restored from DVC's cache"
    assert_run_is_complete(project_copy, project_copy.list_runs()[1])
    assert len(project_copy.list_runs()) == 2


def test_result_without_new_training_gets_complete_run(project_copy):
    project_copy.set_params("events", recall=0.93)
    assert "train" not in list_executed_stages(project_copy.run_repro())
    assert len(project_copy.list_runs()) == 2
    assert_run_is_complete(project_copy, project_copy.list_runs()[0])


def test_killed_training_resumes_to_same_checkpoint_without_new_result(project_copy):
    run_ids = [run.info.run_id for run in project_copy.list_runs()]
    checkpoint, curves = (project_copy.directory / name for name in ("data/model.safetensors", "reports/curves.csv"))
    expected = checkpoint.read_bytes(), curves.read_bytes()
    with Process(
        "dvc", "repro", "-s", "-f", "train", cwd=project_copy.directory, env=project_copy.env, start_new_session=True
    ) as dvc:
        wait_until(lambda: list(project_copy.directory.glob(".cache/training/[!.]*")), timeout=200)
        os.killpg(dvc.pid, signal.SIGKILL)
    assert not checkpoint.exists()
    assert "resuming after epoch" in project_copy.run_repro("--single-item", "--force", "train")
    assert (checkpoint.read_bytes(), curves.read_bytes()) == expected
    killed, *others = project_copy.list_runs()
    assert (killed.info.status, [run.info.run_id for run in others]) == ("KILLED", run_ids)


@pytest.mark.parametrize(
    ("module", "addition", "expected"),
    [
        ("training/losses.py", "WEIGHT = 1", {"train"}),
        ("training/losses.py", "# A comment.", set()),
        ("report/page.html", "<p>", {"report"}),
        ("skeleton/poses.py", "WEIGHT = 1", set(STAGES) - {"ingest"}),
    ],
)
def test_code_change_invalidates_only_stages_that_import_it(project_copy, tmp_path, module, addition, expected):
    site_directory = shutil.copytree(project_copy.env["PYTHONPATH"], tmp_path / "site")
    project_copy.env = project_copy.env | {"PYTHONPATH": str(site_directory)}
    with (site_directory / "aeroact" / module).open("a") as file:
        file.write(f"\n{addition}\n")
    project_copy.run_repro("ingest")
    assert set(json.loads(project_copy.run_dvc("status", "--json").stdout)) - {"ingest"} == expected


def test_added_or_replaced_video_costs_one_extraction(project_copy, tmp_path):
    project_copy.data = shutil.copytree(project_copy.data, tmp_path / "moved clips")
    project_copy.set_params("dataset", path=str(project_copy.data))
    write_video(project_copy.data / "stand/new.mp4", render_action("stand", seed=100))
    with (project_copy.data / "labels.csv").open("a") as labels:
        labels.write("\nstand/new.mp4,stand,train")
    assert "extracting 1 of 16 videos" in project_copy.run_repro("detect")

    before = dict(StoreReader(project_copy.directory / "data/tracks.parquet"))
    write_video(project_copy.data / "stand/new.mp4", render_action("stand", seed=101, seconds=1))
    assert "extracting 1 of 16 videos" in project_copy.run_repro("detect")
    after = dict(StoreReader(project_copy.directory / "data/tracks.parquet"))
    assert [clip for clip in after if not np.array_equal(before[clip].box, after[clip].box)] == ["stand/new.mp4"]


def test_keypoints_model_or_its_weights_do_not_rerun_detect(project_copy):
    project_copy.set_params("perception", keypoints="model.onnx")
    store_path = project_copy.directory / "data/skeletons.parquet"
    stores = {store_path.read_bytes()}
    for seed in range(2):
        write_top_down_model(project_copy.directory / "model.onnx", seed)
        assert list_executed_stages(project_copy.run_repro("keypoints")) == ["ingest", "keypoints"]
        stores.add(store_path.read_bytes())
    assert len(stores) == 3


def test_machine_state_invalidates_only_engine(project_copy):
    project_copy.env = project_copy.env | {"AEROACT_DEVICE": "cpu", "AEROACT_BITS": "32"}
    assert list_executed_stages(project_copy.run_repro("engine")) == ["ingest", "engine"]


@pytest.mark.parametrize("stage", ["train", "evaluate", "export"])
def test_stage_depends_on_every_feature_file_except_geometry(project, stage):
    dependencies = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"][stage]["deps"]
    expected = {f"data/features/{path.name}" for path in project.directory.glob("data/features/*")}
    assert {name for name in dependencies if "features" in name} == expected - {"data/features/geometry.parquet"}


def test_views_are_extracted_only_for_their_split(project_copy):
    project_copy.set_params("views", test=["haze"], train=["height_40"])
    project_copy.run_repro("features")
    data = SampleSet(project_copy.directory / "data/features")
    assert [data.get_views(split) for split in SPLITS] == [["clean", "height_40"], ["clean"], ["clean", "haze"]]
    for split, view in [("train", "height_40"), ("test", "haze")]:
        # Dense haze can hide a pose, so each clip that has one in all frames of both views is compared.
        clean, changed = (
            {sample.clip: data.get_track(sample)[1] for sample in data.get_tracked_samples(split, name)}
            for name in ("clean", view)
        )
        errors = [np.nanmedian(np.abs(clean[clip] - x)) for clip, x in changed.items() if len(x) == len(clean[clip])]
        assert len(errors) >= 3
        assert 0 < min(errors) <= max(errors) < 5, "the same person, in the same pixels"
    project_copy.set_params("views", test=[], train=[])
    assert "detect" not in list_executed_stages(project_copy.run_repro())


@pytest.mark.parametrize(
    ("section", "change", "message"),
    [
        ("train", {"learning_rat": 0.1}, "params.yaml: train.learning_rat: unknown key"),
        ("dataset", {"path": "nowhere"}, "nowhere: no such file or directory"),
        ("perception", {"weights": "other.pt"}, "other.pt: no such weights; put other.pt in"),
    ],
)
def test_invalid_parameters_stop_pipeline_with_one_line(tmp_path, section, change, message):
    for name in ("a/0", "a/1", "a/2", "b/0", "b/1", "b/2"):
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / f"{name}.mp4").write_text(name)
    project = Project(tmp_path / "project", tmp_path / "data")
    project.set_params(section, **change)
    result = project.run_dvc("repro", check=False)
    assert result.returncode
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_new_project_trains_on_signal_book_without_yolo(tmp_path, monkeypatch):
    monkeypatch.delenv("AEROACT_WEIGHTS")
    project = Project(tmp_path / "project")
    project.set_params("dataset", classes=["hover", "turn_left", "turn_right"], clips_per_signal=10)
    project.set_params("perception", weights="absent.pt")
    project.set_params("robustness", missing_joints=[], speeds=[], window_shares=[])
    project.set_params("train", init_from="icao", epochs=15)
    summary = run_command(sys.executable, "-m", "aeroact.project.repro", cwd=project.directory).stdout
    metrics = project.read_json("reports/metrics.json")
    assert metrics["accuracy"] > 0.85
    assert metrics["event_recall"] > 0.5
    assert 0 < metrics["event_delay_seconds"] < 3
    assert "reports/index.html" in summary
    assert "make repro DATA=PATH" in summary
