"""Pretraining batches: two simulated views of each of a number of motion capture windows, with their 3-D targets."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from aeroact.datasets.synthesis.camera import estimate_keypoints, place_cameras
from aeroact.datasets.synthesis.mocap import Take
from aeroact.datasets.synthesis.proportions import compute_torso_axes
from aeroact.datasets.synthesis.retargeting import FRAME_RATE
from aeroact.recognition.backbone import BACKBONE_SECONDS
from aeroact.skeleton.layouts import COCO17
from aeroact.skeleton.poses import Array
from aeroact.skeleton.windows import normalise_windows, resample_keypoints

_HIPS = COCO17.get_landmark_indices("pelvis")
_EYES_AND_EARS = np.char.endswith(COCO17.joints, "_eye") | np.char.endswith(COCO17.joints, "_ear")
_PART_MASKS = np.array([np.isin(COCO17.joints, part) for part in COCO17.parts.values()])
_MAX_SHIFT, _MAX_TEMPO_CHANGE = 0.15, 0.12  # of each view, relative to the window
_TUMBLE_PROBABILITY = 0.07  # few takes show a person who lies, or one from straight above
_TARGET_JOINT_COUNT = int((~_EYES_AND_EARS).sum())
TARGET_SIZE, VIEW_TARGET_SIZE = 6 * _TARGET_JOINT_COUNT + 6, 2 * _TARGET_JOINT_COUNT


class MotionBatch(NamedTuple):
    """Rows 2 n and 2 n + 1 are views of the same movement."""

    windows: Array  # [N, T, 17, 3]
    targets: Array  # [N, T, TARGET_SIZE]
    view_targets: Array  # [N, T, VIEW_TARGET_SIZE]
    take_indices: Array  # [N]


class MotionSampler:
    """Draws windows from `takes`. Unusual postures and subjects with few takes are oversampled, as most takes walk."""

    def __init__(self, takes: list[Take]) -> None:
        self._joints = np.concatenate([take.joints for take in takes])
        self._times = np.arange(len(self._joints)) / FRAME_RATE
        lengths = np.array([len(take.joints) for take in takes])
        self._take_indices = np.repeat(np.arange(len(takes)), lengths)
        self._bounds = self._times[np.stack([lengths.cumsum() - lengths, lengths.cumsum() - 1])]
        subjects = np.array([take.subject for take in takes])[self._take_indices]
        _, subject_indices, frame_counts = np.unique(subjects, return_inverse=True, return_counts=True)
        postures = _compute_postures(self._joints, compute_torso_axes(self._joints))
        novelty = np.abs(postures - np.median(postures, axis=0)).mean(-1).clip(1e-3)
        weights = novelty / frame_counts[subject_indices] ** 0.3
        self._cumulative_probabilities = weights.cumsum() / weights.sum()

    def sample_batch(self, pair_count: int, frame_count: int, rng: Generator) -> MotionBatch:
        """Return two views of `pair_count` windows of `frame_count`, drawn from `rng`. Half keep their travel."""
        frames = np.searchsorted(self._cumulative_probabilities[:-1], rng.random(pair_count)).repeat(2)
        take_indices = self._take_indices[frames]
        intervals = _sample_intervals(self._times[frames], self._bounds[:, take_indices], rng)
        timestamps = np.linspace(*intervals, frame_count, axis=1)
        joints = _augment_pairs(resample_keypoints(self._times, self._joints, timestamps), rng)
        points_3d, distances = place_cameras(joints, rng)
        points = _mask_joints(_distort_views(estimate_keypoints(points_3d, distances, rng), rng), rng)
        halves = zip(np.split(points, 2), (True, False), strict=True)
        windows = np.concatenate([normalise_windows(half, COCO17, travel) for half, travel in halves])
        return MotionBatch(windows, _compute_targets(joints), _compute_view_targets(points_3d), take_indices)


def _sample_intervals(centres: Array, bounds: Array, rng: Generator) -> tuple[Array, Array]:
    """Return the start and end times of windows near `centres`, each within its take's `bounds` [2, N]."""
    count, (take_starts, take_ends) = len(centres), bounds
    shortest, longest = BACKBONE_SECONDS
    seconds = shortest * (longest / shortest) ** rng.random(count // 2).repeat(2)
    seconds = np.minimum(seconds * (1 + _MAX_TEMPO_CHANGE * rng.uniform(-1, 1, count)), take_ends - take_starts)
    starts = (centres + seconds * (_MAX_SHIFT * rng.uniform(-1, 1, count) - 0.5)).clip(take_starts, take_ends - seconds)
    return starts, starts + seconds


def _augment_pairs(joints: Array, rng: Generator) -> Array:
    """Return `joints` with some pairs mirrored, and some rotated about any axis. Both change what the movement is."""
    pair_count = len(joints) // 2
    should_mirror = (rng.random(pair_count) < 0.5).repeat(2)
    joints[should_mirror] = joints[should_mirror][:, :, COCO17.flip_indices] * [-1, 1, 1]
    should_tumble = (rng.random(pair_count) < _TUMBLE_PROBABILITY).repeat(2)
    rotations = Rotation.random(pair_count, rng=rng).as_matrix().repeat(2, axis=0)
    joints[should_tumble] @= rotations[should_tumble, None]
    return joints


def _distort_views(points: Array, rng: Generator) -> Array:
    """Return `points` with a random aspect ratio and, in some windows, camera drift that was not compensated."""
    count, frame_count = points.shape[:2]
    drift = rng.normal(0, 0.04, (count, 1, 1, 2)) + rng.normal(0, 0.03, (count, frame_count, 1, 2))
    drift = drift.cumsum(1) * (rng.random((count, 1, 1, 1)) < 0.3)
    return (points * rng.uniform(0.9, 1.1, (count, 1, 1, 2)) + drift).astype(np.float32)


def _mask_joints(points: Array, rng: Generator) -> Array:
    """Return `points` with NaN for joints that are hidden in any of several ways, each in a fraction of the windows."""
    count, frame_count, joint_count, _ = points.shape
    size, y = (count, 1, 1), np.nan_to_num(points[..., 1])
    shoulder_y = y[:, :, COCO17.get_landmark_indices("neck")].mean((1, 2), keepdims=True)
    frame_offsets = np.arange(frame_count)[:, None] - rng.integers(frame_count, size=size)
    masks = [
        (0.2, y > shoulder_y + rng.uniform(0.5, 1.6, size)),  # below the frame's edge or the water
        (0.15, rng.random((count, 1, joint_count)) < rng.uniform(0, 0.45, size)),
        (0.1, rng.random((count, frame_count, joint_count)) < rng.uniform(0, 0.4, size)),
        (0.1, _PART_MASKS[rng.integers(len(_PART_MASKS), size=(count, 1))]),
        (0.1, np.abs(frame_offsets) < rng.integers(1, 3, size)),
        (0.15, _EYES_AND_EARS),  # which other layouts lack
    ]
    for probability, mask in masks:
        points = np.where(((rng.random(size) < probability) & mask)[..., None], np.float32("nan"), points)
    return points


def _compute_postures(joints: Array, axes: Array) -> Array:
    """Return the positions of `joints` [..., 17, 3] and the vertical in the torso's `axes`, flattened."""
    positions = (joints[..., ~_EYES_AND_EARS, :] - joints[..., _HIPS, :].mean(-2, keepdims=True)) @ axes.mT
    return np.concatenate([positions.reshape(*joints.shape[:-2], -1), 2 * axes[..., 1]], axis=-1)


def _compute_view_targets(points_3d: Array) -> Array:
    """Return the x and y of camera-frame `points_3d` relative to the pelvis, flattened.

    With only targets that are independent of the camera, the features become invariant to mirroring.
    """
    positions = points_3d[:, :, ~_EYES_AND_EARS, :2] - points_3d[:, :, _HIPS, :2].mean(2, keepdims=True)
    return positions.reshape(*positions.shape[:2], -1).astype(np.float32)


def _compute_targets(joints: Array) -> Array:
    """Return the posture, and the velocities of the joints and of the pelvis. None depends on the camera."""
    axes, velocities = compute_torso_axes(joints), np.gradient(joints, axis=1)
    pelvis = velocities[:, :, _HIPS].mean(2, keepdims=True)
    velocities = np.concatenate([velocities[:, :, ~_EYES_AND_EARS] - pelvis, pelvis], axis=2) @ axes.mT
    velocities = np.tanh(4 * velocities).reshape(*joints.shape[:2], -1)
    return np.concatenate([_compute_postures(joints, axes), velocities], axis=-1)
