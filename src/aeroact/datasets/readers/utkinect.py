"""The format `utkinect`: continuous sequences with timed actions (Xia et al., CVPR workshops 2012)."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from aeroact.datasets.dataset import (
    DEFAULT_FRAME_RATE,
    Dataset,
    find_files,
    mask_zero_keypoints,
    select_official_split,
    wrap_parse_errors,
)
from aeroact.datasets.manifest import Clip, Span
from aeroact.params import DatasetParams
from aeroact.skeleton.layouts import KINECT20
from aeroact.skeleton.poses import Tracks


def read_dataset(path: Path, params: DatasetParams) -> Dataset:
    """Return the sequences below `path`, timed at `params.frame_rate`, with odd-numbered subjects as training data."""
    select_official_split(params, ["odd_subjects"])  # its authors leave one sequence out; later papers use this split
    files = {file.stem.removeprefix("joints_"): file for file in find_files(path, "joints_s*_e*.txt", "UTKinect")}
    labels_path = find_files(path, "actionLabel.txt", "UTKinect")[0]
    spans, clip = [], ""
    with wrap_parse_errors(labels_path, "UTKinect's list of actions"):
        for line in filter(str.strip, labels_path.read_text(encoding="utf-8-sig").splitlines()):
            name, colon, frames = line.strip().partition(":")
            if not colon:
                clip = name
                continue
            start, end = (float(frame) / (params.frame_rate or DEFAULT_FRAME_RATE) for frame in frames.split())
            if clip in files and not math.isnan(start + end):
                label, subject = re.sub("([A-Z])", r"_\1", name).lower(), clip.partition("_")[0]
                spans.append(Span(clip, label, start, end, subject, "train" if int(subject[1:]) % 2 else "test"))
    return Dataset([Clip(name, str(file)) for name, file in files.items()], spans)


def read_tracks(path: Path, frame_rate: float) -> Tracks:
    """Return the track in the joints file at `path`, timed at `frame_rate`."""
    with wrap_parse_errors(path, "a joints file of UTKinect"):
        table = np.loadtxt(path, ndmin=2)
        frames, row_indices = np.unique(table[:, 0], return_index=True)  # frame numbers have gaps and duplicates
        keypoints = table[row_indices, 1:].reshape(len(frames), len(KINECT20.joints), 3)
    track = Tracks.from_keypoints(frames / frame_rate, mask_zero_keypoints(keypoints))
    return replace(track, frame=frames[track.frame].astype(np.int32))
