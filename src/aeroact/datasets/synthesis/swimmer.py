"""One generated clip of a person in the water: seen from above, and hidden below the waterline."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from aeroact.datasets.signals.book import Posture
from aeroact.datasets.synthesis import camera
from aeroact.datasets.synthesis.activity import sample_smooth_noise
from aeroact.datasets.synthesis.arms import compute_arm_directions, normalise_vectors
from aeroact.datasets.synthesis.body import BodyProportions, Stance, compute_joints, sample_segment_scales
from aeroact.datasets.synthesis.framing import apply_camera_motion
from aeroact.datasets.synthesis.mocap import Take
from aeroact.datasets.synthesis.proportions import compute_torso_axes, scale_segments
from aeroact.datasets.synthesis.retargeting import FRAME_RATE
from aeroact.datasets.synthesis.segments import MotionSegment
from aeroact.datasets.synthesis.track import create_track, place_camera
from aeroact.skeleton.layouts import COCO17
from aeroact.skeleton.poses import Array, Tracks

CLIP_SECONDS = 3.0
_FRAME_COUNT = round(CLIP_SECONDS * FRAME_RATE) + 1
_SHOULDERS, _HIPS = (COCO17.get_joint_indices(f"left_{joint}", f"right_{joint}") for joint in ("shoulder", "hip"))
# The ranges of the body's and the head's forward tilt in radians, and of the shoulders' height above the water.
_POSTURE_RANGES: dict[Posture, list[tuple[float, float]]] = {
    "upright": [(-0.35, 0.4), (-0.3, 0.2), (-0.2, 0.35)],
    "head_back": [(-0.4, 0.15), (-1.0, -0.3), (-0.35, 0.05)],
    "prone": [(0.8, 1.55), (-1.0, 0.0), (-0.15, 0.05)],
    "supine": [(-1.6, -1.0), (-0.2, 0.4), (-0.15, 0.05)],
}
_STANDING_PROBABILITY, _STANDING_HEIGHTS = 0.3, (0.4, 3.0)  # in shallow water, or at its edge
_MAX_SPINE_SINE = 0.7  # of a horizontal swimmer
_APPARENT_DEPTH = 0.45, 0.75  # refraction, from an oblique view to a vertical one
_GUESS_PROBABILITY = 0.4  # that the pose model reports hidden joints nevertheless


def find_strokes(takes: Sequence[Take], pattern: re.Pattern[str]) -> list[Array]:
    """Return the parts of clip length in which the spine is horizontal, from the `takes` that `pattern` describes."""
    parts = (
        take.joints[start : start + _FRAME_COUNT]
        for take in takes
        if pattern.search(take.description) and not take.is_held_out
        for start in range(0, len(take.joints) - _FRAME_COUNT + 1, FRAME_RATE // 3)
    )
    return [joints for joints in parts if np.abs(compute_torso_axes(joints)[:, 1, 1]).max() < _MAX_SPINE_SINE]


def synthesise_swimmer_track(segment: MotionSegment, posture: Posture, rng: Generator) -> Tracks:
    """Return the track of a body in `posture` whose arms perform `segment`. The rest is drawn from `rng`."""
    times = np.arange(_FRAME_COUNT) / FRAME_RATE
    tilt, head_tilt, height = rng.uniform(*np.transpose(_POSTURE_RANGES[posture]))
    is_standing = posture == "upright" and rng.random() < _STANDING_PROBABILITY
    arms = compute_arm_directions([segment], times, rng, rng.uniform(0.8, 2))
    arms = normalise_vectors(arms + 0.04 * sample_smooth_noise(times, 0.6, (2, 2, 3), rng))
    knee_bend, kick = (rng.uniform(0, 0.3), 0.05) if posture == "supine" else (rng.uniform(0, 0.8), rng.uniform(0, 0.4))
    if is_standing:  # seen from the side, they would otherwise resemble a swimmer seen from above
        tilt, height, knee_bend, kick = tilt / 3, rng.uniform(*_STANDING_HEIGHTS), 0, 0.03
    stance = Stance(
        torso=rng.uniform(0.02, 0.12) * sample_smooth_noise(times, 1, (3,), rng),
        head=np.array([head_tilt, 0, 0]) + [0.1, 0.3, 0.08] * sample_smooth_noise(times, 1.5, (3,), rng),
        legs=np.array([knee_bend, -knee_bend]) + kick * sample_smooth_noise(times, 0.5, (2, 2), rng),
        leg_spread=rng.uniform(0, 0.15 if is_standing else 0.4),
        body=np.array([tilt, 0, rng.normal(0, 0.1)]) + 0.07 * sample_smooth_noise(times, 1.2, (3,), rng),
    )
    return _film_in_water(compute_joints(BodyProportions.sample(rng), arms, stance), height, rng)


def synthesise_stroke_track(joints: Array, rng: Generator) -> Tracks:
    """Return the track of the motion capture `joints` of a swimmer, with a body and a camera from `rng`."""
    joints = scale_segments(joints - joints[:, _HIPS].mean(1, keepdims=True), sample_segment_scales(rng))
    return _film_in_water(joints, rng.uniform(*_POSTURE_RANGES["prone"][2]), rng)


def _film_in_water(joints: Array, shoulder_height: float, rng: Generator) -> Tracks:
    times, pitch = np.arange(len(joints)) / FRAME_RATE, np.radians(rng.uniform(0, 90))
    joints = joints @ Rotation.from_euler("y", rng.uniform(-np.pi, np.pi)).as_matrix().T
    surface = joints[:, _SHOULDERS, 1].mean() - shoulder_height + 0.05 * sample_smooth_noise(times, 0.8, (1,), rng)
    depths = (surface - joints[..., 1]).clip(0)
    joints[..., 1] += depths * (1 - np.interp(np.sin(pitch), (0, 1), _APPARENT_DEPTH))
    points_3d, distance = place_camera(joints, pitch, rng)
    points, confidence = camera.simulate_yolo(points_3d, distance, rng)
    distortion = rng.uniform(0.02, 0.15) * sample_smooth_noise(times, 0.25, points.shape[1:], rng)
    points += distortion * np.minimum(3 * depths, 1)[..., None]
    visible_depth = 0.25 * 10 ** rng.random()  # from murky water to a pool
    is_hidden = depths > visible_depth
    if rng.random() < _GUESS_PROBABILITY:  # a guess is nearer to the shoulders than the joint is
        guesses = points + rng.uniform(0, 0.6) * (points[:, _SHOULDERS].mean(1, keepdims=True) - points)
        points = np.where(is_hidden[..., None], guesses + rng.normal(0, 0.15, points.shape[1:]) + distortion, points)
        is_hidden &= np.arange(len(COCO17.joints)) > max(_HIPS)
    return create_track(apply_camera_motion(points, times, rng), confidence * ~is_hidden, distance)
