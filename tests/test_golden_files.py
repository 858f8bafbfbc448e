"""Files in the released formats open whole and give the results of the release that wrote them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import aeroact
from aeroact.datasets.formats import read_dataset, write_skeletons
from aeroact.datasets.manifest import Span
from aeroact.datasets.splits import assign_splits
from aeroact.deploy.examples import ReferenceExamples
from aeroact.models.classifier import ActionClassifier
from aeroact.params import DatasetParams
from aeroact.recognition.bundle import WEIGHTS_FILE, Bundle
from aeroact.skeleton.store import StoreReader

GOLDEN = Path(__file__).with_name("golden")
EXPECTED = json.loads((GOLDEN / "expected.json").read_bytes())
MODELS = ["msg_gcn", "ef_argcn", "kda_cnn"]


def test_store_returns_every_clip_view_and_column():
    store = StoreReader(GOLDEN / "skeletons.parquet")
    assert {name: info.model_dump(mode="json") for name, info in store.clips.items()} == EXPECTED["store"]["clips"]
    column_sums = {
        f"{clip}/{view}": pytest.approx({name: np.nansum(column, dtype=float) for name, column in vars(rows).items()})
        for clip, views in store.iter_views()
        for view, rows in views.items()
    }
    assert column_sums == EXPECTED["store"]["sums"]


@pytest.mark.parametrize("model", MODELS)
def test_bundle_emits_released_events(model):
    events = [json.loads(event.to_json()) for event in aeroact.recognize(GOLDEN / "skeletons.parquet", GOLDEN / model)]
    # Scores have three decimals, and the last may round differently on another CPU.
    assert events == [x | {"score": pytest.approx(x["score"], abs=0.0015)} for x in EXPECTED["events"][model]]


@pytest.mark.parametrize("model", MODELS)
def test_checkpoint_reproduces_released_outputs(model):
    bundle = Bundle(GOLDEN / model)
    examples = ReferenceExamples.read(bundle.get_verified_path("classifier.npz"))
    scores, familiarity = ActionClassifier.load(bundle.get_verified_path(WEIGHTS_FILE)).predict(examples.inputs)
    np.testing.assert_allclose(scores, examples.outputs["scores"], atol=1e-4)
    np.testing.assert_allclose(familiarity, examples.outputs["familiarity"], atol=1e-4)


def test_labels_csv_returns_released_spans(tmp_path):
    shutil.copy(GOLDEN / "labels.csv", tmp_path)
    for span in EXPECTED["labels"]:
        (tmp_path / span["clip"]).parent.mkdir(exist_ok=True)
        (tmp_path / span["clip"]).touch()
    spans = read_dataset(DatasetParams(format="videos", path=str(tmp_path)), Path()).spans
    assert list(map(vars, spans)) == EXPECTED["labels"]


def test_signal_book_generates_released_clips(tmp_path):
    params, expected = DatasetParams(path=str(GOLDEN / "book.yaml"), clips_per_signal=10), EXPECTED["book"]
    dataset = read_dataset(params, Path())
    write_skeletons(params, dataset.clips[:3], Path(), tmp_path / "skeletons.parquet")
    means = {
        clip: np.nanmean(rows.keypoints, dtype=float) for clip, rows in StoreReader(tmp_path / "skeletons.parquet")
    }
    assert means == pytest.approx(expected["keypoint_means"])
    assert [[x.clip, x.label, x.start, x.end] for x in dataset.spans if x.clip in means] == expected["spans"]


@pytest.mark.parametrize("expected", EXPECTED["splits"], ids=lambda case: str(case["params"]))
def test_seed_produces_released_split(expected):
    spans = [Span(f"clip{index}", f"class{index % 3}", subject=f"S{index // 3 % 10}") for index in range(60)]
    fingerprints = {span.clip: f"digest{span.clip}" for span in spans}
    spans = assign_splits(spans, fingerprints, DatasetParams(**expected["params"]))
    for split in ("validation", "test"):
        assert [span.clip for span in spans if span.split == split] == expected[split].split()
