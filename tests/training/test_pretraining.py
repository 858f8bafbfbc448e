"""Pretraining on motion capture."""

import numpy as np
import pytest
import torch

from aeroact.datasets.synthesis.mocap import read_takes
from aeroact.models.classifier import ActionClassifier
from aeroact.training import pretraining
from aeroact.training.motion_batches import TARGET_SIZE, MotionSampler
from tests.support.synthetic_mocap import write_library


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    return read_takes(write_library(tmp_path_factory.mktemp("library")))


def test_index_descriptions_merges_spellings_and_skips_empty_ones(takes):
    descriptions, indices = pretraining.index_descriptions(takes)
    assert (descriptions, indices.tolist()) == (["stand still", "wave"], [1, -1, 0, 1])


@pytest.mark.parametrize("seed", range(3))
def test_sample_batch_returns_different_views_with_equal_targets(takes, seed):
    windows, targets, view_targets, _ = MotionSampler([takes[2]]).sample_batch(16, 16, np.random.default_rng(seed))
    assert (windows.shape, targets.shape) == ((32, 16, 17, 3), (32, 16, TARGET_SIZE))
    assert np.isfinite(windows).all()
    assert 0.4 < windows[..., -1].mean() < 0.9
    assert np.abs(windows[::2] - windows[1::2]).mean() > 0.1
    assert targets[::2] == pytest.approx(targets[1::2], abs=1e-3)  # the take is a constant pose
    assert np.abs(view_targets[::2] - view_targets[1::2]).mean() > 0.05


def test_pretrain_backbone_resumes_with_same_result(takes, tmp_path, monkeypatch):
    monkeypatch.setattr(pretraining, "_PAIR_COUNT", 4)
    monkeypatch.setattr(pretraining, "_CHECKPOINT_INTERVAL", 2)
    arguments = takes, np.eye(2, 8, dtype="f4"), np.array([1, -1, 0, 1]), 3, tmp_path / "state.pt"
    expected = pretraining.pretrain_backbone(*arguments).backbone.state_dict()
    monkeypatch.setattr(pretraining, "_WEIGHT_DECAY", 100)  # which the checkpoint's optimiser state overrides
    actual = pretraining.pretrain_backbone(*arguments).backbone.state_dict()
    assert all(torch.equal(actual[name], weight) for name, weight in expected.items())


def test_build_backbone_writes_files_without_held_out_subjects(tmp_path, monkeypatch):
    library, descriptions = write_library(tmp_path / "library"), []
    (library / "index.tsv").write_text("take\tsubject\tdescription\n01_01\t1\twave\n14_01\t14\tsignal")
    monkeypatch.setattr(pretraining, "_PAIR_COUNT", 4)
    monkeypatch.setattr(
        pretraining, "embed_texts", lambda texts, *_: descriptions.extend(texts) or np.eye(1, 8, dtype="f4")
    )
    pretraining.build_backbone(library, tmp_path / "motion", step_count=1)
    assert descriptions == ["wave"]
    assert "CMU" in ActionClassifier.load(tmp_path / "motion/backbone.safetensors").config.credits[0]
    assert (tmp_path / "motion/embedding.onnx").is_file()
