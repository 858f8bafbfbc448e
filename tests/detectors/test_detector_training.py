"""Patches, targets, the training loop, and `aeroact detector` from end to end."""

import json

import mlflow
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import aeroact
from aeroact.cli import app
from aeroact.detectors import optimisation
from aeroact.detectors.annotations import AnnotatedImage, Category
from aeroact.detectors.dataset import read_detection_dataset
from aeroact.detectors.loss import create_targets, find_background_cells
from aeroact.detectors.mining import find_false_positives
from aeroact.detectors.model_file import export_networks, load_networks
from aeroact.detectors.network import create_network
from aeroact.detectors.patches import PATCH_SIDE, PatchSampler
from aeroact.engines.engine import Engine
from aeroact.engines.weights import find_weights
from aeroact.perception.compact_detector import SEARCH_OUTPUTS, STRIDE, VERIFICATION_OUTPUTS
from aeroact.skeleton import boxes
from aeroact.video.frame_buffer import FrameBuffer
from aeroact.video.photos import read_photo
from tests.support.synthetic_sea import render_sea, write_coco_dataset


@pytest.fixture(scope="module")
def dataset_path(tmp_path_factory):
    return write_coco_dataset(tmp_path_factory.mktemp("boxes"))


def create_sampler(image, image_boxes, scene):
    annotated = AnnotatedImage(None, "", None, image_boxes, np.zeros(len(image_boxes), int))
    return PatchSampler([annotated], {0: (FrameBuffer(image), image_boxes)}, scene, np.random.default_rng(0))


@given(st.floats(1, 127), st.floats(1, 127), st.floats(10, 100), st.floats(0.3, 1))
def test_best_cell_of_targets_decodes_to_its_box(x, y, width, aspect):
    size = np.array([width, width * aspect])
    targets = create_targets(np.hstack([(x, y) - size / 2, (x, y) + size / 2])[None], np.zeros(1, int), PATCH_SIDE)
    row, column = np.unravel_index(targets[0].argmax(), targets[0].shape)
    np.testing.assert_allclose((targets[2:4, row, column] + (column + 0.5, row + 0.5)) * STRIDE, (x, y), atol=1e-3)
    np.testing.assert_allclose(np.exp(targets[4:6, row, column]) * STRIDE, size, rtol=1e-5)
    assert (targets[0].max(), targets[1].max(), targets[8].sum()) == pytest.approx((1, 0, 1), abs=1e-5)


@pytest.mark.parametrize(
    ("category", "length", "expected"),
    [
        (Category.IGNORED, 40, False),
        (Category.PERSON, 200, False),
        (Category.BOAT, 200, True),
        (Category.OTHER, 40, True),
    ],
)
def test_only_objects_that_are_certainly_no_person_are_background(category, length, expected):
    targets = create_targets(64 + np.array([[-1, -1, 1, 1]]) * length / 2, np.array([category]), PATCH_SIDE)
    assert find_background_cells(targets)[16, 16] == expected


def test_boxes_of_augmented_patches_stay_on_their_objects():
    image = np.full((400, 600, 3), 114, np.uint8)
    image[180:220, 290:310] = 255
    sampler, checked_count = create_sampler(image, np.array([[290.0, 180, 310, 220]]), "land"), 0
    for patch in (sampler.sample_patch() for _ in range(60)):
        if len(patch.boxes) and patch.boxes.min() > 0 and patch.boxes.max() < PATCH_SIDE:
            luma = patch.image.mean(-1)
            centroid = np.argwhere(luma > (luma.max() + np.median(luma)) / 2).mean(0)[::-1] + 0.5
            np.testing.assert_allclose(centroid, boxes.compute_centres(patch.boxes[0]), atol=1.5)
            checked_count += 1
    assert checked_count > 15


def test_mining_returns_person_without_box_and_never_annotated_one():
    image, image_boxes = render_sea((400, 400), [40, 40])
    locations = find_false_positives(
        load_networks(find_weights("sea"))[0], create_sampler(image, image_boxes[:1], "land"), 6
    )
    points = np.array([(x.x, x.y) for x in locations])
    assert boxes.contains_point(image_boxes[1], points[0])
    assert not boxes.contains_point(image_boxes[0], points).any()


