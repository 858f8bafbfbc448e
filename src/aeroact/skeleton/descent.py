"""The height of a person's trunk within a window, which distinguishes a fall from lying and from a squat."""

import numpy as np

from aeroact.skeleton.layouts import Layout
from aeroact.skeleton.poses import Array
from aeroact.skeleton.windows import normalise_windows

TRUNK_LANDMARKS = ("neck", "pelvis")
MIN_FRAME_COUNT = 4  # of a window, as positions are filtered over three frames
_LANDMARKS = (*TRUNK_LANDMARKS, "left_ankle", "right_ankle")
# Of the neck above the pelvis. A body that falls away from the camera looks upright, but is foreshortened more.
_MIN_SQUAT_RISE_RATIO = 0.6
_MAX_NECK_OFFSET, _MAX_ANKLE_DESCENT = 1.0, 0.6  # in torso lengths; the offset is horizontal, from the ankles


def has_trunk(layout: Layout) -> bool:
    """Return whether `layout` has joints for all `TRUNK_LANDMARKS`."""
    return all(map(layout.get_landmark_indices, TRUNK_LANDMARKS))


def compute_trunk_heights(points: Array, layout: Layout) -> Array:
    """Return the heights [N, T, 2] of `TRUNK_LANDMARKS` in the raw windows `points` of `layout`, in torso lengths.

    A landmark that is missing in a whole window is NaN.
    """
    return _locate_landmarks(points, layout)[..., :2, 1]


def compute_descents(points: Array, layout: Layout) -> Array:
    """Return by how many torso lengths the trunk ends below its highest position in each raw window of `points`.

    The result is 0 for a person who squats or sits down, if both ankles are visible.
    """
    positions = _locate_landmarks(points, layout)
    # The median of three frames removes a single misplaced pose.
    positions = np.median([positions[:, :-2], positions[:, 1:-1], positions[:, 2:]], axis=0)
    heights = positions[..., :2, 1]
    centre_heights = np.nansum(heights, axis=-1) / (~np.isnan(heights)).sum(-1).clip(1)
    is_squat = _is_squat(positions[np.arange(len(positions)), centre_heights.argmax(1)], positions[:, -1])
    return np.where(is_squat, 0, centre_heights.max(1) - centre_heights[:, -1])


def _locate_landmarks(points: Array, layout: Layout) -> Array:
    """Return the positions [N, T, landmarks, C] of `_LANDMARKS`, with y up. A missing landmark is NaN."""
    windows = normalise_windows(points, layout, travel=True)
    windows[..., 1] *= 1 if layout.dimensions == 3 else -1  # the y axis of an image points down
    weights = np.array([np.isin(range(len(layout.joints)), layout.get_landmark_indices(x)) for x in _LANDMARKS])
    weights = (weights * windows[:, None, ..., -1].max(2))[:, None]  # [N, 1, landmarks, V]
    totals = weights.sum(-1, keepdims=True)
    return weights @ windows[..., :-1] / np.where(totals > 0, totals, np.nan)


def _is_squat(highest: Array, last: Array) -> Array:
    """Return whether the trunk stays upright above the feet, from the `highest` landmarks to the `last`."""
    initial_rise, final_rise = (x[:, 0, 1] - x[:, 1, 1] for x in (highest, last))
    ankles = last[:, 2:].mean(1)
    neck_offset = np.linalg.norm(np.delete(last[:, 0] - ankles, 1, axis=-1), axis=-1)
    ankle_descent = highest[:, 2:, 1].mean(1) - ankles[:, 1]
    is_balanced = (neck_offset < _MAX_NECK_OFFSET) & (ankle_descent < _MAX_ANKLE_DESCENT)
    return np.asarray(is_balanced & (initial_rise > 0) & (final_rise > _MIN_SQUAT_RISE_RATIO * initial_rise))
