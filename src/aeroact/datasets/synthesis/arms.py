"""The directions of the upper arms and forearms over time, interpolated from motion segments."""

import numpy as np
from numpy.random import Generator
from scipy.interpolate import PchipInterpolator

from aeroact.datasets.synthesis.segments import MotionSegment
from aeroact.skeleton.poses import Array

_MIN_KEYFRAME_COSINE = 0.5  # below this, a keyframe is inserted between two consecutive keyframes


def normalise_vectors(vectors: Array) -> Array:
    """Return `vectors` scaled to unit length along the last axis."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-6)


def compute_arm_directions(
    segments: list[MotionSegment], times: Array, rng: Generator, deviation_scale: float, is_unconstrained: bool = False
) -> Array:
    """Return unit vectors [times, left and right, upper arm and forearm, out and up and forward] for `segments`.

    `deviation_scale` scales the deviations from the book, drawn from `rng`.
    If `is_unconstrained`, idle arms point anywhere.
    """
    keyframe_times = np.concatenate([segment.times for segment in segments])
    keyframes = np.concatenate(
        [_sample_keyframes(segment, rng, deviation_scale, is_unconstrained) for segment in segments]
    )
    # Linear interpolation between opposite directions would pass through the shoulder, so the midpoint is offset.
    offset = normalise_vectors(np.array([rng.uniform(0, 1), 0, rng.uniform(0.1, 1)]))
    for _ in range(2):
        cosine = (keyframes[:-1] * keyframes[1:]).sum(-1, keepdims=True)
        gaps = np.flatnonzero(cosine.min(axis=(1, 2, 3)) < _MIN_KEYFRAME_COSINE)
        midpoints = normalise_vectors(keyframes[:-1] + keyframes[1:] + offset * (-cosine - 0.4).clip(0) * 2)
        keyframe_times = np.insert(keyframe_times, gaps + 1, (keyframe_times[gaps] + keyframe_times[gaps + 1]) / 2)
        keyframes = np.insert(keyframes, gaps + 1, midpoints[gaps], axis=0)
    interpolate = PchipInterpolator(keyframe_times, keyframes)
    lags = deviation_scale * rng.normal(0, 0.03, 2)  # the arms are not exactly synchronised
    arms = [interpolate((times + lag).clip(0, keyframe_times[-1]))[:, side] for side, lag in enumerate(lags)]
    return normalise_vectors(np.stack(arms, axis=1))


def _sample_keyframes(segment: MotionSegment, rng: Generator, style: float, is_unconstrained: bool) -> Array:
    count = len(segment.times)
    if segment.variant is None:
        return _sample_idle_keyframes(count, rng, is_unconstrained)
    poses = np.array(segment.variant.poses)  # [poses, 2, 2, 3]
    mean_pose = poses.mean(0)
    poses = mean_pose + (poses - mean_pose) * (1 + style * rng.uniform(-0.2, 0.15))  # the range of motion varies
    axis_scales = np.array([1, 1, 1.6])  # people are least accurate along the forward axis
    bias = rng.normal(0, 0.07, 3) + rng.normal(0, 0.045, (2, 1, 3)) + rng.normal(0, 0.055, (2, 3))
    poses = poses + style * axis_scales * (bias + rng.normal(0, 0.04, (len(poses), 1, 2, 3)))
    return normalise_vectors(poses[segment.pose_indices] + style * rng.normal(0, 0.025, (count, 2, 2, 3)))


def _sample_idle_keyframes(count: int, rng: Generator, is_unconstrained: bool) -> Array:
    """The elbows stay low and the forearms move randomly. The arms are independent, and often stationary."""
    mean, deviation = np.array([[0.15, -1, 0.2], [-0.15, -0.3, 0.6]]), np.array([[0.17, 0.1, 0.3], [0.4, 0.6, 0.3]])
    keyframes = rng.normal(mean, 1.2 if is_unconstrained else deviation, (count, 2, 2, 3))
    for side in range(2):
        is_moving = rng.random(count) < rng.uniform(0.1, 1)
        keyframes[:, side] = keyframes[np.maximum.accumulate(np.arange(count) * is_moving), side]
    return normalise_vectors(keyframes)
