"""Reading a detection dataset in either format, splitting it by flight, and recognising its scene."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from aeroact.datasets.group_selection import select_groups
from aeroact.detectors.annotations import AnnotatedImage, Category, Scene, find_split
from aeroact.detectors.coco import find_coco_files, read_coco_file
from aeroact.detectors.ultralytics_layout import read_ultralytics_config, read_ultralytics_directory
from aeroact.errors import AeroactError
from aeroact.skeleton import boxes

logger = logging.getLogger(__name__)

_YAML_SUFFIXES = ".yaml", ".yml"
_MAX_GREY_CHROMA = 3  # the mean difference between an image's colour channels
_MAX_WATER_DEVIATION = 25  # grey levels from the median colour, in three quarters of an image
_SCENE_IMAGE_COUNT = 8


def read_detection_dataset(path: Path, person_classes: Sequence[str] | None = None) -> list[AnnotatedImage]:
    """Return the images of the COCO file, Ultralytics YAML file or directory at `path`, with empty boxes removed."""
    if not path.exists():
        raise AeroactError(f"{path}: no such file or directory")
    configs = [x for x in (sorted(path.glob("[!.]*")) if path.is_dir() else [path]) if x.suffix in _YAML_SUFFIXES]
    if len(configs) > 1:
        raise AeroactError(f"{path}: has both {configs[0].name} and {configs[1].name}; pass one of them")
    if configs:
        images = read_ultralytics_config(configs[0], person_classes)
    elif path.is_file():
        images = [replace(image, split=None) for image in read_coco_file(path, person_classes)]
    elif coco_paths := find_coco_files(path):
        files = (read_coco_file(x, person_classes, find_split(str(x.parent.relative_to(path)))) for x in coco_paths)
        images = [image for file in files for image in file]
    else:
        images = read_ultralytics_directory(path, person_classes)
    if not any(len(image.boxes) for image in images):
        expected = "COCO JSON, or Ultralytics' images/ and labels/"
        raise AeroactError(f"{path}: no image has a box; expected {expected}")
    for duplicate, count in Counter((image.path, image.split) for image in images).most_common(1):
        if count > 1:
            raise AeroactError(f"{path}: {duplicate[0].name} is annotated twice; pass one annotation file")
    masks = (boxes.compute_sizes(image.boxes).min(-1, initial=1) > 0 for image in images)
    return [
        replace(x, boxes=x.boxes[mask], categories=x.categories[mask]) for x, mask in zip(images, masks, strict=True)
    ]


def assign_flights(images: Sequence[AnnotatedImage], pattern: str) -> list[AnnotatedImage]:
    """Return `images` with the flights that the regular expression `pattern` extracts from their paths."""
    try:
        matches = [re.search(pattern, image.path.as_posix()) for image in images]
    except re.error as error:
        raise AeroactError(f"flight_pattern: '{pattern}' is not a regular expression: {error}") from None
    if None in matches:
        raise AeroactError(f"{images[matches.index(None)].path}: does not match flight_pattern, {pattern}")
    return [
        replace(x, flight=match[min(match.re.groups, 1)]) for x, match in zip(images, matches, strict=True) if match
    ]


def split_images(
    images: Sequence[AnnotatedImage], validation_share: float
) -> tuple[list[AnnotatedImage], list[AnnotatedImage]]:
    """Return the training and validation `images`: the dataset's own, or whole flights of about `validation_share`.

    Test images are in neither. With a share of 0, there are no validation images.
    """
    validation = [image for image in images if image.split == "validation"]
    training = [image for image in images if image.split in (None, "train")]
    if not validation_share:
        return list({image.path: image for image in training + validation}.values()), []
    if validation and not {image.path for image in training} & {image.path for image in validation}:
        flights = {image.flight for image in training}
        if count := sum(image.flight in flights for image in validation):
            logger.warning("%d validation images are from flights in the training split, which inflates metrics", count)
        return training, validation
    counts: dict[str, Counter[str]] = {image.flight: Counter() for image in training if image.person_count}
    for image in training:
        counts.get(image.flight, Counter())["person"] += image.person_count
    if flights := set(select_groups(counts, validation_share, 0)):
        return [x for x in training if x.flight not in flights], [x for x in training if x.flight in flights]
    logger.warning("all people are from one flight, so its last images validate, which inflates metrics")
    training.sort(key=lambda image: image.path)
    training_count = max(round(len(training) * (1 - validation_share)), 1)
    return training[:training_count], training[training_count:]


def select_test_images(images: Sequence[AnnotatedImage]) -> list[AnnotatedImage]:
    """Return the test split of `images`; else their validation split; else all of them."""
    for split in "test", "validation":
        if selection := [image for image in images if image.split == split]:
            logger.info("evaluating the %s split", split)
            return selection
    return list(images)


def infer_scene(images: Sequence[AnnotatedImage]) -> Scene:
    """Return `thermal` if `images` are grey; else `sea` if they have boats or mostly uniform colour; else `land`."""
    samples = [x.load_pixels()[0].image[::8, ::8] for x in images[:: 1 + len(images) // _SCENE_IMAGE_COUNT]]
    if np.median([np.ptp(image, axis=-1).mean() for image in samples]) < _MAX_GREY_CHROMA:
        return "thermal"
    if any((image.categories == Category.BOAT).any() for image in images):
        return "sea"
    deviations = [np.percentile(np.abs(x - np.median(x, axis=(0, 1))).max(-1), 75) for x in samples]
    return "sea" if np.median(deviations) < _MAX_WATER_DEVIATION else "land"
