"""The format `alphapose`: a clip is one results file, a flat list of every person in every frame."""

import re
from pathlib import Path

import numpy as np

from aeroact.datasets.dataset import Dataset, wrap_parse_errors
from aeroact.datasets.labels.labelled_files import read_labelled_files
from aeroact.datasets.readers.linking import link_poses
from aeroact.params import DatasetParams
from aeroact.skeleton.poses import Tracks
from aeroact.utils.records import read_json

_JOINT_COUNTS = (17, 26, 133, 136)  # COCO, Halpe and their whole-body variants all start with COCO's 17 joints


def read_dataset(path: Path, params: DatasetParams) -> Dataset:
    """Return the labelled results files at `path`, for `params`."""
    return read_labelled_files(path, params, lambda clip: clip.suffix.lower() == ".json", "results file")


def read_tracks(path: Path, frame_rate: float) -> Tracks:
    """Return the COCO-17 tracks in the results file at `path`, timed at `frame_rate`."""
    people = read_json(path)
    with wrap_parse_errors(path, "AlphaPose's results, a list of {image_id, keypoints}"):
        poses = [np.array(person["keypoints"], np.float32).reshape(-1, 3) for person in people]
        if unsupported_counts := set(map(len, poses)) - set(_JOINT_COUNTS):
            raise ValueError(f"a person has {min(unsupported_counts)} joints, not one of {_JOINT_COUNTS}")
        frames = np.array(_parse_frame_indices([str(person["image_id"]) for person in people]), int)
        track_ids = [person.get("idx") for person in people]
    # Unless AlphaPose ran with tracking, `idx` is 0, or nested lists of 0.
    is_tracked = all(isinstance(track_id, int | float) and track_id > 0 for track_id in track_ids)
    joints = np.reshape([pose[:17] for pose in poses], (-1, 17, 3))
    return link_poses(path, frames, joints, frame_rate, np.array(track_ids) if is_tracked else None)


def _parse_frame_indices(image_names: list[str]) -> list[int]:
    """A video's images are named by frame index. Other images count as consecutive frames, in natural sort order."""
    if all(Path(name).stem.isdecimal() for name in image_names):
        return [int(Path(name).stem) for name in image_names]
    sorted_names = sorted(set(image_names), key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
    indices = {name: index for index, name in enumerate(sorted_names)}
    return [indices[name] for name in image_names]
