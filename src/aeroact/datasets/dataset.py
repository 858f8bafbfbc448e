"""The types that dataset readers return, and the helpers that they have in common."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from aeroact.datasets.manifest import Clip, Span
from aeroact.errors import AeroactError, summarise_error
from aeroact.params import DatasetParams
from aeroact.skeleton.layouts import Layout
from aeroact.skeleton.poses import Array, Poses, Tracks, concatenate_poses
from aeroact.skeleton.store import ClipInfo
from aeroact.text.descriptions import Description

DEFAULT_FRAME_RATE = 30
_MAX_SEARCH_DEPTH = 3


@dataclass(frozen=True)
class Dataset:
    clips: list[Clip]
    spans: list[Span]
    descriptions: dict[str, Description] = field(default_factory=dict)

    @classmethod
    def from_files(cls, spans: dict[Path, Span]) -> Self:
        """Return a dataset in which each file in `spans` is one clip with one label."""
        return cls([Clip(span.clip, str(file)) for file, span in spans.items()], list(spans.values()))


@dataclass(frozen=True)
class Skeletons:
    layout: Layout
    tracks: Iterable[Tracks]  # one item per requested clip, in order
    clip_info: Mapping[str, ClipInfo] = field(default_factory=dict)  # metadata that the rows do not contain


type SkeletonReader = Callable[[list[Clip], float], Skeletons]  # takes clips with absolute paths, and the frame rate


def find_files(directory: Path, pattern: str, dataset_name: str) -> list[Path]:
    """Return the shallowest files below `directory` that match `pattern`, as archives unpack to different depths."""
    if not directory.is_dir():
        raise AeroactError(f"{directory}: not a directory; unpack {dataset_name}, and specify its directory")
    for depth in range(_MAX_SEARCH_DEPTH):
        files = sorted(file for file in directory.glob("[!.]*/" * depth + pattern) if not file.name.startswith("."))
        if files:
            return list({file.relative_to(directory).parts[depth:]: file for file in files}.values())
    raise AeroactError(f"{directory}: not {dataset_name}: no file matches {pattern}")


def select_official_split(params: DatasetParams, names: Sequence[str]) -> str:
    """Return the one of `names` that `params.split` selects, by name or by number from 1."""
    choices = {str(number): name for number, name in enumerate(names, 1)} | {name: name for name in names}
    if str(params.split) not in choices:
        raise AeroactError(
            f"params.yaml: dataset.split is '{params.split}', but this dataset has {', '.join(names)};"
            " every dataset also has cross_subject, leave_one_subject_out and hold_out"
        )
    return choices[str(params.split)]


@contextmanager
def wrap_parse_errors(path: Path, expected_format: str) -> Iterator[None]:
    """Turn a parsing error in the block into an `AeroactError` that names `path` and `expected_format`."""
    try:
        yield
    except AeroactError, FileNotFoundError, PermissionError, MemoryError:
        raise
    except Exception as error:  # the MATLAB and pickle loaders can raise any type
        raise AeroactError(f"{path}: not {expected_format} ({summarise_error(error)})") from None


def mask_zero_keypoints(keypoints: Array) -> Array:
    """Return `keypoints` with NaN for each joint whose coordinates are all zero."""
    return np.where(keypoints.any(-1, keepdims=True), keypoints, np.nan)


def concatenate_tracks(tracks: Iterable[Tracks], layout: Layout) -> Tracks:
    """Return the rows of all `tracks`, or an empty table in `layout` if there are none."""
    return concatenate_poses([Poses.empty(layout).to_tracks(0, 0), *tracks])
