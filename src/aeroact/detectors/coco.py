"""Boxes in COCO's JSON format."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, PositiveInt

from aeroact.detectors.annotations import AnnotatedImage, Category, find_split, guess_flight, map_categories
from aeroact.errors import AeroactError
from aeroact.utils.records import read_json, validate_data
from aeroact.video.file_types import is_hidden, is_photo_file

_FLIGHT_KEYS = "flight", "folder_name", "video", "video_id"  # in an image's record, or in its `source`


class _Image(BaseModel, extra="allow"):
    id: int | str
    file_name: str
    width: PositiveInt
    height: PositiveInt


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int
    bbox: Annotated[list[FiniteFloat], Field(min_length=4, max_length=4)]
    iscrowd: bool = False


class _Category(BaseModel):
    id: int
    name: str


class _File(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


def find_coco_files(directory: Path) -> list[Path]:
    """Return the JSON files in `directory`; else those in its subdirectories that are named after annotations."""
    nested_paths = (x for x in directory.glob("*/[!.]*.json") if "annotations" in str(x.relative_to(directory)))
    return sorted(directory.glob("[!.]*.json")) or sorted(nested_paths)


def read_coco_file(
    path: Path, person_classes: Sequence[str] | None, parent_split: str | None = None
) -> list[AnnotatedImage]:
    """Return the images in the file at `path`, in the split that it or `parent_split` names.

    `person_classes` are the people.
    """
    content, split = validate_data(_File, read_json(path), path), find_split(path.stem) or parent_split
    categories = map_categories(path, {x.id: x.name for x in content.categories}, person_classes)
    annotations: dict[int | str, list[_Annotation]] = {image.id: [] for image in content.images}
    if len(annotations) < len(content.images):
        raise AeroactError(f"{path}: two images have the same id")
    for index, x in enumerate(content.annotations):
        if x.image_id not in annotations or x.category_id not in categories:
            raise AeroactError(f"{path}: annotations.{index}: its image_id or category_id is not defined")
        if min(x.bbox[2:]) < 0:
            raise AeroactError(f"{path}: annotations.{index}: its bbox has a negative width or height")
        annotations[x.image_id].append(x)
    locator, images = _ImageLocator(path, split), []
    for image in content.images:
        rows, size = annotations[image.id], (image.width, image.height)
        corners = np.reshape([x.bbox for x in rows], (-1, 2, 2)).cumsum(1) / size
        kinds = np.array([Category.IGNORED if x.iscrowd else categories[x.category_id] for x in rows], int)
        image_path = locator.find_image(image.file_name)
        flight = _read_flight(image.model_extra or {}) or guess_flight(image_path)
        images.append(AnnotatedImage(image_path, flight, split, corners.reshape(-1, 4), kinds, size))
    return images


def _read_flight(record: dict[str, Any]) -> str | None:
    """Return the flight that an image's `record` names, or else the day on which it was captured."""
    fields = record | (record["source"] if isinstance(record.get("source"), dict) else {})
    names = [str(fields[key]) for key in _FLIGHT_KEYS if fields.get(key) is not None]
    return next(iter(names), re.sub(r"\D", "", str(record.get("date_captured") or ""))[:8] or None)


class _ImageLocator:
    """Finds the images of the annotation file at `path`, which are of `split`, anywhere in the dataset's directory."""

    def __init__(self, path: Path, split: str | None) -> None:
        directory = path.absolute().parent
        self._path, self._split = path, split
        self._root = directory.parent if directory.name == "annotations" else directory
        self._paths_by_name = defaultdict(list)
        for image_path in self._root.rglob("*", recurse_symlinks=True):
            if is_photo_file(image_path.name) and not is_hidden(image_path.relative_to(self._root)):
                self._paths_by_name[image_path.name].append(image_path)

    def find_image(self, file_name: str) -> Path:
        """Return the one image that `file_name` refers to."""
        name = PurePosixPath(file_name.replace("\\", "/"))
        if (path := self._root / name).is_file():
            return path
        paths = self._paths_by_name[name.name]
        paths = [x for x in paths if x.parts[-len(name.parts) :] == name.parts] or paths
        paths = [x for x in paths if find_split(str(x.parent.relative_to(self._root))) == self._split] or paths
        if len(paths) != 1:
            cause = f"could be {paths[0]} or {paths[1]}" if paths else f"is not in {self._root}"
            raise AeroactError(f"{self._path}: the image {file_name} {cause}")
        return paths[0]
