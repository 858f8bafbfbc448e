from itertools import batched

import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from aeroact.features.geometry import JointAngles
from aeroact.skeleton.layouts import COCO17, NTU25
from tests.support.synthetic_skeletons import ARMS_3D

FAMILIES = ["local", "centre", "pairwise"]


def compute_reference_angle(vertex, first, second):
    a, b = first - vertex, second - vertex
    return 1 - a @ b / np.linalg.norm(a) / np.linalg.norm(b) if a.any() and b.any() else 0


@given(st.sampled_from([COCO17, NTU25]), st.integers(0, 999))
@example(COCO17, 784)  # a joint is very close to a landmark
def test_joint_angles_match_paper_definitions(layout, seed):
    """The poses are large, so that no angle fades."""
    poses = np.random.default_rng(seed).normal(0, 1e4, (4, len(layout.joints), layout.dimensions)).astype("f4")
    actual = JointAngles(layout, FAMILIES)(torch.from_numpy(poses)[None])[0, 0]
    activity, pose = np.linalg.norm(np.diff(poses, axis=0), axis=-1).mean(0), poses[0]
    paired_names = [f"{side}_{name}" for name in ("hand", "elbow", "knee", "foot") for side in ("left", "right")]
    neck, pelvis, *paired = (pose[layout.get_landmark_indices(x)].mean(0) for x in ("neck", "pelvis", *paired_names))
    for joint, point in enumerate(pose):
        neighbours = sorted((a + b - joint for a, b in layout.edges if joint in (a, b)), key=lambda i: -activity[i])
        expected = [
            compute_reference_angle(point, *pose[neighbours[:2]]) if len(neighbours) > 1 else 0,
            compute_reference_angle(pelvis, neck, point) * (point != neck).any(),
            *(compute_reference_angle(point, *pair) for pair in batched([neck, pelvis, *paired], 2, strict=True)),
        ]
        np.testing.assert_allclose(actual[joint], expected, atol=1e-4)


@pytest.mark.parametrize(("length", "expected"), [(1, 1), (0.1, 0.99), (0.01, 0.5), (0.001, 0.01)])
def test_joint_angle_fades_with_a_bone_shorter_than_the_estimator_noise(length, expected):
    position = torch.zeros(1, 2, 17, 2)
    elbow, shoulder, wrist = COCO17.get_joint_indices("left_elbow", "left_shoulder", "left_wrist")
    position[:, :, shoulder, 1], position[:, :, wrist, 0] = 1, length  # a right angle
    assert JointAngles(COCO17, ["local"])(position)[0, 0, elbow, 0] == pytest.approx(expected, abs=1e-3)


def test_joint_angles_of_coincident_joints_are_zero_with_finite_gradients():
    position = torch.zeros(1, 3, 17, 2, requires_grad=True)
    angles = JointAngles(COCO17, FAMILIES)(position)
    angles.sum().backward()
    assert not angles.any()
    assert position.grad.isfinite().all()


def test_joint_angles_omit_landmarks_missing_from_layout():
    assert JointAngles(ARMS_3D, FAMILIES)(torch.randn(1, 2, 4, 3)).shape == (1, 2, 4, 3)
