"""The format `uav_gesture`: the skeletons of UAV-Gesture (Perera et al., ECCV workshops 2018)."""

from pathlib import Path

import numpy as np

from aeroact.datasets.dataset import Dataset, find_files, mask_zero_keypoints, select_official_split, wrap_parse_errors
from aeroact.datasets.manifest import Span
from aeroact.datasets.readers.openpose import COCO17_FROM_OPENPOSE
from aeroact.errors import AeroactError
from aeroact.params import DatasetParams
from aeroact.skeleton.poses import Tracks


def read_dataset(path: Path, params: DatasetParams) -> Dataset:
    """Return the clips below `path` that are listed in the official split `params.split`."""
    files = find_files(path, "joint_positions/*/*/*.mat", "UAV-Gesture")
    split_directory, split_number = files[0].parents[3] / "splits", select_official_split(params, "123")
    splits = {
        name: split
        for split in ("train", "test")
        for listing in split_directory.glob(f"[!.]*_{split}_split{split_number}.txt")
        for name in listing.read_text(encoding="utf-8-sig").split()
    }
    spans = {
        file: Span(file.stem, file.parents[1].name, subject=file.stem.split("_")[0], split=splits[file.stem])
        for file in files
        if file.stem in splits
    }
    if not spans:
        raise AeroactError(f"{split_directory}: lists no clips for dataset.split {split_number}")
    return Dataset.from_files(spans)


def read_tracks(path: Path, frame_rate: float) -> Tracks:
    """Return the COCO-17 track in the MATLAB file at `path`, timed at `frame_rate`."""
    from scipy.io import loadmat

    with wrap_parse_errors(path, "a MATLAB file with `pos_img` of 2 x 18 x frames"):
        keypoints = loadmat(path)["pos_img"].T[:, COCO17_FROM_OPENPOSE[18]]  # [T, 17, 2]
    return Tracks.from_keypoints(np.arange(len(keypoints)) / frame_rate, mask_zero_keypoints(keypoints))
