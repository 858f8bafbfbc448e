from dataclasses import replace

import numpy as np
import pytest
import torch

from aeroact.params import NO_ACTION
from aeroact.training.augment import NO_MIRROR_CLASS
from aeroact.training.batches import BatchLoader
from aeroact.training.hard_negatives import find_hard_negatives
from aeroact.training.loop import train_classifier
from tests.support.synthetic_skeletons import create_sample_set, create_train_params, synthesise_gestures

LABELS = ["flap", NO_ACTION]


def create_clip(label, seed):
    """Return a clip of `label`. The first of `no_action`, with seed 11, has a look-alike from 4 to 6 s."""
    if label != NO_ACTION:
        return synthesise_gestures((label, 3), seed=seed)
    return synthesise_gestures(("rest", 4), ("flap" if seed == 11 else "rest", 2), seed=seed)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return create_sample_set(tmp_path_factory.mktemp("hard_negatives"), LABELS, create_clip=create_clip)


def test_find_hard_negatives_returns_look_alike_of_untimed_clip(dataset, monkeypatch):
    sample_set, _ = dataset
    model = train_classifier(*dataset, np.empty(0), create_train_params(label_smoothing=0, mixup=0), lambda _: None)
    hard_negatives = find_hard_negatives(model, sample_set)
    assert max(hard_negatives.values()) > 0.5
    for sample in hard_negatives:
        assert (sample.clip, sample.label) == (f"{NO_ACTION}0", NO_ACTION)
        assert sample.end > 4 and sample.end - sample.start == pytest.approx(1)
    monkeypatch.setattr(sample_set, "samples", [replace(x, is_timed=True) for x in sample_set.samples])
    assert not find_hard_negatives(model, sample_set)


def test_batch_loader_draws_fraction_from_latest_hard_negatives(dataset):
    sample_set, _ = dataset
    params = create_train_params(hard_negative_fraction=0.4)
    loader = BatchLoader(sample_set, LABELS, np.full(2, NO_MIRROR_CLASS), params)
    action_fraction = np.mean(loader.sample_batch(200)[1] == 0)
    negatives = [x for x in sample_set.get_tracked_samples("train") if x.label == NO_ACTION]
    for samples, factor in (negatives, 0.6), (negatives[:1], 0.6), ([], 1):
        loader.set_hard_negatives(dict.fromkeys(samples, 0.5))
        assert np.mean(loader.sample_batch(200)[1] == 0) == pytest.approx(factor * action_fraction, abs=0.01)


def test_mining_changes_training_and_resumes_exactly(dataset, tmp_path):
    params, resume_path, states = create_train_params(epochs=4, hard_negative_fraction=0.3), tmp_path / "state.pt", []
    inputs = *dataset, np.empty(0)
    expected = train_classifier(*inputs, params, lambda _: states.append(resume_path.read_bytes()), None, resume_path)
    resume_path.write_bytes(states[1])
    actual = train_classifier(*inputs, params, lambda _: None, None, resume_path)
    torch.testing.assert_close(actual.state_dict(), expected.state_dict(), rtol=0, atol=0)
    baseline = train_classifier(*inputs, create_train_params(epochs=4), lambda _: None)
    assert not torch.equal(baseline.head.weight, expected.head.weight)
