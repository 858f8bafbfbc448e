"""The shipped detectors, alone and in the search loop."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aeroact
from aeroact.detectors.annotations import Category
from aeroact.detectors.dataset import read_detection_dataset
from aeroact.detectors.evaluation import evaluate_images, load_detector
from aeroact.detectors.scoring import compute_metrics
from aeroact.engines import onnx_runtime
from aeroact.engines.engine import Engine, check_parity
from aeroact.engines.weights import DETECTOR_CREDITS, find_weights
from aeroact.perception.boats import remove_people_on_boats
from aeroact.perception.compact_detector import CompactDetector
from aeroact.perception.regions import MAX_REGION_SIDE, create_detector_regions
from aeroact.perception.yolo import create_poses
from aeroact.skeleton import boxes
from aeroact.video.frame_buffer import FrameBuffer
from benchmarks.rescue import read_sea_photos
from tests.support.synthetic_sea import add_swimmer, render_sea, render_water
from tests.support.synthetic_video import render_scene


@pytest.fixture(scope="module")
def _tracker():
    return aeroact.PoseTracker(detector="sea")


@pytest.fixture
def tracker(_tracker):
    _tracker.reset()
    return _tracker


@pytest.mark.parametrize("name", DETECTOR_CREDITS)
def test_detector_is_small_and_equal_on_both_cpu_engines(name):
    path, images = find_weights(name), np.stack([render_sea((160, 96), [30], seed)[0] for seed in range(2)])
    assert path.stat().st_size <= 2_000_000
    engine = Engine(path)
    check_parity(name, engine(images), onnx_runtime.Session(path, onnx_runtime.CPU)(images, engine.output_names))


@given(st.integers(1, 8192), st.integers(1, 8192), st.floats(0, 1), st.floats(0, 1))
def test_tiles_of_each_scale_cover_every_point_and_fit_every_engine(width, height, x, y):
    regions = create_detector_regions((width, height))
    assert {
        tile.scale
        for tile in regions
        if boxes.contains_point(boxes.expand_boxes(tile.box, 0.005), (x * width, y * height))
    } == {0.25, 1}
    assert all(side % 32 == 0 and side <= MAX_REGION_SIDE for tile in regions for side in tile.size)


@pytest.mark.parametrize("length", [14, 25, 60, 130, 250, 400])
def test_swimmers_of_every_size_are_detected_once(length):
    image, expected = render_sea((max(4 * length, 640), max(2 * length, 360)), [length, length], seed=length)
    people = load_detector(find_weights("sea"), 0.35)(FrameBuffer(image))
    assert boxes.contains_point(expected[:, None], boxes.compute_centres(people.box)).sum(-1).tolist() == [1, 1]
    assert len(people) == 2


def test_pose_model_still_finds_close_person(tracker):
    poses = tracker(render_scene((640, 360), (0, 320, 180, 300)), 0)
    assert [(pose.confidence > 0.5).sum() > 12 for pose in poses] == [True]


def test_live_swimmer_keeps_one_track_through_pan_and_submersion_but_flash_is_not_reported(tracker):
    water, tracks = render_water(800, 360), []
    for index in range(45):
        image = water.copy()
        if index >= 10 and not 33 <= index < 37:
            add_swimmer(image, (500, 180), 26)
        if 12 <= index < 15:
            add_swimmer(image, (250, 90), 26)
        poses = tracker(image[:, 3 * index : 3 * index + 640].clip(0, 255).astype(np.uint8), index / 15)
        assert boxes.contains_point(poses.box, np.array([500 - 3 * index, 180])).all()
        tracks.append(poses.track.tolist())
    assert len({track for frame_tracks in tracks for track in frame_tracks}) == 1
    assert all(tracks[32:33] + tracks[37:])


def test_person_on_boat_is_removed_and_swimmer_beside_it_is_not(real_data):
    images = (x for x in read_detection_dataset(real_data / "detection/sea") if x.flight == "DJI_0001_d3")
    frame, image_boxes = (image := next(images)).load_pixels()
    boat = max(image_boxes[image.categories == Category.BOAT], key=boxes.compute_areas)
    on_deck = np.tile(boxes.compute_centres(boat), 2) + np.array([-14, -14, 14, 14])
    at_corner = np.concatenate([boat[:2], boat[:2] + 24])
    people = create_poses(np.array([on_deck, at_corner]), np.ones(2))
    remaining = remove_people_on_boats(frame, people, CompactDetector(Engine(find_weights("sea"))).find_boats)
    np.testing.assert_allclose(remaining.box, [at_corner], atol=1e-3)


def test_sea_detector_finds_real_swimmers_of_other_flights(real_data):
    metrics = compute_metrics(evaluate_images(load_detector(find_weights("sea"), 0.35), read_sea_photos(real_data)), 0)
    assert metrics["recall"] >= 0.85 and metrics["false_per_image"] <= 0.5


@pytest.mark.parametrize("is_black_hot", [False, True])
def test_thermal_detector_finds_real_people_of_other_days(real_data, is_black_hot):
    detect, images = (
        load_detector(find_weights("thermal"), 0.35),
        read_detection_dataset(real_data / "detection/thermal/test.json"),
    )
    results = evaluate_images(
        lambda x: detect(FrameBuffer(cv2.bitwise_not(x.image)) if is_black_hot else x), images[::4]
    )
    metrics = compute_metrics(results, 0)
    assert min(metrics["recall"], metrics["precision"]) >= (0.5 if is_black_hot else 0.7)


def test_classes_are_rejected_for_shipped_detector():
    with pytest.raises(aeroact.AeroactError, match="sea: `classes` has no effect"):
        aeroact.PoseTracker(detector="sea", classes=["boat"])
