"""The format `penn_action`: the labelled joints of Penn Action (Zhang et al., ICCV 2013)."""

from pathlib import Path

import numpy as np

from aeroact.datasets.dataset import Dataset, find_files, select_official_split, wrap_parse_errors
from aeroact.datasets.manifest import Span
from aeroact.params import DatasetParams
from aeroact.skeleton.layouts import PENN13
from aeroact.skeleton.poses import Tracks

_FORMAT_NAME = "a label file of Penn Action"
_ORIGIN_MARGIN = 5  # pixels: occluded joints without an annotation are this close to (0, 0)
_OCCLUDED_CONFIDENCE = 0.5


def read_dataset(path: Path, params: DatasetParams) -> Dataset:
    """Return the clips below `path` in the official split, the only valid `params.split`."""
    from scipy.io import loadmat

    select_official_split(params, ["official"])
    spans = {}
    for file in find_files(path, "[0-9][0-9][0-9][0-9].mat", "Penn Action"):
        with wrap_parse_errors(file, _FORMAT_NAME):
            content = loadmat(file, variable_names=["action", "train"])
            split = "train" if content["train"].item() == 1 else "test"
            spans[file] = Span(file.stem, str(content["action"].item()), split=split)
    return Dataset.from_files(spans)


def read_tracks(path: Path, frame_rate: float) -> Tracks:
    """Return the track in the MATLAB file at `path`, timed at `frame_rate`."""
    from scipy.io import loadmat

    with wrap_parse_errors(path, _FORMAT_NAME):
        content = loadmat(path)
        points = np.stack([content["x"], content["y"]], axis=-1).astype(np.float32).reshape(-1, len(PENN13.joints), 2)
        is_visible = content["visibility"] > 0
        points[~is_visible & (points < _ORIGIN_MARGIN).all(-1)] = np.nan
    confidence = np.where(is_visible, 1, _OCCLUDED_CONFIDENCE)
    return Tracks.from_keypoints(np.arange(len(points)) / frame_rate, points, confidence)
