"""Converted models against Ultralytics' own predictions. Only YOLO11n-pose has trained weights here."""

import os
import sys
from pathlib import Path
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
import torch
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel, PoseModel

import aeroact
from aeroact import AeroactError
from aeroact.engines import open_vino, yolo_export
from aeroact.engines.weights import SAMPLE_PHOTO_BOXES, find_weights, load_sample_photo
from aeroact.engines.yolo_export import convert_yolo_weights
from aeroact.perception.matching import compute_oks
from aeroact.perception.regions import CROP_SIZES, InferenceRegion, create_person_crop
from aeroact.perception.yolo import YoloModel
from aeroact.skeleton import boxes
from aeroact.skeleton.poses import concatenate_poses
from aeroact.video.frame_buffer import FrameBuffer
from tests.support.projects import run_command
from tests.support.synthetic_video import render_action, render_scene, write_video

WEIGHTS = "yolo11n-pose.pt"
IMAGE = cv2.resize(load_sample_photo(), (256, 320))
SEA_CLASSES = ["boat", "swimmer", "buoy", "floater", "life jacket"]


@pytest.fixture(autouse=True)
def float32_precision(monkeypatch):
    monkeypatch.setenv("AEROACT_BITS", "32")


def save_checkpoint(network, path):
    torch.save({"model": network, "train_args": {}}, path)
    return str(path)


def create_random_checkpoint(config, directory, class_names):
    """Save random weights, with normalisation and biases set so that the outputs vary across an image."""
    torch.manual_seed(0)
    task, model_class = ("pose", PoseModel) if "pose" in config else ("detect", DetectionModel)
    network = model_class(f"{config}.yaml", nc=len(class_names), verbose=False)
    network.names, network.task = dict(enumerate(class_names)), task
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = None
            torch.nn.init.constant_(layer.weight, 0.3)
        elif isinstance(layer, torch.nn.Conv2d) and layer.bias is not None:
            torch.nn.init.constant_(layer.bias, -1 if layer.out_channels == len(class_names) else 3)
    with torch.no_grad():
        network.train()(torch.from_numpy(IMAGE).permute(2, 0, 1)[None] / 255)
    return save_checkpoint(network.eval(), directory / f"{config}.pt")


@pytest.mark.parametrize(
    "config", ["yolov8n", "yolov9t", "yolov10n", "yolo11n", "yolo26n", "yolov8n-p6", "yolo26n-pose"]
)
def test_converted_model_matches_ultralytics_for_person_classes(tmp_path, monkeypatch, config):
    class_names, classes = (["person"], None) if "pose" in config else (SEA_CLASSES, [1, 3])
    weights, bgr_image = create_random_checkpoint(config, tmp_path, class_names), IMAGE[..., ::-1].copy()
    [expected] = YOLO(weights)(bgr_image, imgsz=(320, 256), conf=0.1, iou=1, classes=classes, verbose=False)
    monkeypatch.setattr("aeroact.perception.yolo._NMS_IOU_THRESHOLD", 0.9999)  # compares each cell separately
    region, min_score = InferenceRegion(128, 160, 1, (256, 320)), float(expected.boxes.conf[:20].min()) - 1e-3
    [actual] = YoloModel(convert_yolo_weights(weights))(FrameBuffer(IMAGE), [region], min_score)
    for row in range(20):
        box_errors = np.abs(actual.box - expected.boxes.xyxy[row].numpy()).max(-1)
        errors = box_errors + 100 * np.abs(actual.score - float(expected.boxes.conf[row]))
        assert errors.min() < 0.2
        if expected.keypoints is not None:
            joints = expected.keypoints.data[row].numpy()
            np.testing.assert_allclose(actual.keypoints[errors.argmin()].clip(0, (256, 320)), joints[:, :2], atol=0.2)
            np.testing.assert_allclose(actual.confidence[errors.argmin()], joints[:, 2], atol=1e-3)


def test_conversion_selects_classes_by_name(tmp_path):
    weights = create_random_checkpoint("yolo11n", tmp_path, ["Boat", "Kayaker"])
    with pytest.raises(AeroactError, match=r"specify the person classes .* Boat, Kayaker"):
        convert_yolo_weights(weights)
    with pytest.raises(AeroactError, match="has no class 'diver'"):
        convert_yolo_weights(weights, classes=["kayaker", "diver"])
    with pytest.raises(AeroactError, match="no keypoints"):
        aeroact.PoseTracker(weights=convert_yolo_weights(weights, classes=["kayaker"]))


def test_conversion_rejects_invalid_weights(tmp_path):
    (tmp_path / "invalid.pt").write_bytes(b"not a checkpoint")
    with pytest.raises(AeroactError, match=r"invalid\.pt: not Ultralytics weights"):
        convert_yolo_weights(str(tmp_path / "invalid.pt"))


def test_first_conversion_needs_no_plan_and_has_no_side_effects(tmp_path):
    script = f"""import os, aeroact.engines.yolo_export as export
export.convert_yolo_weights("{WEIGHTS}")
assert not os.environ.keys() & {{"OMP_NUM_THREADS", "YOLO_CONFIG_DIR"}}"""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("OMP_", "YOLO_"))}
    environment |= {"XDG_CONFIG_HOME": str(tmp_path / "config"), "AEROACT_CACHE": str(tmp_path / "cache")}
    result = run_command(sys.executable, "-c", script, env=environment | {"AEROACT_DEVICE": "tensorrt"})
    assert result.stdout == "" and "Ultralytics" not in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["cache"]


