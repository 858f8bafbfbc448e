"""The format `bvh`: motion capture, of which each file becomes one clip per simulated camera."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from aeroact.datasets.dataset import Dataset, Skeletons, select_official_split
from aeroact.datasets.labels.labelled_files import find_label_file, read_labelled_files
from aeroact.datasets.labels.skipped import warn_skipped
from aeroact.datasets.manifest import CAMERA_SEPARATOR, Clip, Span
from aeroact.datasets.synthesis.mocap_index import INDEX_FILE, read_index
from aeroact.params import DatasetParams
from aeroact.skeleton.layouts import COCO17
from aeroact.skeleton.poses import Tracks
from aeroact.text.descriptions import normalise_label

_TORSO_PIXELS, _IMAGE_CENTRE = 100, (640, 360)


def read_dataset(path: Path, params: DatasetParams) -> Dataset:
    """Return `params.cameras_per_take` clips of each BVH file at `path`, labelled like videos or by an index."""
    if (path / INDEX_FILE).is_file() and not find_label_file(path):
        takes = _read_described_takes(path, params)
    else:
        takes = read_labelled_files(path, params, lambda clip: clip.suffix.lower() == ".bvh", "BVH file")
    suffixes = [f"{CAMERA_SEPARATOR}{number}" for number in range(1, params.cameras_per_take + 1)]
    return Dataset(
        [replace(clip, name=clip.name + suffix) for clip in takes.clips for suffix in suffixes],
        [replace(span, clip=span.clip + suffix) for span in takes.spans for suffix in suffixes],
    )


def _read_described_takes(directory: Path, params: DatasetParams) -> Dataset:
    select_official_split(params, ["labels"])
    entries = read_index(directory)
    warn_skipped(
        directory / INDEX_FILE,
        "skipped takes without a description",
        [x.path.name for x in entries if not x.description],
    )
    spans = {x.path: Span(x.path.name, normalise_label(x.description), subject=str(x.subject)) for x in entries}
    return Dataset.from_files({path: span for path, span in spans.items() if span.label})


def read_skeletons(clips: list[Clip], frame_rate: float) -> Skeletons:
    """Return the estimated skeletons of `clips`, whose names seed their cameras. `frame_rate` is unused."""
    from aeroact.datasets.synthesis import camera  # SciPy imports slowly, and `ingest` always runs
    from aeroact.datasets.synthesis.retargeting import FRAME_RATE, read_bvh

    def iter_tracks() -> Iterator[Tracks]:
        for path, take_clips in groupby(clips, lambda clip: clip.path):
            joints = read_bvh(Path(path))
            for clip in take_clips:
                rng = np.random.default_rng(list(clip.name.encode()))
                points = camera.estimate_keypoints(*camera.place_cameras(joints, rng), rng)
                yield Tracks.from_keypoints(np.arange(len(joints)) / FRAME_RATE, _TORSO_PIXELS * points + _IMAGE_CENTRE)

    return Skeletons(COCO17, iter_tracks())
