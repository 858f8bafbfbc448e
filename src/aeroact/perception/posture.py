"""Measurements of a single pose: its orientation, its arms and its displacement."""

import math

import numpy as np

from aeroact.perception.camera_motion import create_rotation_matrix
from aeroact.skeleton import boxes
from aeroact.skeleton.layouts import COCO17
from aeroact.skeleton.poses import Array, Poses
from aeroact.video.frame_buffer import Size


def _get_pairs(*names: str) -> Array:
    return np.array([COCO17.get_joint_indices(f"left_{name}", f"right_{name}") for name in names])


_SPINE = _get_pairs("hip", "shoulder", "ear")  # no leg joints: in water only the upper body is visible
_LEGS = _get_pairs("ankle", "knee", "hip")
_TRUNK, _SHOULDERS = _SPINE[:2].ravel(), _SPINE[1]
_ARMS = _get_pairs("elbow", "wrist")
WRISTS = _ARMS[1]
_MIN_CONFIDENCE, _CLEAR_CONFIDENCE = 0.4, 0.8
_ROTATION_THRESHOLD = 0.65  # quarter turns of tilt; the excess over 0.5 is hysteresis, so the crop does not oscillate
_MAX_STANDING_ASPECT_RATIO = 0.7
_MIN_GESTURE_SCORE, _MAX_GESTURE_TILT = 0.7, 0.25
_WRIST_MARGIN, _UPPER_ARM_LENGTH, _MAX_RESTING_OFFSET = 0.08, 0.15, 0.25  # body lengths
_MIN_FOREARM_LENGTH = 0.09  # body lengths: 60 % of a forearm that is parallel to the image
_EDGE_CONFIDENCE_FACTOR = 0.2  # lowers any confidence below 1 to below the default `window.min_confidence`


def _measure_tilt(pose: Poses, pairs: Array = _SPINE) -> float | None:
    """Return the clockwise tilt in quarter turns of the line up through the joint `pairs` of `pose`, or None."""
    levels = zip(pose.keypoints[0, pairs].sum(1).tolist(), pose.confidence[0, pairs].tolist(), strict=True)
    points = [point for point, confidences in levels if sum(confidences) > 2 * _MIN_CONFIDENCE]
    if len(points) < 2:
        return None
    (lower_x, lower_y), (upper_x, upper_y) = points[0], points[-1]
    return math.atan2(upper_x - lower_x, lower_y - upper_y) / (math.pi / 2)


def wrap_quarter_turns(angle: float) -> float:
    """Return the equivalent of `angle` from -2 to 2 quarter turns."""
    return (angle + 2) % 4 - 2


def estimate_quarter_turns(pose: Poses, current: int = 0) -> int:
    """Return the anticlockwise quarter turns that make `pose` upright; `current` if that is close or joints are few."""
    tilt = _measure_tilt(pose)
    return current if tilt is None or abs(wrap_quarter_turns(tilt - current)) < _ROTATION_THRESHOLD else round(tilt) % 4


def measure_roll(pose: Poses, quarter_turns: int = 0) -> float:
    """Return the clockwise tilt in radians, beyond `quarter_turns`, that the spine of `pose` shares with its legs.

    Camera roll tilts both, whereas a person who bends tilts one. Without legs, the shoulder line is used.
    """
    if (spine_tilt := _measure_tilt(pose)) is None:
        return 0
    if (leg_tilt := _measure_tilt(pose, _LEGS)) is not None:
        other_roll = wrap_quarter_turns(leg_tilt - quarter_turns)
    else:  # either shoulder may be on the left
        (left_x, left_y), (right_x, right_y) = pose.keypoints[0, _SHOULDERS].tolist()
        other_roll = (math.atan2(left_y - right_y, left_x - right_x) / (math.pi / 2) - quarter_turns + 1) % 2 - 1
    return sorted([wrap_quarter_turns(spine_tilt - quarter_turns), other_roll, 0])[1] * math.pi / 2


def is_standing(pose: Poses) -> bool:
    """Return whether the box of `pose` is as narrow as that of a person who stands or walks."""
    left, top, right, bottom = pose.box[0].tolist()
    return right - left < _MAX_STANDING_ASPECT_RATIO * (bottom - top)


def has_raised_arm(pose: Poses, roll: float = 0) -> bool:
    """Return whether `pose`, less `roll`, is clear and upright, with a clear wrist above its neck or far aside."""
    max_offset = _MAX_RESTING_OFFSET * float(boxes.compute_lengths(pose.box[0]))
    neck = pose.keypoints[0, _SHOULDERS].sum(0) / 2
    offsets = pose.keypoints[0, WRISTS][pose.confidence[0, WRISTS] > _CLEAR_CONFIDENCE] - neck
    is_raised = any(y < 0 or abs(x) > max_offset for x, y in (offsets @ create_rotation_matrix(roll).T).tolist())
    if not (is_raised and pose.score[0] >= _MIN_GESTURE_SCORE):
        return False
    return abs((_measure_tilt(pose) or 0) - roll / (math.pi / 2)) <= _MAX_GESTURE_TILT


def has_short_forearm(pose: Poses) -> bool:
    """Return whether a wrist of `pose` is near its elbow, where the pose model puts a hand that it has missed."""
    elbows, wrists = pose.keypoints[0, _ARMS].tolist()
    return min(map(math.dist, elbows, wrists)) < _MIN_FOREARM_LENGTH * float(boxes.compute_lengths(pose.box[0]))


def lower_edge_arm_confidence(poses: Poses, frame_size: Size) -> Array:
    """Return the confidence of `poses`, lowered for each low-confidence arm that may extend beyond `frame_size`.

    The pose model predicts an arm that leaves the frame as hanging, which turns a two-arm signal into another one.
    """
    shoulders, lengths = poses.keypoints[:, _SHOULDERS], boxes.compute_lengths(poses.box)[:, None]
    distances = np.minimum(shoulders[..., 0], frame_size[0] - shoulders[..., 0])
    should_lower = (distances < _UPPER_ARM_LENGTH * lengths) & (poses.confidence[:, WRISTS] < _CLEAR_CONFIDENCE)
    confidence = poses.confidence.copy()
    confidence[:, _ARMS] *= np.where(should_lower, _EDGE_CONFIDENCE_FACTOR, 1)[:, None]
    return confidence


def compute_extent_box(pose: Poses) -> Array:
    """Return the box of `pose`, grown to leave room around each visible wrist, the fastest part of the body."""
    left, top, right, bottom = pose.box[0].tolist()
    margin = _WRIST_MARGIN * max(right - left, bottom - top)
    for x, y in pose.keypoints[0, WRISTS][pose.confidence[0, WRISTS] > _MIN_CONFIDENCE].tolist():
        left, right = min(left, x - margin), max(right, x + margin)
        top, bottom = min(top, y - margin), max(bottom, y + margin)
    return np.array([left, top, right, bottom])


def measure_displacement(previous: Poses, current: Poses) -> Array:
    """Return how far the trunk moved from `previous` to `current`; without a trunk, the box, which arms displace."""
    weights = previous.confidence[0, _TRUNK] * current.confidence[0, _TRUNK]
    if (total := weights.sum()) < 1:
        return boxes.compute_centres(current.box[0] - previous.box[0])
    return weights @ (current.keypoints[0, _TRUNK] - previous.keypoints[0, _TRUNK]) / total
