"""The state of one tracked person. Association writes it, and scheduling reads it."""

import math
from typing import TypeVar

import numpy as np

from aeroact.perception import posture
from aeroact.perception.camera_motion import compute_rotation_angle, transform_boxes, transform_points
from aeroact.perception.regions import CROP_MARGIN, MIN_CROP_MARGIN, WIDE_CROP_MARGIN
from aeroact.skeleton import boxes
from aeroact.skeleton.poses import Array, Poses

ValueT = TypeVar("ValueT", float, Array)

_VELOCITY_TIME_CONSTANT, _EXTENT_TIME_CONSTANT, _WRIST_TIME_CONSTANT = 0.3, 0.5, 0.5  # seconds
_ROLL_TIME_CONSTANT = 0.2
_MIN_ROLL, _MAX_ROLL = math.radians(5), math.radians(40)
_APPEARANCE_TIME_CONSTANT = _SCORE_TIME_CONSTANT = 1.0
_MAX_EXTRAPOLATION_SECONDS, _MAX_FALL_SECONDS = 1.0, 0.3  # a fall stops at the ground
_GESTURE_SECONDS, _KEYPOINT_SECONDS = 1.5, 0.25
_CERTAIN_WRIST_CONFIDENCE = 0.9  # a misplaced wrist scores about 0.85, and a correct one about 0.95
_XYXY, _OUTWARDS = np.array([0, 1, 0, 1]), np.array([-1, -1, 1, 1])


def update_average(average: ValueT, value: ValueT, elapsed: float, time_constant: float) -> ValueT:
    """Return the moving `average` after `value`, measured `elapsed` seconds later, for `time_constant` seconds."""
    return average + (value - average) * (elapsed / (elapsed + time_constant))