def test_training_from_scratch_learns_and_resumes_exactly(dataset_path, tmp_path, monkeypatch):
    monkeypatch.setattr(optimisation, "_EPOCH_STEP_COUNT", 6)
    monkeypatch.setattr(optimisation, "_BATCH_SIZE", 4)
    images, losses = read_detection_dataset(dataset_path), []

    def interrupt(*_):
        raise KeyboardInterrupt

    expected, actual = create_network(), create_network()
    optimisation.optimise_network(
        expected, images, "land", 24, tmp_path / "a.pt", lambda x, _: losses.append(x["loss"])
    )
    with pytest.raises(KeyboardInterrupt):
        optimisation.optimise_network(create_network(), images, "land", 24, tmp_path / "b.pt", interrupt)
    optimisation.optimise_network(actual, images, "land", 24, tmp_path / "b.pt")
    assert losses[-1] < 0.8 * losses[0]
    torch.testing.assert_close(actual.state_dict(), expected.state_dict(), rtol=0, atol=0)


def test_file_searches_with_first_network_and_verifies_with_all(tmp_path):
    networks, images = load_networks(find_weights("sea")), render_sea((96, 64), [30])[0][None]
    export_networks(networks[::-1], path := tmp_path / "reversed.onnx", images)
    search_logits, mean_logits = Engine(path)(images, (SEARCH_OUTPUTS[0], VERIFICATION_OUTPUTS[0]))
    first, second = (network(torch.from_numpy(images))[:, :1].detach().numpy() for network in networks)
    np.testing.assert_allclose([search_logits, mean_logits], [second, (first + second) / 2], atol=1e-3)
    torch.testing.assert_close(load_networks(path)[1].state_dict(), networks[0].state_dict(), rtol=0, atol=0)


def test_fine_tuned_detector_is_logged_evaluated_and_used_by_recognize(dataset_path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(app, ["detector", "train", str(dataset_path), "--out", "own.onnx", "--steps", "4"])
    assert result.exit_code == 0, result.exception
    validation = json.loads((tmp_path / "own-validation/metrics.json").read_text())
    assert (validation["image_count"], validation["recall"], validation["false_per_image"]) == (2, 1, 0)
    pairs = zip(load_networks(tmp_path / "own.onnx"), load_networks(find_weights("sea")), strict=True)
    assert [torch.equal(tuned.head.weight, shipped.head.weight) for tuned, shipped in pairs] == [False, False]

    arguments = ["detector", "evaluate", "own.onnx", str(dataset_path), "--out", "report", "--min-score", "0.999"]
    result = CliRunner().invoke(app, arguments)
    assert ["recall", "0.000"] in map(str.split, result.stdout.splitlines())
    assert read_photo(tmp_path / "report/errors.jpg").size[1] > 2 * 144  # two rows with the 12 misses

    client = mlflow.MlflowClient(f"sqlite:///{tmp_path}/mlflow.db")
    evaluation, training = client.search_runs([client.get_experiment_by_name("aeroact").experiment_id])
    assert (training.data.params["scene"], training.data.params["init"]) == ("sea", "sea")
    assert training.data.params["validation_flights"] not in training.data.params["training_flights"]
    assert {"loss", "ap"} <= training.data.metrics.keys()
    assert {x.path for x in client.list_artifacts(training.info.run_id)} == {"errors.jpg", "metrics.json", "own.onnx"}
    assert (evaluation.info.status, evaluation.data.metrics["person_count"]) == ("FINISHED", 12)
    assert len(list(aeroact.recognize(dataset_path.parent / "images/north_0000.jpg", "none", detector="own.onnx"))) == 2


@pytest.mark.parametrize(
    ("out", "options", "message"),
    [
        ("a.pt", {}, "must end in .onnx"),
        ("existing.onnx", {}, "existing.onnx: exists"),
        ("a.onnx", {"steps": 0}, "steps: Input should be greater than 0"),
        ("a.onnx", {"validation_share": 1}, "validation_share: Input should be less than 1"),
        ("a.onnx", {"classes": ["boat"]}, "no training image has a person's box"),
        ("a.onnx", {"init": "existing.onnx"}, "existing.onnx: not a detector that `aeroact detector train` wrote"),
    ],
)
def test_invalid_training_request_writes_nothing(dataset_path, tmp_path, monkeypatch, out, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "existing.onnx").write_text("precious")
    with pytest.raises(aeroact.AeroactError, match=message):
        aeroact.train_detector(dataset_path, out, **options)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("existing.onnx", "precious")]
