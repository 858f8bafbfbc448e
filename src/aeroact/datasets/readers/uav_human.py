"""The format `uav_human`: the skeletons of UAV-Human (Li et al., CVPR 2021)."""

import re
from pathlib import Path

from aeroact.datasets.dataset import Dataset, concatenate_tracks, find_files, select_official_split, wrap_parse_errors
from aeroact.datasets.manifest import Span
from aeroact.datasets.readers.skeleton_text import read_bodies
from aeroact.params import DatasetParams
from aeroact.skeleton.layouts import COCO17
from aeroact.skeleton.poses import Tracks
from aeroact.text.descriptions import load_vocabulary

_TEST_SUBJECTS = {
    "csv1": {
        1, 3, 4, 9, 22, 23, 24, 31, 41, 54, 58, 60, 66, 72, 74,
        75, 91, 92, 93, 94, 95, 96, 97, 99, 101, 104, 107, 108, 109, 113,
    },
    "csv2": {
        1, 2, 7, 9, 13, 15, 17, 23, 25, 27, 28, 33, 34, 41, 42,
        48, 50, 51, 53, 55, 58, 65, 68, 76, 82, 85, 90, 98, 105, 116,
    },
}  # fmt: skip


def read_dataset(path: Path, params: DatasetParams) -> Dataset:
    """Return the samples below `path`, split by the cross-subject protocol `params.split`."""
    test_subjects = _TEST_SUBJECTS[select_official_split(params, list(_TEST_SUBJECTS))]
    labels, spans = list(load_vocabulary("uav_human")), {}
    for file in find_files(path, "P???S*A???R*.txt", "UAV-Human"):
        with wrap_parse_errors(file, "a valid UAV-Human sample name"):
            subject, action = map(int, re.findall(r"^P(\d{3}).*A(\d{3})R", file.stem)[0])
            split = "test" if subject in test_subjects else "train"
            spans[file] = Span(file.stem, labels[action], subject=f"P{subject:03}", split=split)
    return Dataset.from_files(spans)


def read_tracks(path: Path, frame_rate: float) -> Tracks:
    """Return the tracks in the text file at `path`, timed at `frame_rate`."""
    return concatenate_tracks(read_bodies(path, COCO17, frame_rate, has_ids=False), COCO17)
