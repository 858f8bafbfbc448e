"""Reading and retargeting BVH files, the simulated cameras, and the format `bvh`."""

from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest

from aeroact import AeroactError
from aeroact.datasets.formats import read_dataset, write_skeletons
from aeroact.datasets.splits import assign_splits
from aeroact.datasets.synthesis import camera
from aeroact.datasets.synthesis.body import BodyProportions
from aeroact.datasets.synthesis.mocap import read_takes
from aeroact.datasets.synthesis.proportions import compute_torso_axes, measure_segments, scale_segments
from aeroact.datasets.synthesis.retargeting import read_bvh
from aeroact.params import DatasetParams
from aeroact.project.class_selection import ClassSelection
from aeroact.skeleton.layouts import COCO17
from aeroact.skeleton.store import StoreReader
from tests.support.synthetic_mocap import RIGS, write_bvh, write_library

ANGLES = np.linspace(0, -80, 61)


@pytest.mark.parametrize("rig", RIGS)
@pytest.mark.parametrize(("scale", "is_z_up"), [(1, False), (0.01, True)])
def test_read_bvh_keeps_directions_and_travel_in_default_proportions(tmp_path, rig, scale, is_z_up):
    joints = read_bvh(write_bvh(tmp_path / "a.bvh", ANGLES, rig, scale, is_z_up, speed=1))
    joint, body = dict(zip(COCO17.joints, joints.swapaxes(0, 1), strict=True)), BodyProportions()
    assert len(joints) == 31
    x, y, _ = (joint["left_wrist"] - joint["left_shoulder"]).T
    assert np.degrees(np.arctan2(y, x))[1:] == pytest.approx(ANGLES[2::2], abs=0.01)
    assert joint["right_wrist"][0] - joint["right_elbow"][0] == pytest.approx([-body.forearm, 0, 0], abs=1e-4)
    assert np.delete(measure_segments(joints[9]), [2, 3]) == pytest.approx(np.delete(astuple(body), [2, 3]), abs=1e-4)
    assert compute_torso_axes(joints[9]) == pytest.approx(np.eye(3), abs=1e-4)
    assert joint["left_ankle"][-1, 1:] == pytest.approx([0, 2 * (body.thigh + body.shin)], abs=1e-3)
    assert joint["nose"][0, 2] > joint["left_ear"][0, 2]
    assert joint["left_ear"][0, 0] > 0


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("HIERARCHY\nROOT", "JOINT", "outside any ROOT"),
        ("Frames: 61", "Frames: 99", "declares 99 frames"),
        ("LeftHand", "LeftPaw", "no joint is named as the left hand or wrist"),
        ("Frame Time: 0.03", "Frame Time: 1000", "expected at most 3600 s"),
        (" -80.0 ", " nan ", "not a BVH file"),
        ("45.0", "0.0", "not a BVH file"),
    ],
)
def test_read_bvh_rejects_invalid_file(tmp_path, old, new, message):
    path = write_bvh(tmp_path / "a.bvh", ANGLES)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(AeroactError, match=rf"a\.bvh: .*{message}"):
        read_bvh(path)


def test_scale_segments_multiplies_each_length():
    rng = np.random.default_rng(0)
    joints, scales = rng.normal(size=(20, 17, 3)), rng.uniform(0.5, 2, (20, 8))
    assert measure_segments(scale_segments(joints, scales)) == pytest.approx(scales * measure_segments(joints))


def test_simulate_estimator_stays_near_projection_and_varies_by_track(tmp_path):
    joints, rng = read_bvh(write_bvh(tmp_path / "a.bvh", ANGLES, speed=5)), np.random.default_rng(0)
    points, distances = camera.place_cameras(np.stack([joints] * 100), rng)
    assert (points[..., 2].min((1, 2)) + distances > 1).all()
    actual, confidence = camera.simulate_estimator(points, distances, rng, camera.YOLO_NOISE)
    errors = np.median(np.linalg.norm(actual - camera.project_points(points, distances), axis=-1), axis=(1, 2))
    assert 0.01 < errors.min() < errors.max() / 2 < 0.1
    assert 0.7 < confidence.mean() < 0.95


def test_simulate_yolo_gives_both_steady_and_noisy_tracks_of_held_pose(tmp_path):
    joints, rng = read_bvh(write_bvh(tmp_path / "a.bvh", ANGLES))[:1].repeat(24, 0), np.random.default_rng(0)
    points, _ = camera.simulate_yolo(*camera.place_cameras(np.stack([joints] * 400), rng), rng)
    deviations = points[:, :, COCO17.get_joint_indices("left_wrist", "right_wrist")].std(1).mean((1, 2))
    assert np.mean(deviations < 0.02) > 0.08  # as YOLO's wrists of a close person
    assert np.mean(deviations > 0.06) > 0.3


def test_read_takes_returns_cached_joints_until_file_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("AEROACT_CACHE", str(tmp_path / "cache"))
    takes, cached_takes = read_takes(library := write_library(tmp_path / "library")), read_takes(library)
    assert [(x.subject, x.is_held_out) for x in takes] == [(1, False), (1, False), (2, False), (14, True)]
    assert all(np.array_equal(x.joints, y.joints) for x, y in zip(takes, cached_takes, strict=True))
    write_bvh(library / "01_01.bvh", ANGLES)
    assert len(read_takes(library)[0].joints) == 31
    (library / "02_01.bvh").unlink()
    with pytest.raises(AeroactError, match=r"index\.tsv: .*02_01\.bvh does not exist"):
        read_takes(library)


def test_bvh_format_labels_takes_by_index(tmp_path, caplog):
    dataset = read_dataset(DatasetParams(format="bvh", path=str(write_library(tmp_path)), cameras_per_take=1), Path())
    assert [(x.label, x.subject) for x in dataset.spans] == [("wave", "1"), ("standstill", "2"), ("wave", "14")]
    assert "without a description: 01_02.bvh" in caplog.text


def test_bvh_format_keeps_cameras_of_take_in_one_split(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for index in range(10):
        write_bvh(tmp_path / "takes" / ("up", "down")[index % 2] / f"{index}.bvh", ANGLES + index)
    params = DatasetParams(format="bvh", path="takes", cameras_per_take=3)
    selection = ClassSelection.from_dataset(read_dataset(params, tmp_path), params)
    spans = assign_splits(selection.spans, selection.get_source_ids(), params)
    assert (len(spans), len({(span.clip.partition("#")[0], span.split) for span in spans})) == (30, 10)
    write_skeletons(params, selection.clips, tmp_path, tmp_path / "skeletons.parquet")
    clips = [views["clean"] for _, views in StoreReader(tmp_path / "skeletons.parquet").iter_views()]
    assert len({clip.keypoints.tobytes() for clip in clips}) == 30
    assert all(clip.time[-1] == pytest.approx(2) for clip in clips)
