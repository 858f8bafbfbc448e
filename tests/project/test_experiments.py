"""`aeroact sweep`, `describe` and `pyskl`, in a project on a store of stick figures."""

import json
import pickle
from statistics import mean, stdev

import numpy as np
import pytest
import yaml

import aeroact
from aeroact import AeroactError
from aeroact.evaluation.metrics import NO_PERSON, Prediction
from aeroact.params import EfArgcnParams, Params
from aeroact.project import describe
from aeroact.project.sweep import PRESETS, ExperimentResult, apply_overrides, expand_grid, run_sweep
from aeroact.skeleton.layouts import COCO17
from aeroact.text.descriptions import load_descriptions
from tests.support.projects import Project, run_command
from tests.support.synthetic_skeletons import synthesise_gestures


@pytest.fixture
def store_project(tmp_path):
    data, labels = tmp_path, ("wave_left", "flap")
    rows = [(f"{subject}-{label}", label, subject) for subject in "abcdef" for label in labels]
    clips = {clip: synthesise_gestures((label, 2), seed=seed).keypoints for seed, (clip, label, _) in enumerate(rows)}
    aeroact.write_store(data / "figures.parquet", clips, COCO17, frame_rate=15)
    (data / "labels.csv").write_text("\n".join(["video,label,subject", *map(",".join, rows)]))
    project = Project(data / "project", data, "--format", "store")
    project.set_params("text", encoder=None)
    project.set_params("robustness", missing_joints=[], speeds=[], window_shares=[])
    project.set_params("train", epochs=3, batch_size=8, ef_argcn=EfArgcnParams(width=0.125, depth=1).model_dump())
    return project


def test_sweep_runs_dvc_experiments_and_logs_them_to_mlflow(store_project):
    original_params = (store_project.directory / "params.yaml").read_text()
    settings = ["train.model=ef_argcn", "train.ef_argcn.streams=[bone,angle]", "--metric", "parameters"]
    settings += ["--metric", "f1.flap"]
    header, _, row = run_command(
        "aeroact", "sweep", *settings, "--seeds", 2, cwd=store_project.directory
    ).stdout.splitlines()
    cells = dict(zip(header.strip("| ").split(" | "), row.strip("| ").split(" | "), strict=True))
    runs = store_project.list_runs()
    assert [(r.data.params["train.seed"], r.data.params["train.ef_argcn.streams"]) for r in runs] == [
        (seed, '["bone", "angle"]') for seed in "10"
    ]
    accuracies = [100 * r.data.metrics["accuracy"] for r in runs]
    assert (cells["runs"], cells["accuracy"]) == ("2", f"{mean(accuracies):.1f} ± {stdev(accuracies):.1f}")
    scores = [100 * r.data.metrics["f1.flap"] for r in runs]
    assert cells["f1.flap"] == f"{mean(scores):.1f} ± {stdev(scores):.1f}"
    assert runs[0].info.run_name.endswith("-2-model=ef_argcn-streams=bone-angle-seed=1")
    commit = store_project.run_git("rev-parse", "HEAD").strip()
    assert [r.data.tags["mlflow.source.git.commit"] for r in runs] == [commit] * 2
    [matrix_path] = store_project.directory.glob("reports/sweeps/*/confusion_matrix_1.json")
    counts = np.array(json.loads(matrix_path.read_text())["counts"])
    assert (counts.sum(), 100 * counts.trace() / counts.sum()) == (4, mean(accuracies))
    assert "reports" not in store_project.run_git("status", "--porcelain")
    experiments = store_project.run_dvc("exp", "list", "--name-only").stdout.split()
    assert sorted(experiments) == sorted(r.info.run_name for r in runs)
    assert not run_command("git", "log", "--all", "--", "*.parquet", "*.jpg", cwd=store_project.directory).stdout
    assert (store_project.directory / "params.yaml").read_text() == original_params


def test_pyskl_writes_project_splits(store_project):
    store_project.run_repro("features")
    run_command("aeroact", "pyskl", "out.pkl", cwd=store_project.directory)
    content = pickle.loads((store_project.directory / "out.pkl").read_bytes())
    assert {name: len(clips) for name, clips in content["split"].items()} == {"train": 8, "val": 2, "test": 2}