class TrackState:
    """The last pose, orientation, appearance and constant-velocity motion model of a track. Times are in seconds.

    Positions follow the camera from frame to frame, so the velocity is the person's own.
    """

    def __init__(self, track_id: int, pose: Poses, descriptor: Array, time: float) -> None:
        self.track_id, self.pose, self.descriptor = track_id, pose, descriptor
        self.start_time = self.descriptor_time = self.last_confident_time = time
        self.is_lost = False  # unmatched in the latest complete frame
        self.mean_score = self.max_score = float(pose.score[0])
        self.confident_box = pose.box[0]  # of the last high-confidence detection, in that frame's coordinates
        self.camera_shift = np.zeros(2)  # the displacement that camera motion has caused, in pixels
        self.crop_margin = CROP_MARGIN  # in body lengths; it follows the recent errors of prediction
        self.quarter_turns, self._roll = 0, posture.measure_roll(pose)
        self._velocity = self._exit_velocity = np.zeros(2)  # pixels per second
        self._extent_box = posture.compute_extent_box(pose)
        self._wrist_confidence = 1.0
        self._last_gesture_time = self._last_uncertain_wrist_time = self._last_keypoint_time = -math.inf
        self._set_pose(pose, time)

    @property
    def has_keypoints(self) -> bool:
        """Whether the last pose has any keypoint with non-zero confidence."""
        return bool(self.pose.confidence.any())

    def is_box_only(self, time: float) -> bool:
        """Return whether the person had no keypoints shortly before `time`, or in their last pose."""
        return time - self._last_keypoint_time > _KEYPOINT_SECONDS and not self.has_keypoints

    def is_gesturing(self, time: float) -> bool:
        """Return whether the person had a raised arm shortly before `time`."""
        return time - self._last_gesture_time < _GESTURE_SECONDS

    def has_uncertain_wrist(self, time: float) -> bool:
        """Return whether a wrist had a low mean confidence, or was near its elbow, shortly before `time`."""
        return time - self._last_uncertain_wrist_time < _GESTURE_SECONDS

    def predict_extent_box(self, time: float) -> Array:
        """Return the extent of recent boxes extrapolated to `time`, so that a limb missed once stays in the crop."""
        return self._extent_box + self._predict_shift(time)[_XYXY]

    def predict_roll(self, motion: Array) -> float:
        """Return the person's tilt in radians beyond `quarter_turns` after the camera `motion`, or 0 if it is small."""
        roll = self._roll + compute_rotation_angle(motion)
        return 0 if abs(roll) < _MIN_ROLL else min(max(roll, -_MAX_ROLL), _MAX_ROLL)

    def predict_pose(self, time: float) -> Poses:
        """Return the last pose extrapolated to `time`."""
        shift, pose = self._predict_shift(time), self.pose
        return Poses(pose.track, pose.box + shift[_XYXY], pose.score, pose.keypoints + shift, pose.confidence)

    def is_exiting(self, frame_size: tuple[int, int]) -> bool:
        """Return whether the last high-confidence detection was near an edge of `frame_size`, and about to cross it."""
        length, velocity = boxes.compute_lengths(self.confident_box), self._exit_velocity
        steps = np.array([velocity * _MAX_EXTRAPOLATION_SECONDS, np.sign(velocity) * length])
        positions = boxes.compute_centres(self.confident_box) + steps
        return not boxes.contains_point(np.array([0, 0, *frame_size]), positions).any()

    def apply_camera_motion(self, motion: Array) -> None:
        """Move the track by the camera `motion` of one frame."""
        pose, (box, self._extent_box) = (
            self.pose,
            transform_boxes(motion, np.array([self.pose.box[0], self._extent_box])),
        )
        self.camera_shift = self.camera_shift + boxes.compute_centres(box - pose.box[0])
        self.pose = Poses(pose.track, box[None], pose.score, transform_points(motion, pose.keypoints), pose.confidence)
        self._velocity = motion[:2, :2] @ self._velocity
        self._roll += compute_rotation_angle(motion)

    def update_appearance(self, descriptor: Array, time: float) -> None:
        """Blend `descriptor`, measured at `time`, into the moving average."""
        elapsed, self.descriptor_time = time - self.descriptor_time, time
        self.descriptor = update_average(self.descriptor, descriptor, elapsed, _APPEARANCE_TIME_CONSTANT)

    def update_pose(self, pose: Poses, time: float, is_confident: bool) -> None:
        """Update the track with `pose`, detected at `time`. Only a pose that `is_confident` affects `is_exiting`."""
        elapsed, score = time - self.last_seen_time, float(pose.score[0])
        self._update_extent(posture.compute_extent_box(pose), time)
        velocity = posture.measure_displacement(self.pose, pose) / elapsed
        # A score below the track's mean indicates occlusion, which displaces the pose.
        reliability = min(min(score, float(self.pose.score[0])) / self.mean_score, 1) ** 2
        self._velocity = update_average(self._velocity, velocity, elapsed * reliability, _VELOCITY_TIME_CONSTANT)
        self.mean_score = update_average(self.mean_score, score, elapsed, _SCORE_TIME_CONSTANT)
        self.max_score = max(self.max_score, score)
        roll = posture.measure_roll(pose, self.quarter_turns)
        self._roll = update_average(self._roll, roll, elapsed, _ROLL_TIME_CONSTANT)
        confidence = min(pose.confidence[0, posture.WRISTS].tolist())
        self._wrist_confidence = update_average(self._wrist_confidence, confidence, elapsed, _WRIST_TIME_CONSTANT)
        if self._wrist_confidence < _CERTAIN_WRIST_CONFIDENCE or posture.has_short_forearm(pose):
            self._last_uncertain_wrist_time = time
        if is_confident:
            self.last_confident_time, self.confident_box = time, pose.box[0]
            self._exit_velocity = np.minimum(self._velocity, (math.inf, 0))  # a person who moves down may be falling
        self._set_pose(pose, time)

    def _set_pose(self, pose: Poses, time: float) -> None:
        self.pose, self.last_seen_time, self.is_standing = pose, time, posture.is_standing(pose)
        if self.has_keypoints:
            self._last_keypoint_time = time
        if (quarter_turns := posture.estimate_quarter_turns(pose, self.quarter_turns)) != self.quarter_turns:
            self.quarter_turns, self._roll = quarter_turns, posture.measure_roll(pose, quarter_turns)
        if self.quarter_turns:
            self._last_gesture_time = -math.inf
        elif posture.has_raised_arm(pose, self._roll):
            self._last_gesture_time = time

    def _update_extent(self, box: Array, time: float) -> None:
        """Grow the extent to `box` at once, or shrink it gradually. Widen the crop margin by the growth."""
        decay = math.exp((self.last_seen_time - time) / _EXTENT_TIME_CONSTANT)
        excess = (self.predict_extent_box(time) - box) * _OUTWARDS
        self._extent_box = box + np.maximum(excess, 0) * _OUTWARDS * decay
        growth = -min(excess.tolist()) / max(float(boxes.compute_lengths(box)), 1)
        self.crop_margin = min(max(self.crop_margin * decay, MIN_CROP_MARGIN, growth), WIDE_CROP_MARGIN)

    def _predict_shift(self, time: float) -> Array:
        max_seconds = _MAX_EXTRAPOLATION_SECONDS if self.is_standing else _MAX_FALL_SECONDS
        return self._velocity * min(time - self.last_seen_time, max_seconds)
