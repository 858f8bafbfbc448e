"""Boxes in Ultralytics' layout: `images/` and `labels/`, with one text file per image, and a YAML file of classes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from aeroact import limits
from aeroact.detectors.annotations import AnnotatedImage, Category, find_split, guess_flight, map_categories
from aeroact.errors import AeroactError
from aeroact.skeleton.poses import Array
from aeroact.utils.yaml_files import read_yaml
from aeroact.video.file_types import is_hidden, is_photo_file

_MAX_COORDINATE = 1.1  # boxes at an image's edge are often slightly outside it


class _Config(BaseModel, coerce_numbers_to_str=True):
    names: dict[int, str] | list[str]
    path: str = ""
    train: str | list[str] | None = None
    val: str | list[str] | None = None
    test: str | list[str] | None = None
    kpt_shape: list[int] | None = None


def read_ultralytics_config(path: Path, person_classes: Sequence[str] | None) -> list[AnnotatedImage]:
    """Return the images that the YAML file at `path` lists. `person_classes` are the people."""
    config, directory = read_yaml(_Config, path), path.absolute().parent
    names = config.names if isinstance(config.names, dict) else dict(enumerate(config.names))
    categories, images = map_categories(path, names, person_classes), []
    for split, entries in {"train": config.train, "validation": config.val, "test": config.test}.items():
        for entry in [entries] if isinstance(entries, str) else entries or []:
            # `path` is often that of another machine, and Roboflow writes entries as `../train/images`.
            sources = directory / config.path / entry, directory / entry, directory / entry.removeprefix("../")
            if not (source := next(filter(Path.exists, sources), None)):
                raise AeroactError(f"{path}: {sources[0]} does not exist")
            images += [_read_image(x, split, categories, bool(config.kpt_shape)) for x in _list_images(source)]
    return images


def read_ultralytics_directory(directory: Path, person_classes: Sequence[str] | None) -> list[AnnotatedImage]:
    """Return the images in `directory`, which has no YAML file. Without a `classes.txt`, class 0 is the only one."""
    names_path = next(directory.rglob("classes.txt"), None)
    names = _read_lines(names_path) if names_path else ["person"]
    categories = map_categories(names_path or directory, dict(enumerate(names)), person_classes)
    paths = _list_images(directory.absolute())
    return [_read_image(x, find_split(str(x.parent.relative_to(directory.absolute()))), categories) for x in paths]


def _read_lines(path: Path) -> list[str]:
    limits.check_file_size(path, limits.CSV_BYTES)
    return [line.strip() for line in path.read_text("utf-8-sig", "replace").splitlines() if line.strip()]


def _list_images(source: Path) -> list[Path]:
    """Return the images below the directory `source`, or those that the text file `source` lists."""
    if source.is_file():
        return [source.parent / line for line in _read_lines(source)]
    paths = source.rglob("*", recurse_symlinks=True)
    return sorted(x for x in paths if is_photo_file(x.name) and not is_hidden(x.relative_to(source)))


def _read_image(
    path: Path, split: str | None, categories: dict[int, Category], has_keypoints: bool = False
) -> AnnotatedImage:
    """Return the image at `path` with its labels. One without a label file shows only background."""
    head, separator, tail = path.with_suffix(".txt").as_posix().rpartition("/images/")
    label_paths = [Path(f"{head}/labels/{tail}")] * bool(separator) + [path.with_suffix(".txt")]
    boxes, kinds = [], []
    for label_path in [x for x in label_paths if x.is_file()][:1]:
        for line in _read_lines(label_path):
            try:
                class_index, *values = map(float, line.split())
                boxes.append(_create_box(np.array(values[:4] if has_keypoints else values)))
                kinds.append(categories[int(class_index)])
            except ValueError, KeyError, OverflowError:
                expected = "a defined class, and then x, y, width and height as fractions of the image"
                raise AeroactError(f"{label_path}: invalid line '{line[:60]}'; expected {expected}") from None
    return AnnotatedImage(path, guess_flight(path), split, np.reshape(boxes, (-1, 4)), np.array(kinds, int))


def _create_box(values: Array) -> Array:
    """Return the box for `values`, which are its centre and size, or the points of a polygon."""
    points = values.reshape(-1, 2)
    if len(points) < 2 or not (np.abs(points - 0.5) <= _MAX_COORDINATE - 0.5).all():
        raise ValueError(values)
    if len(points) == 2:
        points = points[0] + points[1] * [[-0.5], [0.5]]
    return np.concatenate([points.min(0), points.max(0)])
