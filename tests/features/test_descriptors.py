from itertools import combinations

import cv2
import numpy as np
import torch

from aeroact.features.descriptors import BODY_PARTS, Descriptors
from aeroact.skeleton.layouts import COCO17, NTU25
from aeroact.skeleton.windows import normalise_windows
from tests.support.synthetic_skeletons import synthesise_gestures

POSITION = torch.tensor(normalise_windows(synthesise_gestures(("wave_left", 0.2)).keypoints[None], COCO17)[..., :-1])


def test_orientation_and_speed_match_definitions_on_15_keypoints():
    descriptors = Descriptors(COCO17, frame_seconds=0.1)
    keypoints = (descriptors.keypoints @ POSITION)[0].numpy()
    assert keypoints.shape[1] == 15
    angles = np.array([np.arctan2(*(b - a)[::-1]) for a, b in combinations(keypoints[0], 2)])
    orientation = descriptors.compute_orientation(POSITION)[0, 0].T
    np.testing.assert_allclose(orientation, [np.cos(angles), np.sin(angles)], atol=0.01)
    distances = np.linalg.norm(keypoints[1] - keypoints[0], axis=-1)
    np.testing.assert_allclose(descriptors.compute_speed(POSITION)[0, 1, :, 0], distances / 0.1, atol=0.1)


def test_fiducials_match_border_extrema_of_rasterised_silhouette():
    image, scale, origin, pose = np.zeros((1200, 800), np.uint8), 200, 400, POSITION[0, 0].numpy()
    for *ends, radius in BODY_PARTS:
        a, b = (scale * pose[COCO17.get_landmark_indices(end)].mean(0) + origin for end in ends)
        axes = 2 * np.hypot(np.linalg.norm(b - a) / 2, scale * radius), 2 * scale * radius
        cv2.ellipse(image, (((a + b) / 2).tolist(), axes, float(np.degrees(np.arctan2(*(b - a)[::-1])))), 1, -1)
    top, bottom = np.flatnonzero(image.any(1))[[0, -1]]
    lines = [np.flatnonzero(image[round(top + (bottom - top) * (index + 0.5) / 16)]) for index in range(16)]
    left, right = (np.array([line[[0, -1]] for line in lines]).T.reshape(2, 4, 4) - origin) / scale
    actual = Descriptors(COCO17, 1).compute_fiducials(POSITION)[0, 0, :, 0].reshape(2, 4, 2).numpy()
    np.testing.assert_allclose([actual[0, :, 0], actual[1, :, 1]], [left.min(-1), right.max(-1)], atol=0.03)
    # Inner extrema may differ where a line narrowly misses a part, because the overshoot penalty is continuous.
    assert np.median(np.abs([actual[0, :, 1] - left.max(-1), actual[1, :, 0] - right.min(-1)])) < 0.03


def test_point_cloud_lies_on_part_ellipsoids():
    position = torch.randn(1, 1, 25, 3, generator=torch.Generator().manual_seed(0))
    point_cloud = Descriptors(NTU25, 1).compute_point_cloud(position)[0, 0]
    for points, (*ends, radius) in zip(point_cloud, BODY_PARTS, strict=True):
        a, b = (position[0, 0, NTU25.get_landmark_indices(end)].mean(0) for end in ends)
        offset, axis = points - (a + b) / 2, (b - a) / 2
        axial = offset @ axis / axis.dot(axis)
        radial = (offset - axial[:, None] * axis).norm(dim=-1) / radius
        np.testing.assert_allclose(axial**2 + radial**2, 1, atol=0.01)
