"""A pinhole camera, and a model of a pose estimator's errors.

Poses are [..., T, V, C]. Each track along the leading axes gets its own camera and its own errors.
"""

import math
from dataclasses import astuple, dataclass

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation

from aeroact.datasets.synthesis.body import BodyProportions
from aeroact.datasets.synthesis.proportions import scale_segments
from aeroact.skeleton.layouts import COCO17
from aeroact.skeleton.poses import Array

_FACE = COCO17.get_joint_indices("nose", "left_eye", "right_eye")
_EARS, _SHOULDERS, _ELBOWS, _WRISTS, _HIPS, _KNEES, _ANKLES = (
    COCO17.get_joint_indices(f"left_{joint}", f"right_{joint}")
    for joint in ("ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
)
_AERIAL_PROBABILITY, _TILTED_PROBABILITY = 0.3, 0.15
_MIN_DISTANCE, _MAX_DISTANCE = 4, 80  # in torso lengths: 2 to 40 m


@dataclass(frozen=True, eq=False)
class EstimatorNoise:
    """The size of an estimator's errors. A standard deviation is [at the lowest and the highest noise level, 17]."""

    jitter: Array  # in torso lengths
    bias: Array  # constant over a track
    missing_fraction: float  # at the highest noise level
    ear_depths: tuple[float, float]  # the range of the depth behind the head's centre at which an ear is hidden
    occluded_visibility: float  # the probability that an arm behind the torso is estimated nevertheless


def _scale_by_joint(factors: tuple[float, float], *scales: float) -> Array:
    """Return `factors` times `scales`, which are for the nose and eyes, and then for each of the pairs above."""
    return np.outer(factors, np.repeat(scales, [3] + [2] * 7))


# benchmarks/estimator_noise.py compares these with real footage.
YOLO_NOISE = EstimatorNoise(
    jitter=_scale_by_joint((0.4, 2.2), 0.012, 0.01, 0.009, 0.016, 0.026, 0.014, 0.017, 0.018),
    bias=_scale_by_joint((0.4, 2.2), 0.007, 0.016, 0.038, 0.038, 0.036, 0.074, 0.062, 0.086),
    missing_fraction=0.05,
    ear_depths=(0.08, 0.2),
    occluded_visibility=0.75,
)
_STEADY_TRACK_PROBABILITY = 0.4
# Released signal books generate the same clips with these, as long as the order of the random draws is kept.
SIGNAL_BOOK_NOISE = EstimatorNoise(
    jitter=_scale_by_joint((0.004, 0.032), 0.5, 0.5, 0.7, 1.2, 1.7, 0.9, 1.2, 1.5),
    bias=_scale_by_joint((0.025, 0.025), 0.5, 0.5, 0.7, 1.2, 1.7, 0.9, 1.2, 1.5),
    missing_fraction=0.08,
    ear_depths=(0.04, 0.16),
    occluded_visibility=0.5,
)


def to_camera_frame(points: Array, pitch: float | Array, roll: float | Array, heading: float | Array = 0) -> Array:
    """Return body `points`, turned by `heading`, as right, down and depth for a camera with `roll` and `pitch` down.

    The angles are in radians, and are numbers or have one value per track.
    """
    matrix = Rotation.from_euler("yxz", np.stack(np.broadcast_arrays(heading, pitch, roll), axis=-1)).as_matrix()
    return (points - np.array([0, 0.5, 0])) @ (matrix.mT * np.array([1, -1, -1]))[..., None, :, :]


def project_points(points: Array, distance: float | Array) -> Array:
    """Return the projection [..., 2] of camera-frame `points`, in torso lengths at each track's `distance`."""
    return points[..., :2] / (1 + points[..., 2:] / np.expand_dims(distance, (-3, -2, -1)))


def place_cameras(joints: Array, rng: Generator) -> tuple[Array, Array]:
    """Return world `joints` with random proportions in the frames of fixed cameras from `rng`, and their distances."""
    shape = joints.shape[:-3]
    proportions = [list(vars(BodyProportions.sample(rng)).values()) for _ in range(math.prod(shape))]
    joints = scale_segments(joints, np.reshape(proportions, (*shape, 1, -1)) / astuple(BodyProportions()))
    joints -= joints[..., _HIPS, :].mean((-3, -2), keepdims=True)
    is_aerial, is_tilted = (
        rng.random(shape) < probability for probability in (_AERIAL_PROBABILITY, _TILTED_PROBABILITY)
    )
    pitch = np.where(is_aerial, rng.uniform(15, 70, shape), rng.uniform(-10, 20, shape))
    roll = np.where(is_tilted, rng.uniform(-30, 30, shape), rng.normal(0, 2, shape))
    points = to_camera_frame(joints, *np.radians([pitch, roll, rng.uniform(-180, 180, shape)]))
    distance = np.exp(rng.uniform(np.log(_MIN_DISTANCE), np.log(_MAX_DISTANCE), shape))
    return points, np.maximum(distance, -2.5 * points[..., 2].min((-2, -1)))  # the person never reaches the camera


def estimate_keypoints(points_3d: Array, distance: Array, rng: Generator) -> Array:
    """Return the keypoints [..., T, 17, 2] of `simulate_yolo` with these arguments. Missing ones are NaN."""
    points, confidence = simulate_yolo(points_3d, distance, rng)
    return np.where(confidence[..., None] > 0, points, np.nan).astype(np.float32)


def _sample_burst_mask(shape: tuple[int, ...], fraction: Array, mean_length: float, rng: Generator) -> Array:
    """Return a mask of `shape` [N, T, K] that is set in about `fraction` [N, 1, 1] of T, in runs of `mean_length`."""
    indices = np.arange(shape[1])[:, None]
    ends = np.where(rng.random(shape) < fraction / mean_length, indices + rng.geometric(1 / mean_length, shape), 0)
    return np.maximum.accumulate(ends, axis=1) > indices


def simulate_estimator(
    points_3d: Array, distance: float | Array, rng: Generator, noise: EstimatorNoise = SIGNAL_BOOK_NOISE
) -> tuple[Array, Array]:
    """Return camera-frame `points_3d` projected at `distance` with `noise` drawn from `rng`, and their confidence."""
    shape = points_3d.shape[:-1]
    points = project_points(points_3d, distance).reshape(-1, *shape[-2:], 2)
    noise_level = rng.random((len(points), 1, 1)) ** 2  # high for a small, blurred or badly lit person
    _add_arm_errors(points, noise_level, rng)
    _add_joint_errors(points, noise, noise_level, rng)
    is_visible = _sample_visibility(points, points_3d.reshape(-1, *shape[-2:], 3), noise, noise_level, rng)
    return points.reshape(*shape, 2), is_visible.reshape(shape).astype(np.float32)


def simulate_yolo(points_3d: Array, distance: float | Array, rng: Generator) -> tuple[Array, Array]:
    """Return the result of `simulate_estimator` with `YOLO_NOISE`. In some tracks, the errors vary less over time.

    A close person who holds a pose has steadier keypoints than nearly every track with the full noise.
    """
    points, confidence = simulate_estimator(points_3d, distance, rng, YOLO_NOISE)
    errors = points - project_points(points_3d, distance)
    factors = np.minimum(1, rng.random((*points.shape[:-3], 1, 1, 1)) / _STEADY_TRACK_PROBABILITY)
    return points + (factors - 1) * (errors - np.median(errors, axis=-3, keepdims=True)), confidence


def _add_joint_errors(points: Array, noise: EstimatorNoise, noise_level: Array, rng: Generator) -> None:
    count, frame_count, joint_count, _ = points.shape
    jitter = np.array([lfilter([1], [1, -rng.uniform(0, 0.7)], rng.normal(size=x.shape), axis=0) for x in points])
    for (low, high), errors in ((noise.jitter, jitter), (noise.bias, rng.normal(size=(count, 1, joint_count, 2)))):
        points += (low + (high - low) * noise_level)[..., None] * errors
    is_outlier = _sample_burst_mask(points.shape[:3], 0.015 * noise_level, 1.5, rng)
    points[is_outlier] += rng.normal(0, 0.35, (is_outlier.sum(), 2))
    flipped_fraction = 0.04 * noise_level * (rng.random(noise_level.shape) < 0.3)
    is_flipped = _sample_burst_mask((count, frame_count, 1), flipped_fraction, 2, rng)[..., 0]
    points[is_flipped] = points[is_flipped][:, COCO17.flip_indices]


def _sample_visibility(
    points: Array, points_3d: Array, noise: EstimatorNoise, noise_level: Array, rng: Generator
) -> Array:
    size, depth, torso = noise_level.shape, points_3d[..., 2], _SHOULDERS + _HIPS
    is_visible = ~_sample_burst_mask(points.shape[:3], noise.missing_fraction * noise_level, 4, rng)
    gaze = points_3d[:, :, :1] - points_3d[:, :, _EARS].mean(2, keepdims=True)
    is_visible[..., _FACE] &= -gaze[..., 2] / np.linalg.norm(gaze, axis=-1) > rng.uniform(-0.6, 0, size)
    ear_depth = depth[..., _EARS] - depth[..., _EARS].mean(2, keepdims=True)
    is_visible[..., _EARS] &= ear_depth < rng.uniform(*noise.ear_depths, size)
    is_occluded = depth - depth[..., torso].mean(2, keepdims=True) > 0.2  # behind the torso
    is_occluded &= np.abs(points[..., 0] - points[:, :, torso, 0].mean(2, keepdims=True)) < 0.25
    is_visible[..., _ELBOWS + _WRISTS] &= ~is_occluded[..., _ELBOWS + _WRISTS] | (
        rng.random(size) < noise.occluded_visibility
    )
    has_hidden_legs = rng.random(size) < 0.2  # by the frame's edge or a cart
    first_hidden_joint = rng.choice([_KNEES[0], _KNEES[0], _ANKLES[0]], size)
    return is_visible & ~(has_hidden_legs & (np.arange(len(COCO17.joints)) >= first_hidden_joint))


def _add_arm_errors(points: Array, noise_level: Array, rng: Generator) -> None:
    def sample_uniform(low: float, high: float) -> Array:
        return rng.uniform(low, high, noise_level.shape)

    shape = *points.shape[:2], 2
    shoulders, elbows, wrists, hips = (points[:, :, joints] for joints in (_SHOULDERS, _ELBOWS, _WRISTS, _HIPS))
    # A wand's tip is mistaken for the wrist, and a glove shortens the estimated forearm.
    has_wands = sample_uniform(0, 1) < 0.6
    forearm_scale = 1 + sample_uniform(0.4, 1.1) * _sample_burst_mask(
        shape, has_wands * sample_uniform(0, 0.25), 3, rng
    )
    forearm_scale -= sample_uniform(0.2, 0.6) * _sample_burst_mask(shape, sample_uniform(0, 0.25), 4, rng)
    wrists = elbows + (wrists - elbows) * forearm_scale[..., None]
    # An undetected arm is predicted to point down.
    is_missed = _sample_burst_mask(shape, 0.2 * sample_uniform(0, 1) ** 3 + 0.03 * noise_level, 2, rng)[..., None]
    down = hips - shoulders + rng.normal(0, 0.15, hips.shape)
    elbows = np.where(is_missed, shoulders + 0.45 * down, elbows)
    wrists = np.where(is_missed, shoulders + sample_uniform(0.4, 0.9)[..., None] * down, wrists)
    # Crossed wrists are often swapped.
    shoulder_line, wrist_line = np.diff(shoulders, axis=2), np.diff(wrists, axis=2)
    is_swapped = ((shoulder_line * wrist_line).sum(-1) < 0) & (np.linalg.norm(wrist_line, axis=-1) < 0.5)
    is_swapped &= _sample_burst_mask(is_swapped.shape, sample_uniform(0, 1), 8, rng)
    points[:, :, _ELBOWS], points[:, :, _WRISTS] = elbows, np.where(is_swapped[..., None], wrists[:, :, ::-1], wrists)
