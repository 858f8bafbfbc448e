"""One generated clip: a random body performs motion segments in front of a simulated camera and pose estimator."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from aeroact.datasets.synthesis import camera
from aeroact.datasets.synthesis.activity import apply_gait, create_stance, sample_smooth_noise
from aeroact.datasets.synthesis.arms import compute_arm_directions, normalise_vectors
from aeroact.datasets.synthesis.body import BodyProportions, compute_joints, replace_arms, sample_segment_scales
from aeroact.datasets.synthesis.framing import apply_camera_motion, crop_to_frame
from aeroact.datasets.synthesis.proportions import scale_segments
from aeroact.datasets.synthesis.real_motion import TakeSampler
from aeroact.datasets.synthesis.retargeting import FRAME_RATE
from aeroact.datasets.synthesis.segments import MotionSegment
from aeroact.params import NO_ACTION
from aeroact.skeleton.layouts import COCO17
from aeroact.skeleton.poses import Array, Tracks

_MAX_SIGNAL_PITCH = 60  # degrees
_IDLE_ACTIVITIES = ["stand", "walk", "walk", "work", "sit", "lie"]
_UNCONSTRAINED_ARMS_PROBABILITY = 0.4
_HIDDEN_ARM_MARGIN_SECONDS = 0.3
_MISPLACED_WRIST_DEVIATIONS = np.array([0.1, 0.17])  # x and y from the elbow, in torso lengths


def synthesise_track(
    segments: list[MotionSegment], rng: Generator, is_degraded: bool = False, sampler: TakeSampler | None = None
) -> Tracks:
    """Return the noisy COCO-17 track, in pixels, of `segments` with a body and a camera drawn from `rng`.

    If `is_degraded`, the camera moves and the frame may crop the person. With `sampler`, which implies that, all
    joints but the arms move as in its motion capture.
    """
    times = np.arange(0, segments[-1].times[-1], 1 / FRAME_RATE)
    if has_signals := _has_signals(segments):
        # Profile views are excluded: the arms occlude each other, and many signals become indistinguishable.
        activity, heading_deviation = "stand", 0.05
        heading = np.clip(rng.normal(0, 0.35), -1, 1) + np.pi * (rng.random() < 0.08)
    else:
        activity, heading_deviation, heading = rng.choice(_IDLE_ACTIVITIES), rng.uniform(0, 1), _sample_heading(rng)

    is_unconstrained = activity == "lie" or (is_degraded and rng.random() < _UNCONSTRAINED_ARMS_PROBABILITY)
    arms = compute_arm_directions(segments, times, rng, rng.uniform(0.6, 1.3), is_unconstrained)
    arms = normalise_vectors(arms + 0.015 * sample_smooth_noise(times, 0.7, (2, 2, 3), rng))
    if sampler:
        joints = _place_body(replace_arms(sampler.sample_stance(len(times), rng), arms), heading, rng)
        return _film_degraded(joints, segments, rng)
    stance = create_stance(activity, times, heading + heading_deviation * sample_smooth_noise(times, 3, (), rng), rng)
    if activity == "walk" or (has_signals and rng.random() < 0.12):
        stance, arms = apply_gait(stance, arms, times, rng.uniform(0.3, 0.7 if has_signals else 1.5), rng)
    if is_degraded:
        return _film_degraded(compute_joints(BodyProportions.sample(rng), arms, stance), segments, rng)
    pitch = _sample_pitch(_MAX_SIGNAL_PITCH, rng)
    points_3d, distance = place_camera(compute_joints(BodyProportions.sample(rng), arms, stance), pitch, rng)
    return create_track(*camera.simulate_estimator(points_3d, distance, rng), distance)


def synthesise_motion_track(joints: Array, rng: Generator) -> Tracks:
    """Return the degraded track of the normalised motion capture `joints`, with a body and a camera from `rng`."""
    return _film_degraded(_place_body(joints, _sample_heading(rng), rng), [], rng)


def _has_signals(segments: list[MotionSegment]) -> bool:
    return any(segment.label != NO_ACTION for segment in segments)


def _sample_heading(rng: Generator) -> float:
    return rng.uniform(-np.pi, np.pi) * rng.choice([0.3, 1])


def _place_body(joints: Array, heading: float, rng: Generator) -> Array:
    return scale_segments(joints, sample_segment_scales(rng)) @ Rotation.from_euler("y", heading).as_matrix().T


def _sample_pitch(max_degrees: float, rng: Generator) -> float:
    is_aerial = rng.random() < 0.35
    return np.radians(rng.uniform(15, max_degrees) if is_aerial else rng.uniform(-10, 20))


def place_camera(joints: Array, pitch: float, rng: Generator) -> tuple[Array, float]:
    """Return `joints` in the frame of a camera that looks down by `pitch` radians, and its distance."""
    points_3d = camera.to_camera_frame(joints, pitch, roll=rng.normal(0, 0.03))
    return points_3d, np.exp(rng.uniform(np.log(5), np.log(80)))  # in torso lengths: 2.5 to 40 m


def _film_degraded(joints: Array, segments: list[MotionSegment], rng: Generator) -> Tracks:
    times = np.arange(len(joints)) / FRAME_RATE
    pitch = _sample_pitch(_MAX_SIGNAL_PITCH if _has_signals(segments) else 90, rng)
    points_3d, distance = place_camera(joints, pitch, rng)
    points, confidence = crop_to_frame(*camera.simulate_yolo(points_3d, distance, rng), rng)
    for segment in segments:
        if side := segment.hidden_arm or segment.misplaced_wrist:
            is_during = np.abs(times - times.clip(segment.times[0], segment.times[-1])) <= _HIDDEN_ARM_MARGIN_SECONDS
            elbow, wrist = COCO17.get_joint_indices(f"{side}_elbow", f"{side}_wrist")
            if segment.hidden_arm:
                confidence[np.ix_(is_during, [elbow, wrist])] = 0
            else:
                offsets = _MISPLACED_WRIST_DEVIATIONS * sample_smooth_noise(times, rng.uniform(0.07, 0.3), (2,), rng)
                points[is_during, wrist] = (points[:, elbow] + offsets)[is_during]
    return create_track(apply_camera_motion(points, times, rng), confidence, distance)


def create_track(points: Array, confidence: Array, distance: float) -> Tracks:
    """Return the track, in pixels, of projected `points` with `confidence`, for a camera at `distance`."""
    keypoints = np.where(confidence[..., None] > 0, 1000 / distance * points + (640, 360), np.nan)
    return Tracks.from_keypoints(np.arange(len(points)) / FRAME_RATE, keypoints.astype(np.float32), confidence)