@pytest.mark.parametrize(("edit", "is_reused"), [("# A comment.", True), ("_JOINT_COUNT = 18", False)])
def test_conversion_cache_depends_on_code_but_not_comments(tmp_path, monkeypatch, edit, is_reused):
    monkeypatch.setenv("AEROACT_CACHE", str(tmp_path))
    monkeypatch.setattr(yolo_export, "_export_onnx", lambda *arguments: arguments[-1].touch())
    onnx_path = convert_yolo_weights(WEIGHTS)
    (tmp_path / "edited.py").write_text(Path(yolo_export.__file__).read_text() + edit)
    monkeypatch.setattr(yolo_export, "__file__", str(tmp_path / "edited.py"))
    assert (convert_yolo_weights(WEIGHTS) == onnx_path) == is_reused


def test_trained_model_matches_ultralytics():
    image, region = cv2.resize(load_sample_photo(), (480, 640)), InferenceRegion(240, 320, 1, (480, 640))
    [expected] = YOLO(find_weights(WEIGHTS))(image[..., ::-1].copy(), conf=0.6, verbose=False)
    [actual] = YoloModel(convert_yolo_weights(WEIGHTS))(FrameBuffer(image), [region], 0.6)
    assert len(actual) == len(expected) >= 3
    np.testing.assert_allclose(actual.score, expected.boxes.conf, atol=1e-3)
    # Not exact: `YoloModel` averages the cells that detect a person, and Ultralytics keeps the best one.
    assert boxes.compute_iou(actual.box, expected.boxes.xyxy.numpy()).diagonal().min() > 0.95
    distances = np.linalg.norm(actual.keypoints - expected.keypoints.xy.numpy(), axis=-1)
    assert distances[actual.confidence > 0.8].mean() < 0.01 * boxes.compute_lengths(actual.box).mean()


def test_reduced_precision_model_matches_float32(monkeypatch):
    if open_vino.select_reduced_precision() == "float32":
        pytest.skip("this CPU has no 16-bit arithmetic")
    frame, poses = FrameBuffer(load_sample_photo()), []
    regions = [create_person_crop(box, frame.size) for box in SAMPLE_PHOTO_BOXES[:2]]
    for bit_count in ("16", "32"):
        monkeypatch.setenv("AEROACT_BITS", bit_count)
        poses.append(YoloModel(convert_yolo_weights(WEIGHTS))(frame, regions, 0.7))
    for actual, expected in zip(*poses, strict=True):
        area, is_visible = 0.53 * boxes.compute_areas(expected.box[0]), expected.confidence[0] > 0.5
        assert 0.995 < compute_oks(expected.keypoints[0], is_visible, area, actual.keypoints[0]) < 1
        assert actual.score[0] == pytest.approx(expected.score[0], abs=0.02)


@pytest.mark.parametrize("is_on_gpu", [False, True])
def test_batched_inference_matches_single_inference(is_on_gpu):
    model, offsets = YoloModel(convert_yolo_weights(WEIGHTS)), range(0, 850, 170)
    model.is_on_gpu = is_on_gpu  # selects only how inputs are batched
    frame = FrameBuffer(render_scene((900, 300), *((index % 2, 90 + x, 150, 250) for index, x in enumerate(offsets))))
    regions = [create_person_crop(np.array([40 + x, 25, 140 + x, 275]), frame.size, 0.04) for x in offsets]
    for region, actual in zip(regions, model(frame, regions, 0.5), strict=True):
        [expected] = model(frame, [region], 0.5)
        assert len(expected) == 1
        np.testing.assert_allclose(actual.keypoints, expected.keypoints, atol=0.01)


def test_gpu_batch_pads_crops_of_different_sizes_without_moving_keypoints():
    model, frame = YoloModel(convert_yolo_weights(WEIGHTS)), FrameBuffer(render_scene((300, 300), (0, 150, 150, 250)))
    regions = [InferenceRegion(150, 150, 0.7, size, use_fine_level=False) for size in CROP_SIZES]
    expected = concatenate_poses(model(frame, regions, 0.5))
    model.is_on_gpu, model.engine = True, Mock(wraps=model.engine)
    actual = concatenate_poses(model(frame, regions, 0.5))
    assert [call.args[0].shape for call in model.engine.mock_calls] == [(len(CROP_SIZES), 224, 224, 3)]
    assert np.linalg.norm(actual.keypoints - expected.keypoints, axis=-1)[expected.confidence > 0.8].mean() < 0.02 * 250


def test_recognize_reports_sighting_when_only_detector_finds_person(tmp_path, monkeypatch):
    monkeypatch.delenv("AEROACT_BITS")
    pose_network = YOLO(find_weights(WEIGHTS)).model
    for score_branch in pose_network.model[-1].cv3:
        score_branch[-1].bias.data -= 100  # suppresses every detection
    video = write_video(tmp_path / "a.mp4", render_action("stand", seed=0, seconds=1))
    [event] = aeroact.recognize(video, weights=save_checkpoint(pose_network, tmp_path / "pose.pt"), detector=WEIGHTS)
    assert (event.type, event.start, event.end) == ("sighting", 0, pytest.approx(14 / 15, abs=0.01))
    assert 150 < event.box[3] - event.box[1] < 210


def test_conversion_replaces_damaged_cache_entry(tmp_path, monkeypatch):
    monkeypatch.setenv("AEROACT_CACHE", str(tmp_path))
    monkeypatch.setattr(yolo_export, "_export_onnx", lambda *arguments: arguments[-1].write_text("model"))
    convert_yolo_weights(WEIGHTS).write_text("modem")
    assert convert_yolo_weights(WEIGHTS).read_text() == "model"
