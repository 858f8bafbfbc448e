"""The validated fields of one clip's annotation in a PYSKL pickle."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from aeroact.errors import AeroactError
from aeroact.skeleton.poses import Array


@dataclass(frozen=True)
class Annotation:
    name: str
    filename: str | None  # PYSKL's split lists name this if it is present
    label: str
    subject: str | None
    keypoints: Array  # [people, T, V, C]
    scores: Array | None  # [people, T, V]
    image_shape: tuple[int, int] | None  # height, width
    fps: float | None

    @classmethod
    def from_entry(cls, entry: Any, number: int, class_names: dict[Any, Any], source: object) -> Self:
        """Return annotation `number` of the file `source` from `entry`, whose label is a key of any `class_names`."""
        name = f"annotation {number}"
        if not isinstance(entry, dict):
            raise AeroactError(f"{source}: {name} is not a dictionary")

        def parse_field[T](key: str, parse: Callable[[Any], T], expected: str) -> T:
            try:
                return parse(entry.get(key))
            except TypeError, ValueError, LookupError, OverflowError:
                actual = f"is {_describe_value(entry[key])}" if key in entry else "is missing"
                raise AeroactError(f"{source}: {name}: `{key}` {actual}; expected {expected}") from None

        filename = entry["filename"] if isinstance(entry.get("filename"), str) else None
        name = parse_field("frame_dir", lambda value: parse_name(filename if value is None else value), "a clip name")
        if "keypoint" not in entry:
            raise AeroactError(f"{source}: {name} has no `keypoint`; this file lists clips without their skeletons")
        keypoints = parse_field("keypoint", _parse_keypoints, "numbers of shape (people, frames, joints, 2 or 3)")
        shape = keypoints.shape[:3]
        scores = parse_field("keypoint_score", lambda value: _parse_scores(value, shape), f"numbers of shape {shape}")
        expected_label = f"one of the {len(class_names)} indices of `labels`" if class_names else "one class number"
        label = parse_field("label", lambda value: _parse_label(value, class_names), expected_label)
        subject = parse_field("subject", lambda value: None if value in (None, "") else parse_name(value), "a name")
        image_shape = parse_field("img_shape", _parse_image_shape, "(height, width) in pixels")
        fps = parse_field("fps", _parse_frame_rate, "a positive number")
        return cls(name, filename, label, subject, keypoints, scores, image_shape, fps)


def parse_name(value: Any) -> str:
    """Return the text or integer `value` as a string, or raise `ValueError`."""
    if not isinstance(value, str | int | np.integer) or value == "":
        raise ValueError
    return str(value)


def _describe_value(value: Any) -> str:
    if isinstance(value, np.ndarray) and value.size > 4:
        return f"an array of {value.dtype} with shape {value.shape}"
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, list | tuple | dict | set) and len(value) > 4:
        return f"a {type(value).__name__} of {len(value)} items"
    return " ".join(repr(value).split())[:60]


def _parse_numbers(value: Any) -> Array:
    if (array := np.asarray(value)).dtype.kind not in "biuf":
        raise ValueError
    return array


def _parse_keypoints(value: Any) -> Array:
    if (keypoints := _parse_numbers(value)).ndim != 4 or keypoints.shape[3] not in (2, 3):
        raise ValueError
    return keypoints


def _parse_scores(value: Any, shape: tuple[int, ...]) -> Array | None:
    if value is None:
        return None
    if (scores := _parse_numbers(value)).shape != shape:
        raise ValueError
    return scores


def _parse_label(value: Any, class_names: dict[Any, Any]) -> str:
    value = np.asarray(value).item()
    if class_names:
        return str(class_names[value])
    if isinstance(value, str) and not value.strip().removeprefix("-").isdecimal():
        return parse_name(value.strip())
    if int(value) != float(value):
        raise ValueError
    return f"{int(value):03}"


def _parse_image_shape(value: Any) -> tuple[int, int] | None:
    if value is None or not len(value):
        return None
    height, width, *channels = map(int, _parse_numbers(value).tolist())
    if min(height, width) < 0 or channels not in ([], [1], [3], [4]):  # an image's own shape includes its channels
        raise ValueError
    return (height, width) if height and width else None


def _parse_frame_rate(value: Any) -> float | None:
    if value is not None and not 0 < float(value) < math.inf:
        raise ValueError
    return None if value is None else float(value)
