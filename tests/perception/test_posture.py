"""Camera roll, and arms that are hard to see or at the frame's edge."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aeroact.perception.camera_motion import create_rotation_matrix
from aeroact.perception.crop_scheduling import CropPlan, CropScheduler
from aeroact.perception.posture import WRISTS, has_raised_arm, lower_edge_arm_confidence, measure_roll
from aeroact.perception.regions import DETAIL_CROP_SIZES, InferenceRegion
from aeroact.perception.track_state import TrackState
from aeroact.skeleton.poses import Tracks
from tests.support.synthetic_skeletons import synthesise_gestures
from tests.support.synthetic_video import render_scene


def create_pose(action="rest", roll=0.0):
    keypoints = synthesise_gestures((action, 1)).keypoints[5:6] @ create_rotation_matrix(roll)
    return Tracks.from_keypoints(np.zeros(1), keypoints - keypoints.min(1) + 100)


@given(st.floats(-0.7, 0.7), st.booleans())
def test_roll_is_measured_with_or_without_legs(roll, has_legs):
    pose = create_pose(roll=roll)
    pose.confidence[:, 13:] *= has_legs
    assert measure_roll(pose) == pytest.approx(roll, abs=0.06)
    assert has_raised_arm(create_pose("wave_left", roll), roll) and not has_raised_arm(pose, roll)


def test_bending_is_not_roll():
    pose = create_pose()
    pose.keypoints[:, :11, 0] += 60
    assert abs(measure_roll(pose)) < 0.05


@given(st.floats(-0.7, 0.7), st.integers(0, 3))
def test_rolled_region_maps_points_and_circles_back(roll, quarter_turns):
    region = InferenceRegion(50, 70, 2, (128, 192), quarter_turns=quarter_turns, roll=roll)
    centre = region.matrix @ (60, 90, 1)
    np.testing.assert_allclose(region.to_frame_boxes(np.array([[centre - 8, centre + 8]])), [[56, 86, 64, 94]], 1e-5)


@pytest.mark.parametrize(("x", "wrist_confidence", "is_lowered"), [(5, 0.6, True), (5, 0.9, False), (200, 0.6, False)])
def test_confidence_is_lowered_only_for_weak_wrist_at_edge(x, wrist_confidence, is_lowered):
    pose = create_pose()
    pose = replace(pose, keypoints=pose.keypoints + np.array([x - pose.keypoints[0, 6, 0], 0]))
    pose.confidence[:, WRISTS[1]] = wrist_confidence
    confidence = lower_edge_arm_confidence(pose, (640, 480))
    assert np.flatnonzero(confidence[0] <= 0.2).tolist() == [8, 10] * is_lowered


@pytest.mark.parametrize(
    ("action", "forearm_scale", "is_detailed"),
    [("wave_left", 0.3, True), ("wave_left", 1, False), ("rest", 0.3, False)],
)
def test_short_forearm_gives_detailed_crop_only_during_gesture(action, forearm_scale, is_detailed):
    keypoints = 3 * create_pose(action).keypoints
    keypoints[0, 10] = keypoints[0, 8] + forearm_scale * (keypoints[0, 10] - keypoints[0, 8])
    pose = Tracks.from_keypoints(np.zeros(1), keypoints)
    track = TrackState(1, pose, np.zeros(1), 0)
    track.update_pose(pose, 0.1, is_confident=True)
    [crop], _ = CropScheduler((1920, 1080)).get_due_regions([track], 0.2, CropPlan())
    assert (crop.size in DETAIL_CROP_SIZES) == is_detailed


def test_tracker_crops_tilted_person_upright(pose_pipeline, monkeypatch):
    rolls, extract_image = [], InferenceRegion.extract_image
    monkeypatch.setattr(InferenceRegion, "extract_image", lambda *x: rolls.append(x[0].roll) or extract_image(*x))
    keypoints = []
    for degrees in (0, 30):
        pose_pipeline.reset()
        image = render_scene((480, 360), (0, 240, 180, 250, degrees))
        poses = [pose_pipeline(image, index / 15) for index in range(6)][-1]
        keypoints.append((poses.keypoints[0] - (240, 180)) @ create_rotation_matrix(math.radians(degrees)))
    assert math.degrees(min(rolls)) == pytest.approx(-30, abs=7)
    assert np.median(np.linalg.norm(keypoints[0] - keypoints[1], axis=-1)) < 0.03 * 250