def test_sweep_repeats_each_setting_over_every_subject(store_project, monkeypatch):
    monkeypatch.chdir(store_project.directory)
    settings = []

    def run_experiment(name, setting):
        settings.append(setting)
        predicted = {1: NO_PERSON, 2: "wave_left"}.get(fold := setting["dataset.fold"], "flap")
        return ExperimentResult(name, {"accuracy": fold / 10}, [Prediction("a", 0, 1, "flap", predicted, 1)])

    monkeypatch.setattr("aeroact.project.sweep._run_experiment", run_experiment)
    table = list(run_sweep(["dataset.split=leave_one_subject_out", "preset=default,sgn"], [], 1, "all", []))
    assert [(setting["dataset.fold"], setting.get("train.msg_gcn.heads")) for setting in settings] == [
        (fold, heads) for heads in (None, 1) for fold in range(1, 7)
    ]
    assert all("| 6 | - | 35.0 ± 18.7 |" in line for line in table[2:])
    [matrix_path] = store_project.directory.glob("reports/sweeps/*/confusion_matrix_2.json")
    matrix = json.loads(matrix_path.read_text())
    assert (matrix["labels"], matrix["counts"]) == (["flap", "wave_left"], [[4, 1, 1], [0, 0, 0]])
    assert matrix["experiments"][0].endswith("-7-split=leave_one_subject_out-preset=sgn-fold=1")
    assert matrix_path.with_suffix(".png").read_bytes().startswith(b"\x89PNG")


def test_sweep_rejects_unknown_metric_before_any_run(store_project, monkeypatch):
    monkeypatch.chdir(store_project.directory)
    monkeypatch.delattr("aeroact.project.sweep._run_experiment")
    valid_metrics = ["speed_200_jaccard", "recall.flap", "flops"]
    cases = {"acuracy": "are accuracy", "speed_150": "are speed_100", "f1.flop": "are f1.flap", "x": "see the keys"}
    for name, message in cases.items():
        with pytest.raises(AeroactError, match=f"--metric {name}: .*{message}"):
            list(run_sweep(["robustness.speeds=[],[2]"], [], 1, "1", [*valid_metrics, name]))


@pytest.mark.parametrize(
    ("axis", "message"),
    [
        ("train.model", "is not KEY=VALUE"),
        ("train.model=msg_gcn,lstm", "train.model: Input should be"),
        ("train.modle=msg_gcn", "train.modle: unknown key"),
        ("trian.augment.mirror=true", "unknown key"),
        ("preset=best", "'best' is not one of default, sgn"),
        ("views.test=[snow]", "'snow' is not one of"),
    ],
)
def test_sweep_rejects_invalid_setting_before_any_run(store_project, monkeypatch, axis, message):
    monkeypatch.chdir(store_project.directory)
    monkeypatch.delattr("aeroact.project.sweep._run_experiment")
    with pytest.raises(AeroactError, match=message):
        list(run_sweep([axis], [], 1, "1", []))


def test_presets_are_valid_and_explicit_key_overrides_them():
    for name in yaml.safe_load(PRESETS.read_text()):
        [setting] = expand_grid([f"preset={name}", "train.epochs=7"])
        assert apply_overrides(Params(), setting)[0].train.epochs == 7


def test_describe_generates_only_missing_text(store_project):
    path = store_project.directory / "descriptions.yaml"
    user_text = "flap: {whole: Mine., head: Mine., arms: Mine., legs: Mine.}\n"
    user_text += "wave_left:  # keep me\n  arms: Mine.\n  legs: Mine.\n"
    path.write_text(user_text)
    run_command("aeroact", "describe", "--model", "HuggingFaceTB/SmolLM2-135M-Instruct", cwd=store_project.directory)
    assert path.read_text().startswith(user_text)
    description = load_descriptions(path)["wave_left"]
    assert description.left_arm == "Mine."
    assert min(len(description.whole.split()), len(description.head.split())) >= 5
    assert description.whole != description.head
    assert "described already" in run_command("aeroact", "describe", cwd=store_project.directory).stderr


def test_describe_keeps_concurrent_edits_unless_overwriting(tmp_path, monkeypatch):
    path = tmp_path / "d.yaml"

    def generate_answers(questions):
        path.write_text("# Notes.\n7: Typed meanwhile.\n")
        return questions

    monkeypatch.setattr(describe, "load_language_model", lambda _: generate_answers)
    describe.write_descriptions(["7"], path, "", 3, overwrite=False)
    entry = load_descriptions(path)["7"]
    assert (entry.whole, entry.left_leg) == (
        "Typed meanwhile.",
        "Describe following body parts actions when 7: left knee.",
    )
    describe.write_descriptions(["7"], path, "", 1, overwrite=True)
    assert load_descriptions(path)["7"].whole == "Describe 7 briefly."
    assert path.read_text().startswith("# Notes.")
