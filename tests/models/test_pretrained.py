"""The shipped backbone, its selection by `train.init_from`, and its adaptation to other inputs."""

import numpy as np
import pytest
import torch

from aeroact import AeroactError
from aeroact.engines.engine import Engine
from aeroact.models.classifier import ActionClassifier, ModelConfig
from aeroact.models.export import write_bundle
from aeroact.models.pretrained import load_initial_model
from aeroact.params import Params, TrainParams
from aeroact.recognition.backbone import BACKBONE_WINDOW, EMBEDDING_PATH
from aeroact.recognition.bundle import CLASSIFIER_FILE, Bundle, Thresholds
from aeroact.skeleton.layouts import COCO17, LAYOUTS, Layout
from aeroact.skeleton.windows import normalise_windows
from aeroact.training.loop import train_classifier
from tests.support.synthetic_skeletons import create_sample_set, synthesise_gestures

POINTS = np.stack([synthesise_gestures((name, 2)).keypoints[:16] for name in ("wave_left", "flap", "rest")])
HANDS = Layout(
    name="hands",
    dimensions=2,
    joints=("left_hand", "right_hand"),
    bones=(("left_hand", "right_hand", 1),),
    parts={"head": ("left_hand", "right_hand")},
    centre=("left_hand",),
)


@pytest.fixture(scope="module")
def backbone():
    return load_initial_model(TrainParams(), COCO17)


def adapt_model(pretrained, layout, **window):
    config = ModelConfig.from_params(
        TrainParams(msg_gcn={"dropout": 0}), ["a", "b"], layout, BACKBONE_WINDOW.model_copy(update=window)
    )
    model = ActionClassifier(config)
    model.load_pretrained_weights(pretrained)
    return model.eval()


def embed_points(model, points):
    windows = normalise_windows(points, model.config.layout, model.config.window.travel)
    return model.backbone(torch.from_numpy(windows)).detach().numpy()


@pytest.mark.parametrize(
    ("overrides", "layout", "message"),
    [
        ({"model": "ef_argcn"}, COCO17, "set train.model to msg_gcn"),
        ({"msg_gcn": {"width": 1}}, COCO17, "set train.msg_gcn.width to 0.5"),
        ({}, HANDS, "needs left_shoulder"),
    ],
)
def test_incompatible_model_trains_from_scratch_unless_backbone_is_named(overrides, layout, message):
    assert load_initial_model(TrainParams(**overrides), layout) is None
    params = TrainParams(init_from="motion", **overrides)
    model = ActionClassifier(ModelConfig.from_params(params, ["a", "b"], layout, BACKBONE_WINDOW))
    with pytest.raises(AeroactError, match=message):
        model.load_pretrained_weights(load_initial_model(params, layout))


def test_load_initial_model_returns_none_for_null():
    assert load_initial_model(TrainParams(init_from=None), COCO17) is None


def test_embedding_file_matches_backbone(backbone):
    [actual] = Engine(EMBEDDING_PATH)(normalise_windows(POINTS, COCO17, travel=True))
    expected = embed_points(backbone, POINTS)
    assert np.linalg.norm(actual - expected) < 0.02 * np.linalg.norm(expected)


def test_backbone_separates_pose_from_travel(backbone):
    descending = POINTS + np.linspace([0, 0], [0, 200], 16, dtype="f4")[:, None]
    stationary = descending - descending[:, :, 5:7].mean(2, keepdims=True)
    expected = embed_points(adapt_model(backbone, COCO17, travel=False), descending)
    assert embed_points(backbone, stationary) == pytest.approx(expected, abs=1e-3)
    assert embed_points(backbone, descending) != pytest.approx(expected, abs=0.05)


def test_adapted_weights_are_invariant_to_joint_order(backbone):
    parts = dict(reversed(COCO17.parts.items()))
    model = adapt_model(backbone, COCO17.model_copy(update={"joints": COCO17.joints[::-1], "parts": parts}))
    assert embed_points(model, POINTS[:, :, ::-1]) == pytest.approx(embed_points(backbone, POINTS), abs=1e-3)


@pytest.mark.parametrize("frame_count", [16, 8])
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_adapted_model_embeds_movement_like_backbone(backbone, layout, frame_count):
    indices = [COCO17.get_landmark_indices(joint) or COCO17.get_landmark_indices("neck") for joint in layout.joints]
    points = np.stack([POINTS[:, :: 16 // frame_count, joints].mean(2) for joints in indices], axis=2)
    if layout.dimensions == 3:
        points = points @ np.array([[1, 0, 0], [0, -1, 0]], "f4")
    # Fine-tuning estimates the batch-norm statistics anew.
    actual_model, expected_model = adapt_model(backbone, layout, frames=frame_count), adapt_model(backbone, COCO17)
    embeddings = embed_points(actual_model.train(), points), embed_points(expected_model.train(), POINTS)
    actual, expected = (x - x.mean(0) for x in embeddings)
    assert (actual @ expected.T).argmax(1).tolist() == [0, 1, 2]


@pytest.mark.parametrize("seed", range(1, 4))
def test_frozen_backbone_separates_classes_that_differ_only_in_side(tmp_path, backbone, seed):
    (sample_set, classes), history = create_sample_set(tmp_path, ("wave_left", "wave_right")), []
    params = TrainParams(epochs=1, learning_rate=1e-5, backbone_rate=0, seed=seed)
    train_classifier(sample_set, classes, np.empty(0), params, history.append, backbone)
    assert history[-1].validation_accuracy > 0.95


def test_fine_tuning_fits_head_to_frozen_backbone_and_credits_data(tmp_path, backbone):
    (sample_set, classes), history = create_sample_set(tmp_path), []
    params = TrainParams(epochs=1, learning_rate=1e-5, backbone_rate=0)
    model = train_classifier(sample_set, classes, np.empty(0), params, history.append, backbone)
    assert history[-1].validation_accuracy > 0.8  # of three classes, and with no effective step
    assert torch.equal(model.backbone.graph.key.weight, backbone.backbone.graph.key.weight)
    thresholds = Thresholds(score=0.5, familiarity=0.5)
    write_bundle(tmp_path / "bundle", model, sample_set.get_example_windows(4), thresholds, {}, Params(), {})
    assert "mocap.cs.cmu.edu" in Bundle(tmp_path / "bundle").metadata.licences[CLASSIFIER_FILE]
