"""A run's name, digests and git tags, and the names of its metrics."""

import json
from dataclasses import replace

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from mlflow.utils.validation import _validate_metric

from aeroact.datasets.manifest import Clip, Span
from aeroact.params import DatasetParams, Params, TrainParams
from aeroact.project import paths
from aeroact.project.lineage import Lineage, create_run_name, read_git_tags
from aeroact.project.mlflow_experiment import escape_metric_name
from aeroact.text.descriptions import Description, describe_classes
from aeroact.utils.files import write_text
from aeroact.utils.tables import write_table
from tests.support.projects import run_command

CLIPS = [Clip(name, f"/footage/{name}.mp4", f"digest of {name}") for name in "abc"]
SPANS = [Span("a", "wave", split="train"), Span("b", "fall", subject="Ann", split="test"), Span("c", "fall")]


@pytest.fixture(autouse=True)
def _working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))


def create_lineage(clips=CLIPS, spans=SPANS, description=None, init_digest="none"):
    for path, rows in {paths.VIDEOS: clips, paths.RECORDINGS: [], paths.SPANS: spans}.items():
        write_table(path, rows)
    describe_classes({"wave", "fall"}, {"fall": Description(whole=description)}).write(paths.CLASSES)
    for path in (paths.WEIGHTS_FINGERPRINT, paths.KEYPOINTS_FINGERPRINT, paths.INIT_FINGERPRINT):
        write_text(path, init_digest)
    return Lineage.from_project(Params())


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"clips": [replace(clip, path=f"moved/{clip.name}.mp4") for clip in CLIPS], "spans": SPANS[::-1]}, set()),
        ({"clips": [replace(CLIPS[0], fingerprint="other"), *CLIPS[1:]]}, {"dataset", "splits"}),
        ({"spans": [replace(SPANS[0], end=2.0), *SPANS[1:]]}, {"dataset", "splits"}),
        ({"spans": [replace(SPANS[0], split="validation"), *SPANS[1:]]}, {"splits"}),
        ({"description": "A person drops to the floor."}, {"descriptions"}),
        ({"init_digest": "other"}, {"weights"}),
    ],
)
def test_lineage_changes_only_digests_of_changed_inputs(change, expected):
    differences = create_lineage().parameters.items() - create_lineage(**change).parameters.items()
    assert {key.removeprefix("digest.") for key, _ in differences} == expected


def test_lineage_describes_dataset_and_each_split():
    profiles = {x.tags[0].value: json.loads(x.dataset.profile) for x in create_lineage().datasets}
    assert {context: x["num_rows"] for context, x in profiles.items()} == {
        "all": 2,
        "train": 1,
        "validation": 0,
        "test": 1,
    }
    assert profiles["test"] == {"num_rows": 1, "clips": 1, "subjects": ["Ann"], "labels": {"fall": 1}}


def test_run_name_has_model_dataset_and_changed_parameters(monkeypatch):
    dataset = DatasetParams(format="videos", path="/data/falls/labels.csv")
    params = Params(dataset=dataset, train=TrainParams(model="kda_cnn", epochs=7))
    assert create_run_name(params) == "kda_cnn on falls, epochs=7"
    assert len(create_run_name(Params(dataset=DatasetParams(classes=["wave"] * 99)))) == 120
    monkeypatch.setenv("DVC_EXP_NAME", "bardy-lugs")
    assert create_run_name(Params()) == "bardy-lugs, msg_gcn on signals"


def test_git_tags_ignore_pipeline_outputs():
    assert read_git_tags() == {}
    for path in (paths.PARAMS, paths.METRICS, paths.PIPELINE.with_suffix(".lock")):
        write_text(path, "old")
    for command in ("init", "add --all", "-c user.name=test -c user.email=test@localhost commit --message start"):
        run_command("git", *command.split())
    for path in (paths.METRICS, paths.PIPELINE.with_suffix(".lock"), paths.PARAMS.with_name("untracked.mp4")):
        write_text(path, "new")
    commit = run_command("git", "rev-parse", "HEAD").stdout.strip()
    assert read_git_tags() == {"mlflow.source.git.commit": commit, "mlflow.source.git.dirty": "false"}
    write_text(paths.PARAMS, "new")
    assert read_git_tags()["mlflow.source.git.dirty"] == "true"


@given(st.sets(st.text() | st.text("./ a(\n:", max_size=5), min_size=2, max_size=8))
@example({"a(b", "a)b", "a_b", "/../..", "x" * 300, "x" * 301, "y/" * 200})
def test_escaped_metric_names_are_valid_and_distinct(labels):
    names = {escape_metric_name(f"f1.{label}") for label in labels}
    assert len(names) == len(labels)
    for name in names:
        _validate_metric(name, 0.5, 0, 0)


@pytest.mark.parametrize("name", ["macro_f1", "speed_87.5_jaccard", "f1.turn left", "recall.挥手", "f1.sit/stand"])
def test_valid_metric_name_is_unchanged(name):
    assert escape_metric_name(name) == name
