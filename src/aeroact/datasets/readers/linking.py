"""Linking the output of per-frame pose estimators into tracks."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from aeroact import limits
from aeroact.perception.matching import compute_affinity, match_greedily
from aeroact.skeleton.layouts import COCO17
from aeroact.skeleton.poses import Array, Poses, Tracks, concatenate_poses

_MIN_AFFINITY = 0.1
_TRACK_TIMEOUT_SECONDS = 1.0


def link_poses(path: Path, frames: Array, joints: Array, frame_rate: float, track_ids: Array | None = None) -> Tracks:
    """Return tracks of the `joints` [rows, 17, x y confidence] from `path`, whose `frames` [rows] are at `frame_rate`.

    Without `track_ids` [rows], poses are matched from frame to frame.
    """
    limits.check_person_count(path, int(np.unique_counts(frames).counts.max(initial=0)))
    keypoints = np.where(joints[..., 2:] > 0, joints[..., :2], np.nan)
    rows = Tracks.from_keypoints(frames / frame_rate, keypoints, joints[..., 2])
    kept_indices = rows.frame
    rows = replace(rows, frame=frames[kept_indices].astype(np.int32))
    if track_ids is not None:
        return replace(rows, track=1 + np.unique(track_ids[kept_indices], return_inverse=True)[1].astype(np.int32))

    linked = [Poses.empty(COCO17).to_tracks(0, 0)]
    active, next_track_id = linked[0], 1
    for poses in rows.split_by_frame():
        active = active[active.time >= poses.time[0] - _TRACK_TIMEOUT_SECONDS]
        matches = match_greedily(compute_affinity(_fill_missing(poses), _fill_missing(active)), _MIN_AFFINITY)
        assigned_ids = np.zeros(len(poses), np.int32)
        assigned_ids[list(matches)] = active.track[list(matches.values())]
        unmatched = np.flatnonzero(assigned_ids == 0)
        assigned_ids[unmatched] = next_track_id + np.arange(len(unmatched))
        next_track_id += len(unmatched)
        linked.append(replace(poses, track=assigned_ids))
        active = concatenate_poses([active[~np.isin(active.track, assigned_ids)], linked[-1]])
    return concatenate_poses(linked)


def _fill_missing(poses: Tracks) -> Tracks:
    """Missing joints have zero confidence, so the fill value does not affect the affinity."""
    return replace(poses, keypoints=np.nan_to_num(poses.keypoints))
