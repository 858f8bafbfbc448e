"""Images with boxes, independent of the format that they were read from."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Literal

import numpy as np

from aeroact.engines.yolo_export import find_person_classes
from aeroact.errors import AeroactError
from aeroact.skeleton.poses import Array
from aeroact.video.frame_buffer import FrameBuffer, Size
from aeroact.video.photos import read_photo

type Scene = Literal["sea", "thermal", "land"]

_ASPECT_TOLERANCE = 0.02
_SPLITS_BY_WORD = {
    "train": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
}
_BOAT_CLASSES = "boat", "jetski", "ship", "vessel", "kayak"
_IGNORED_CLASSES = "ignore", "ignored", "ignoredregions", "dontcare"


class Category(IntEnum):
    """What a box means for training. `PERSON` and `BOAT` are also the indices of the network's score channels."""

    PERSON = 0
    BOAT = 1
    OTHER = 2  # an object that is not a person
    IGNORED = 3  # a region that may contain people without boxes


@dataclass(frozen=True, eq=False)
class AnnotatedImage:
    """The image at `path`, from one `flight`, and its `split` if the dataset specifies one."""

    path: Path
    flight: str
    split: str | None
    boxes: Array  # [N, 4] in x1, y1, x2, y2 format, as fractions of the image's width and height
    categories: Array  # [N] of `Category`
    declared_size: Size | None = None

    @property
    def person_count(self) -> int:
        """The number of boxes of people."""
        return int((self.categories == Category.PERSON).sum())

    def load_pixels(self) -> tuple[FrameBuffer, Array]:
        """Return the image as `recognize` reads it, and `boxes` in its pixels."""
        frame = read_photo(self.path)
        (width, height), (declared_width, declared_height) = frame.size, self.declared_size or frame.size
        if abs(width * declared_height / (height * declared_width) - 1) > _ASPECT_TOLERANCE:
            cause = f"is {width} x {height}, but its boxes are for {declared_width} x {declared_height}"
            raise AeroactError(f"{self.path}: {cause}; it was rotated or cropped after annotation")
        return frame, self.boxes * (width, height, width, height)


def map_categories(source: Path, names: dict[int, str], person_classes: Sequence[str] | None) -> dict[int, Category]:
    """Return the category of each class in `names`, from the file `source`. `person_classes` are the people."""
    categories = dict.fromkeys(_BOAT_CLASSES, Category.BOAT) | dict.fromkeys(_IGNORED_CLASSES, Category.IGNORED)
    others = {key: categories.get(re.sub(r"[\W_]", "", name.casefold()), Category.OTHER) for key, name in names.items()}
    return others | dict.fromkeys(find_person_classes(source, names, person_classes), Category.PERSON)


def find_split(name: str) -> str | None:
    """Return the split that the last such word in the path `name` specifies, as in `instances_val2017`."""
    words = re.findall(r"[a-z]+", name.casefold())
    return next((_SPLITS_BY_WORD[word] for word in reversed(words) if word in _SPLITS_BY_WORD), None)


def guess_flight(path: Path) -> str:
    """Return the name of the image at `path` before its last number, after its directory unless that is a split."""
    directory = "" if find_split(path.parent.name) else f"{path.parent.name}/"
    return directory + re.sub(r"[\W_]*\d+\D*$", "", path.name.partition(".rf.")[0])  # Roboflow appends a hash


def compute_flight_weights(flights: Sequence[str]) -> Array:
    """Return sampling probabilities for items of `flights`. A flight's sum is the square root of its item count.

    Neighbouring frames are near copies, so a long flight has less variety than its length suggests.
    """
    counts = Counter(flights)
    weights = np.array([counts[flight] for flight in flights], float) ** -0.5
    return weights / weights.sum()
