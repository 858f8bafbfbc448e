"""The format `ntu`: NTU RGB+D 60 and 120 (Shahroudy et al., CVPR 2016; Liu et al., TPAMI 2020)."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from aeroact.datasets.dataset import Dataset, concatenate_tracks, find_files, select_official_split, wrap_parse_errors
from aeroact.datasets.manifest import Span
from aeroact.datasets.readers.skeleton_text import read_bodies
from aeroact.params import DatasetParams
from aeroact.skeleton.layouts import NTU25
from aeroact.skeleton.poses import Tracks
from aeroact.text.descriptions import load_vocabulary

_TRAINING_PERFORMERS = {
    *(1, 2, 4, 5, 8, 9, *range(13, 20), 25, 27, 28, 31, 34, 35, 38, 45, 46, 47, 49, 50, *range(52, 60)),
    *(70, 74, 78, *range(80, 87), 89, *range(91, 96), 97, 98, 100, 103),
}
# Each protocol's last setup, and its predicate for training samples.
_PROTOCOLS: dict[str, tuple[int, Callable[[int, int, int], bool]]] = {
    "xsub120": (32, lambda setup, camera, performer: performer in _TRAINING_PERFORMERS),
    "xset120": (32, lambda setup, camera, performer: setup % 2 == 0),
    "xsub60": (17, lambda setup, camera, performer: performer in _TRAINING_PERFORMERS),
    "xview60": (17, lambda setup, camera, performer: camera != 1),
}
_SAMPLE_NAME = re.compile(r"S\d{3}C\d{3}P\d{3}R\d{3}A\d{3}")
_MIN_FRAME_COUNT = 12
_MAX_ASPECT_RATIO = 0.8


def read_dataset(path: Path, params: DatasetParams) -> Dataset:
    """Return the samples below `path` that the protocol `params.split` uses, except those listed as missing."""
    last_setup, is_training_sample = _PROTOCOLS[select_official_split(params, list(_PROTOCOLS))]
    files, labels = find_files(path, "S???C???P???R???A???.skeleton", "NTU RGB+D"), list(load_vocabulary("ntu"))
    listings = (file.read_bytes().decode("latin-1") for file in path.glob("[!.]*missing*.txt"))
    missing_samples = set(_SAMPLE_NAME.findall(" ".join(listings)))
    spans = {}
    for file in files:
        with wrap_parse_errors(file, "a valid NTU sample name"):
            setup, camera, performer, _, action = map(int, re.findall(r"\d+", file.stem))
            if setup <= last_setup and file.stem not in missing_samples:
                split = "train" if is_training_sample(setup, camera, performer) else "test"
                spans[file] = Span(file.stem, labels[action - 1], subject=f"P{performer:03}", split=split)
    return Dataset.from_files(spans)


def read_tracks(path: Path, frame_rate: float) -> Tracks:
    """Return up to two tracks from `path` at `frame_rate`, regardless of the class, which is unknown at test time."""
    bodies = sorted(read_bodies(path, NTU25, frame_rate, has_ids=True), key=_compute_total_motion, reverse=True)
    people: list[list[Tracks]] = [[], []]
    # The body with the most motion is always kept: a person who has fallen is as wide as a table.
    for body in [*bodies[:1], *filter(_is_person, bodies[1:])]:
        # The sensor assigns a new id after it loses a person, so bodies with no frame in common are merged.
        for track_id, tracklets in enumerate(people, 1):
            if not any(np.isin(tracklet.frame, body.frame).any() for tracklet in tracklets):
                tracklets.append(replace(body, track=np.full_like(body.track, track_id)))
                break
    rows = concatenate_tracks([*people[0], *people[1]], NTU25)
    return rows[np.argsort(rows.frame, kind="stable")]


def _compute_total_motion(body: Tracks) -> float:
    return float(np.nansum(np.abs(np.diff(body.keypoints, axis=0))))


def _is_person(body: Tracks) -> bool:
    """The Kinect also detects furniture, whose tracks are short, or wider than a standing or sitting person."""
    width, height = (body.box[:, 2:] - body.box[:, :2]).T
    return len(body) >= _MIN_FRAME_COUNT and (width <= _MAX_ASPECT_RATIO * height).mean() > 0.3
