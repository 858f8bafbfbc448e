"""The frame-by-frame API, with the values that callers really pass."""

import json

import numpy as np
import pytest
from PIL import Image

import aeroact
from aeroact import AeroactError
from aeroact.skeleton.store import StoreReader
from aeroact.video.reader import VideoReader
from tests.support.synthetic_video import render_action, write_video

IMAGE = next(render_action("lean", seed=0))


@pytest.fixture(scope="module")
def _tracker():
    return aeroact.PoseTracker()


@pytest.fixture
def tracker(_tracker):
    _tracker.reset()
    return _tracker


@pytest.mark.parametrize(
    ("image", "options"),
    [
        (IMAGE[..., ::-1], {"bgr": True}),
        (IMAGE[:, ::-1], {"mirror": True}),
        (Image.fromarray(IMAGE).convert("RGBA"), {}),
    ],
)
def test_converted_image_gives_poses_of_rgb_array(tracker, image, options):
    [expected] = tracker(IMAGE, 0)
    np.testing.assert_array_equal(aeroact.PoseTracker(**options)(image, 0).keypoints, expected.keypoints)


@pytest.mark.parametrize(
    ("image", "time", "message"),
    [
        (None, 0, "not NoneType; cv2.imread and VideoCapture.read return None"),
        ("a.jpg", 0, "NumPy array or a PIL image, not str"),
        (IMAGE[..., 0], 0, r"not \(240, 320\)"),
        (IMAGE, None, "finite number of seconds, not None"),
        (IMAGE, np.inf, "finite number of seconds"),
    ],
)
def test_invalid_frame_is_rejected_with_cause(tracker, image, time, message):
    with pytest.raises(AeroactError, match=message):
        tracker(image, time)


@pytest.mark.parametrize(
    ("times", "warning_count"), [(range(0, 400, 40), 1), (range(9), 1), ([0, 0.1, 5, 5.1, 9, 20, 20.1], 0)]
)
def test_times_in_other_units_give_one_warning(caplog, times, warning_count):
    tracker = aeroact.PoseTracker()
    for time in times:
        tracker(IMAGE, time)
    assert caplog.text.count("milliseconds or frame numbers") == warning_count


def test_numpy_times_give_json_events(posture_bundle):
    recognizer = aeroact.Recognizer(posture_bundle)
    for index, image in enumerate(render_action("lean", seed=1, seconds=2)):
        recognizer(image, np.float32(index / 15))
    assert [json.loads(event.to_json())["label"] for event in recognizer.finish()] == ["lean"]


def test_poses_are_indexed_and_iterated_by_row(tracker):
    poses = tracker(np.hstack([IMAGE, IMAGE]), 0)
    assert [row.track.tolist() for row in poses] == [[1], [2]]
    assert poses[-1].box.tolist() == poses[np.int64(1)].box.tolist() == poses.box[1:].tolist()
    with pytest.raises(IndexError):
        poses[2]


def test_mirror_option_restores_mirrored_video(posture_bundle, tmp_path):
    frames = list(render_action("lean", seed=2, seconds=2))
    original, mirrored = write_video(tmp_path / "a.mp4", frames), write_video(tmp_path / "b.mp4", np.flip(frames, 2))
    [expected] = aeroact.recognize(original, posture_bundle)
    [actual] = aeroact.recognize(mirrored, posture_bundle, mirror=True, video=tmp_path / "annotated.mp4")
    assert (actual.label, actual.box) == (expected.label, pytest.approx(expected.box, abs=5))
    with VideoReader(tmp_path / "annotated.mp4") as video:
        image = video.read_first_frame().image.astype(int)
    assert np.abs(image - frames[0]).mean() < np.abs(image[:, ::-1] - frames[0]).mean() / 2

    keypoints = {}
    for mirror in (False, True):  # the second call must not use the tracks that the first has cached
        aeroact.extract([original, mirrored], tmp_path / "a.parquet", mirror=mirror)
        keypoints |= {(clip, mirror): rows.keypoints for clip, rows in StoreReader(tmp_path / "a.parquet")}
    assert np.median(np.abs(keypoints["b.mp4", True] - keypoints["a.mp4", False])) < 2
