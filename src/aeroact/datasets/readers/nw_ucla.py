"""The format `nw_ucla`: Northwestern-UCLA (Wang et al., CVPR 2014), as the JSON files that GCN papers use."""

from pathlib import Path

import numpy as np

from aeroact.datasets.dataset import Dataset, find_files, mask_zero_keypoints, select_official_split, wrap_parse_errors
from aeroact.datasets.manifest import Span
from aeroact.params import DatasetParams
from aeroact.skeleton.layouts import KINECT20
from aeroact.skeleton.poses import Tracks
from aeroact.utils.records import read_json

_FORMAT_NAME = "a clip of NW-UCLA"
_LABELS = {
    "a01": "pick_up_with_one_hand",
    "a02": "pick_up_with_two_hands",
    "a03": "drop_trash",
    "a04": "walk_around",
    "a05": "sit_down",
    "a06": "stand_up",
    "a08": "donning",
    "a09": "doffing",
    "a11": "throw",
    "a12": "carry",
}


def read_dataset(path: Path, params: DatasetParams) -> Dataset:
    """Return the clips below `path`, with the view `params.split` as test data."""
    test_view = "v0" + select_official_split(params, ["view3", "view2", "view1"])[-1]
    spans = {}
    for file in find_files(path, "a??_s??_e??_v??.json", "NW-UCLA"):
        with wrap_parse_errors(file, _FORMAT_NAME):
            action, subject, _, view = file.stem.split("_")
            split = "test" if view == test_view else "train"
            spans[file] = Span(file.stem, _LABELS[action], subject=subject, split=split)
    return Dataset.from_files(spans)


def read_tracks(path: Path, frame_rate: float) -> Tracks:
    """Return the track in the JSON file at `path`, timed at `frame_rate`."""
    with wrap_parse_errors(path, _FORMAT_NAME):
        frames = read_json(path)["skeletons"]
        keypoints = np.array(frames, np.float32).reshape(len(frames), len(KINECT20.joints), 3)
    return Tracks.from_keypoints(np.arange(len(keypoints)) / frame_rate, mask_zero_keypoints(keypoints))
