"""The nested text files of NTU RGB+D and UAV-Human: frames, their bodies, and each body's joints."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from aeroact.datasets.dataset import mask_zero_keypoints, wrap_parse_errors
from aeroact.skeleton.layouts import Layout
from aeroact.skeleton.poses import Array, Tracks


def read_bodies(path: Path, layout: Layout, frame_rate: float, has_ids: bool) -> list[Tracks]:
    """Return the tracks at `path` in `layout` at `frame_rate`: one per body id if `has_ids`, else per body index."""
    joint_count = len(layout.joints)
    with wrap_parse_errors(path, f"a skeleton file with {joint_count} joints, or truncated"):
        lines = list(filter(bytes.strip, path.read_bytes().splitlines()))
        frame_count, offset = int(lines[0]), 1
        # Ids are kept as text: they have 17 digits, so distinct ids would be equal as floats.
        rows_by_body: dict[bytes | int, dict[int, int]] = defaultdict(dict)
        joint_lines: list[bytes] = []
        for frame in range(frame_count):
            body_count, offset = int(lines[offset]), offset + 1
            for index in range(body_count):
                if int(lines[offset + 1]) != joint_count:
                    raise ValueError(f"frame {frame + 1} has {int(lines[offset + 1])} joints")
                rows_by_body[lines[offset].split()[0] if has_ids else index][frame] = len(joint_lines) // joint_count
                joint_lines += lines[offset + 2 : offset + 2 + joint_count]
                offset += 2 + joint_count
        row_count = sum(map(len, rows_by_body.values()))
        points = _parse_columns(joint_lines, layout.dimensions).reshape(row_count, joint_count, layout.dimensions)

    tracks = []
    for track_id, rows in enumerate(rows_by_body.values(), 1):
        keypoints = np.full((frame_count, *points.shape[1:]), np.nan, np.float32)
        keypoints[list(rows)] = mask_zero_keypoints(points[list(rows.values())])
        tracks.append(Tracks.from_keypoints(np.arange(frame_count) / frame_rate, keypoints, track=track_id))
    return [track for track in tracks if len(track)]


def _parse_columns(lines: list[bytes], column_count: int) -> Array:
    if not lines:
        return np.empty(0, np.float32)
    try:
        return np.loadtxt(lines, np.float32, usecols=range(column_count), comments=None)
    except ValueError:  # a line with too few columns is a missing joint
        rows = (line.split()[:column_count] for line in lines)
        return np.array([row if len(row) == column_count else [b"nan"] * column_count for row in rows], np.float32)
